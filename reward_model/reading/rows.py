"""A row of any file, and the account kept while a file is read."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from reward_model.preferences import MAX_CHARACTERS
from reward_model.reading.limits import Limit
from reward_model.support.errors import InputError, explain
from reward_model.support.text import printable

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReadOptions:
    # From a name that is recognised, such as `a` or `speed_b`, to the file's name for that column.
    columns: Mapping[str, str] = field(default_factory=dict)
    # From a value in the file to `a`, `b`, `tie` or `skip`.
    winners: Mapping[str, str] = field(default_factory=dict)
    encoding: str | None = None
    # For rows that do not say who judged.
    source: str = "unknown"
    skip_bad_rows: bool = False


@dataclass(frozen=True)
class Row:
    # Such as "line 3".
    place: str
    fields: dict[str, Any]


class BadRow(Exception):
    """One row is broken, and the others can be read without it."""


class Ambiguous(Exception):
    """A row casts doubt on how the others were read, so it cannot be skipped."""


class Reading:
    def __init__(self, name: str, options: ReadOptions, way_round: str = "") -> None:
        """`way_round` is the advice for a bad row that comes with none of its own."""
        self.name = name
        self.options = options
        self._way_round = way_round
        self.sha256 = ""
        self._remarks: list[str] = []
        self._counts: Counter[str] = Counter()
        self._first_places: dict[str, str] = {}
        self._spent: Counter[Limit] = Counter()

    def require(self, limit: Limit, amount: int) -> None:
        if amount > limit.most:
            raise InputError(
                f"{self.name} has over {limit.most:,} {limit.unit}, the most for one file"
            )

    def spend(self, limit: Limit, amount: int = 1) -> None:
        """As `require`, for the sum of the amounts so far."""
        self._spent[limit] += amount
        self.require(limit, self._spent[limit])

    def remark(self, text: str) -> None:
        self._remarks.append(text)

    def count(self, what: str, place: str) -> None:
        self._counts[what] += 1
        self._first_places.setdefault(what, place)

    def notes(self) -> list[str]:
        return self._remarks + [
            f"{what}: {count} (first at {self._first_places[what]})"
            for what, count in self._counts.items()
        ]

    def warn(self) -> None:
        for note in self.notes():
            log.warning("%s", printable(f"{self.name}: {note}"))

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """Gives a row's fault its file and place, or counts it if bad rows are to be skipped."""
        try:
            yield
        except (BadRow, Ambiguous, ValidationError, RecursionError) as fault:
            cause = explain(fault) if isinstance(fault, ValidationError) else str(fault)
            if isinstance(fault, RecursionError):
                cause = "it is nested too deeply"
            if isinstance(fault, Ambiguous) or not self.options.skip_bad_rows:
                advice = "" if isinstance(fault, Ambiguous) or " --" in cause else self._way_round
                raise InputError(f"{self.name}, {place}: {cause}{advice}") from fault
            self.count("bad rows left out", f"{place}: {cause}")


def require_short(value: object, what: str) -> None:
    if isinstance(value, str) and len(value) > MAX_CHARACTERS:
        raise BadRow(f"{what} has over {MAX_CHARACTERS:,} characters")


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    # pandas writes a missing value as NaN.
    return value is None or value != value or value in ([], {})
