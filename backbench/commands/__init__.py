"""What the commands share: flags, and what they print."""
