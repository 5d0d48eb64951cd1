"""Rows from xlsx."""

import io
import warnings
import zipfile
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

from reward_model.reading import limits
from reward_model.reading.rows import Reading, Row, is_blank
from reward_model.reading.tables import HeaderTest, Line, below_header, header_among, refuse_header
from reward_model.support.errors import InputError, one_line

# By row and then column, both from 1.
Grid = dict[int, dict[int, Any]]


def workbook_rows(content: bytes, reading: Reading, is_header: HeaderTest) -> Iterator[Row]:
    import openpyxl

    try:
        # zipfile never gives more of a part than is declared here.
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
        if not any(part.filename == "[Content_Types].xml" for part in parts):
            raise InputError(
                f"{reading.name} is a zip archive, or another program's spreadsheet; "
                "unzip it, or save it as .xlsx or .csv"
            )
        reading.require(limits.WORKBOOK, sum(part.file_size for part in parts))
        # It warns of each feature that it would not save, and nothing is saved here.
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, keep_links=False)
            sheets = {s.title: _lines(s.title, _grid(s, reading), reading) for s in book.worksheets}
    except (InputError, MemoryError):
        raise
    except Exception as error:  # It passes on whatever its zip and XML readers raise.
        raise InputError(
            f"{reading.name} is not a readable xlsx file: {one_line(error)}"
        ) from error
    found = [name for name in sheets if header_among(sheets[name], reading, is_header) is not None]
    # A hidden sheet is often an old copy of one that shows.
    found = [name for name in found if book[name].sheet_state == "visible"] or found
    if not found:
        yield from refuse_header(sheets.values(), reading)
    if len(filled := [name for name in sheets if sheets[name]]) > 1:
        reading.remark(f"read {len(found)} of {len(filled)} sheets: {', '.join(found)}")
    for name in found:
        yield from below_header(sheets[name], reading, is_header)


def _grid(sheet: Any, reading: Reading) -> Grid:
    """The filled cells alone.

    openpyxl's worksheets make an object for every cell up to the last that has so much as a colour,
    or else cannot see merged cells. The parser beneath them has neither fault.
    """
    from openpyxl.worksheet._reader import WorkSheetParser

    book, grid = sheet.parent, Grid()
    with sheet._get_source() as source:
        parser: Any = WorkSheetParser(
            source,
            sheet._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        for number, cells in parser.parse():
            filled = {c["column"]: c["value"] for c in cells if not is_blank(c["value"])}
            # A text is stored once, however many cells have it.
            reading.spend(limits.UNPACKED, sum(len(str(value)) for value in filled.values()))
            if filled:
                grid[number] = filled
    # A cell that is merged downwards belongs to each of its rows.
    rows = sorted(grid)
    for area in parser.merged_cells.mergeCell if parser.merged_cells else ():
        if (value := grid.get(area.min_row, {}).get(area.min_col)) is not None:
            below = rows[bisect_right(rows, area.min_row) : bisect_right(rows, area.max_row)]
            reading.spend(limits.UNPACKED, len(below) * len(str(value)))
            for number in below:
                grid[number][area.min_col] = value
    return grid


def _lines(title: str, grid: Grid, reading: Reading) -> list[Line]:
    from openpyxl.utils.escape import unescape

    def clean(cell: Any) -> Any:
        is_text = isinstance(cell, str)
        return unescape(cell).replace("\r\n", "\n").strip(" \t\xa0") if is_text else cell

    columns = sorted({column for cells in grid.values() for column in cells})
    reading.require(limits.CELLS, len(grid) * len(columns))
    return [
        (f"{title}, row {number}", [clean(grid[number].get(column)) for column in columns])
        for number in sorted(grid)
    ]
