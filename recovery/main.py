"""The `recovery` command's entry. A hook runs on every tool call, so it goes round typer."""


def main() -> None:
    from recovery.cli import main as run_commands

    run_commands()
