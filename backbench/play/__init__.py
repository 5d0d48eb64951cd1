"""One trial, played from outside: from a shell, or over MCP."""
