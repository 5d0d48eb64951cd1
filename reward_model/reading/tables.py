"""From a table's lines to its rows: finding the header, and naming the cells below it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest
from typing import Any

from reward_model.reading import limits
from reward_model.reading.columns import unrecognised
from reward_model.reading.rows import BadRow, Reading, Row, is_blank
from reward_model.support.errors import InputError

HEADER_WITHIN = 50

# A place, and the cells there.
Line = tuple[str, list[Any]]
HeaderTest = Callable[[list[str], Reading], bool]


def _names(cells: list[Any]) -> list[str]:
    return ["" if cell is None else str(cell).strip("\ufeff") for cell in cells]


def header_among(lines: list[Line], reading: Reading, is_header: HeaderTest) -> int | None:
    for number, (_, cells) in enumerate(lines[:HEADER_WITHIN]):
        if is_header(_names(cells[: limits.COLUMNS.most]), reading):
            return number
    return None


def below_header(lines: list[Line], reading: Reading, is_header: HeaderTest) -> Iterator[Row]:
    start = header_among(lines, reading, is_header) or 0
    for place, _ in lines[:start]:
        reading.count("rows above the header left out", place)
    header = _names(lines[start][1])
    reading.require(limits.COLUMNS, len(header))
    reading.require(limits.CELLS, len(header) * (len(lines) - start - 1))
    names, seen = [], Counter[str]()
    for name in header:
        # A repeated name keeps its role, so that a clash between the two columns is noticed.
        names.append(name + " " * seen[name])
        seen[name] += 1
    # Qualtrics ends its header, of up to three rows, with one of its own ids.
    for number, (place, cells) in enumerate(lines[start : start + 3]):
        if str(cells[0]).startswith('{"ImportId"'):
            reading.remark(f"read a header of {number + 1} rows, which ends at {place}")
            start += number
    for place, cells in lines[start + 1 :]:
        with reading.at(place):
            if not all(map(is_blank, cells[len(names) :])):
                raise BadRow(
                    f"it has {len(cells)} cells and the header {len(names)}; quote its text"
                )
            if _names(cells) == header:
                reading.count("repeated headers left out", place)
            else:
                yield Row(place, dict(zip_longest(names, cells[: len(names)])))


def refuse_header(readings: Iterable[list[Line]], reading: Reading) -> list[Row]:
    """Shows the likeliest header of any sheet or separator. An empty file just has no rows."""
    if not (lines := [line for lines in readings for line in lines[:5]]):
        return []
    place, cells = max(lines, key=lambda line: sum(not is_blank(cell) for cell in line[1]))
    names = _names(cells[: limits.COLUMNS.most])
    raise InputError(f"{reading.name}, {place}: {unrecognised(names, reading.options)}")
