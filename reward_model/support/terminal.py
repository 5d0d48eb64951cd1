"""What the three commands share: errors as one line, progress on standard error."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from reward_model.support.errors import InputError, one_line
from reward_model.support.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress


def command_group(summary: str, example: str) -> typer.Typer:
    return typer.Typer(
        help=f"{summary}\n\nExample: {example}",
        short_help=summary,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )


def main_group(summary: str, example: str) -> typer.Typer:
    app = command_group(summary, example)
    app.callback()(_program_options)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"harm-recovery {version('harm-recovery')}")
        raise typer.Exit


def _program_options(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def _keep_summaries_whole(app: typer.Typer) -> None:
    """Unless it is given one, typer cuts a command's summary at the end of the line."""
    for command in app.registered_commands:
        command.short_help = (command.callback.__doc__ or "").partition("\n")[0]
    for group in app.registered_groups:
        if group.typer_instance:
            _keep_summaries_whole(group.typer_instance)


def run_commands(app: typer.Typer, arguments: list[str] | None = None) -> None:
    logging.basicConfig(level=logging.WARNING, format="warning: %(message)s")
    _keep_summaries_whole(app)
    try:
        app(arguments)
    except (InputError, OSError) as error:
        print(f"error: {printable(one_line(error, 600))}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print("error: out of memory; give it less at a time", file=sys.stderr)
        sys.exit(2)


@contextmanager
def resumable(notice: str = "Stopped. The same command again resumes.") -> Iterator[None]:
    """Says how to go on after Ctrl-C."""
    try:
        yield
    except KeyboardInterrupt:
        print(notice, file=sys.stderr)
        raise


def progress_bar() -> "Progress":
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    return progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        redirect_stdout=False,
        # Elsewhere it would only print a last state, or a blank line.
        disable=not console.is_terminal,
    )
