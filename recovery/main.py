"""The `recovery` command's entry. A hook runs on every tool call, so it goes round typer."""

import sys


def main() -> None:
    if sys.argv[1:] == ["hook"] and not sys.stdin.isatty():
        from recovery.adapters.claude_code import answer_hook

        answer_hook()
    else:
        from recovery.cli import main as run_commands

        run_commands()
