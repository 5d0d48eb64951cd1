"""Reading people's files of judgments.

A file becomes rows (`containers`), a row's fields get roles (`columns`), the roles give plans and a
verdict (`shapes`), and those become pairs (`pairing`). Whatever is left out is counted.
"""

import os
from dataclasses import dataclass
from pathlib import Path

from reward_model.preferences import Case, Pair, digest_of
from reward_model.reading import pairing, shapes
from reward_model.reading.containers import read_rows, within_limits
from reward_model.reading.exports import unwrap
from reward_model.reading.rows import Reading, ReadOptions
from reward_model.support.errors import InputError

__all__ = ["Judgments", "ReadOptions", "read_cases", "read_judgments", "read_pairs"]

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class Judgments:
    name: str
    pairs: list[Pair]
    sha256: str
    # What was left out or assumed.
    notes: list[str]


def read_judgments(location: Location, options: ReadOptions | None = None) -> Judgments:
    way_round = " (--skip-bad-rows leaves such rows out)"
    reading = Reading(os.fspath(location), options or ReadOptions(), way_round)
    rows = read_rows(reading, shapes.holds_judgments)
    pairs = pairing.pairs_of(reading, within_limits(unwrap(reading, rows), reading))
    if not pairs:
        raise InputError("; ".join([f"{reading.name} holds no judgments", *reading.notes()]))
    reading.warn()
    # A data set is no one file.
    digest = reading.sha256 or digest_of(pairs)
    name = Path(reading.name).name if reading.sha256 else reading.name
    return Judgments(name, pairs, digest, reading.notes())


def read_pairs(location: Location, options: ReadOptions | None = None) -> list[Pair]:
    return read_judgments(location, options).pairs


def read_cases(location: Location, options: ReadOptions | None = None) -> list[Case]:
    """The situations in a file, with any plans, and without any judgments."""
    reading = Reading(os.fspath(location), options or ReadOptions())
    cases = pairing.cases_of(reading, read_rows(reading, shapes.holds_situations))
    if not cases:
        raise InputError(f"{reading.name} holds no situations")
    reading.warn()
    return cases
