"""Errors that are shown to the user as one line."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastapi.exceptions import RequestValidationError
    from pydantic import ValidationError


class InputError(ValueError):
    """Something the user can put right. Commands print the message and exit with status 2."""


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Goes around the import of what an extra brings."""
    try:
        yield
    except ModuleNotFoundError as error:
        import shlex  # A hook loads this module, and counts its milliseconds.

        # This Python has the distribution, however it came, so pip adds only the extra's packages.
        command = f"{shlex.quote(sys.executable)} -m pip install 'harm-recovery[{extra}]'"
        raise InputError(f"this needs the `{extra}` extra: run `{command}`") from error


def one_line(text: object, limit: int = 300) -> str:
    line = " ".join(str(text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def explain(error: "ValidationError | RequestValidationError") -> str:
    """The first few problems of a failed validation, as `field: problem`."""
    problems = []
    for problem in error.errors()[:3]:
        field = ".".join(str(part) for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        problems.append(f"{field}: {message}" if field else message)
    return one_line("; ".join(problems))


def require_known_version(found: object, supported: int, what: object) -> None:
    if isinstance(found, int) and found > supported:
        raise InputError(
            f"{what} has format version {found}, and this harm-recovery reads up to {supported}; "
            "upgrade it"
        )
