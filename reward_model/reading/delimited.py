"""Rows from CSV, TSV and plain text."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from reward_model.reading import limits
from reward_model.reading.rows import BadRow, Reading, Row
from reward_model.reading.tables import (
    HEADER_WITHIN,
    HeaderTest,
    Line,
    below_header,
    header_among,
    refuse_header,
)
from reward_model.support.errors import InputError

SEPARATORS = ",;\t|"


def delimited_rows(text: str, reading: Reading, is_header: HeaderTest) -> Iterable[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE.most))
    openings = {mark: list(_opening(text, mark, reading)) for mark in SEPARATORS}
    # The separator that splits the header most finely is the file's.
    widths = {
        mark: len(lines[start][1])
        for mark, lines in openings.items()
        if (start := header_among(lines, reading, is_header)) is not None
    }
    # Prose has commas, and words that could be a header's. A table in a .txt has tabs.
    is_prose = reading.name.lower().endswith(".txt") and widths.get("\t", 0) < 2
    if is_prose and is_header(["situation"], reading):
        return _paragraphs(text)
    if not widths:
        return refuse_header(openings.values(), reading)
    lines = _all_lines(text, max(widths, key=widths.__getitem__), reading)
    return below_header(lines, reading, is_header)


def _opening(text: str, separator: str, reading: Reading) -> Iterator[Line]:
    with suppress(BadRow):  # It may come of the wrong separator. If not, it is met again.
        yield from islice(_lines(text, separator, reading), HEADER_WITHIN)


def _lines(text: str, separator: str, reading: Reading, **dialect: Any) -> Iterator[Line]:
    line, start, offset = 1, 0, 0

    def pieces() -> Iterator[str]:
        """StringIO would copy the text, at four bytes a character."""
        for piece in re.finditer(r"[^\n]+\n*|\n+", text):
            nonlocal line, start, offset
            reading.require(limits.LINE, piece.end() - piece.start())
            if not start:
                start, offset = line, piece.start()
            # The reader holds a row at four bytes a character, however many lines it has.
            if piece.end() - offset > limits.LINE.most:
                raise BadRow(
                    f"line {start}: a quotation mark is not closed within "
                    f"{limits.LINE.most:,} characters, the most for one row"
                )
            line += piece[0].count("\n")
            yield piece[0]

    rows = size = 0
    try:
        for cells in csv.reader(pieces(), delimiter=separator, skipinitialspace=True, **dialect):
            reading.require(limits.CELLS, size := size + len(cells))
            if any(cell.strip() for cell in cells):
                reading.require(limits.ROWS, (rows := rows + 1) - HEADER_WITHIN)
                yield f"line {start}", [cell.strip(" \t\xa0") for cell in cells]
            start = 0
    except csv.Error as error:
        raise BadRow(f"line {start}: a quotation mark is stray or never closed") from error


def _all_lines(text: str, separator: str, reading: Reading) -> list[Line]:
    bare = _unquoted_lines(text, reading) if separator == "\t" else []
    try:
        lines = list(_lines(text, separator, reading, strict=True))
    except BadRow as fault:
        if bare:
            return bare
        with suppress(BadRow):  # Spaces after a closing quote are forgiven.
            list(_lines(re.sub(r'" +', '"', text), separator, reading, strict=True))
            return list(_lines(text, separator, reading))
        raise InputError(f"{reading.name}, {fault}") from fault
    return max(lines, bare, key=len)


def _unquoted_lines(text: str, reading: Reading) -> list[Line]:
    """TSV is often written with no quoting at all. If it was, its lines are equally wide."""
    lines: list[Line] = []
    for place, cells in _lines(text, "\t", reading, quoting=csv.QUOTE_NONE):
        if len(cells) < 2 or (lines and len(cells) != len(lines[0][1])):
            return []
        lines.append((place, cells))
    return lines


def _paragraphs(text: str) -> Iterator[Row]:
    """Plain text has a situation in each paragraph or, with no blank lines, in each line."""
    text, most = text.strip(), limits.ROWS.most
    parts = re.split(r"\n\s*\n", text, maxsplit=most)
    parts = parts if len(parts) > 1 else text.split("\n", most)
    return (Row(f"situation {n}", {"situation": part}) for n, part in enumerate(parts, 1) if part)
