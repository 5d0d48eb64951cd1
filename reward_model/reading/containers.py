"""The kinds of file that rows come in. Contents decide which, since names are often wrong."""

import gzip
import hashlib
import io
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from reward_model.reading import json_rows, limits
from reward_model.reading.data_sets import HUB_PREFIX, data_set_rows, parquet_rows
from reward_model.reading.decoding import decode
from reward_model.reading.delimited import delimited_rows
from reward_model.reading.rows import Reading, Row
from reward_model.reading.tables import HeaderTest
from reward_model.reading.workbooks import workbook_rows
from reward_model.support.errors import InputError
from reward_model.support.files import blocks_of, read_whole


def read_rows(reading: Reading, is_header: HeaderTest) -> list[Row]:
    """All of them, so that a file past a limit is refused before the slow work."""
    return list(within_limits(_rows(reading, is_header), reading))


def within_limits(rows: Iterable[Row], reading: Reading) -> Iterator[Row]:
    cells = 0
    for count, row in enumerate(rows, 1):
        reading.require(limits.ROWS, count)
        reading.require(limits.COLUMNS, len(row.fields))
        reading.require(limits.CELLS, cells := cells + len(row.fields))
        yield row


def _rows(reading: Reading, is_header: HeaderTest) -> Iterable[Row]:
    path = Path(reading.name)
    if reading.name.startswith(HUB_PREFIX) or (reading.name and path.is_dir()):
        return data_set_rows(reading)
    content = _content(path, reading)
    if content.startswith(b"PAR1"):
        return parquet_rows(content, reading)
    if content.startswith(b"PK\x03\x04"):
        return workbook_rows(content, reading, is_header)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old or encrypted Excel file; save it as .xlsx or .csv")
    text = decode(content, reading)
    if "\0" in text[:4096]:
        raise InputError(f"{path} is not JSON, JSON Lines, CSV, TSV, xlsx or Parquet: it has a NUL")
    if json_rows.looks_like_json(text) or {".json", ".jsonl"} & set(path.suffixes[-2:]):
        return json_rows.rows_of(text, reading)
    return delimited_rows(text, reading, is_header)


def _content(path: Path, reading: Reading) -> bytes:
    try:
        content = read_whole(path)
        reading.sha256 = hashlib.sha256(content).hexdigest()
        if content.startswith(b"\x1f\x8b"):
            # Measured first, so that refusing it takes no memory.
            for _ in blocks_of(gzip.GzipFile(fileobj=io.BytesIO(content)), path):
                pass
            return gzip.GzipFile(fileobj=io.BytesIO(content)).read()
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {path}: {cause}") from error
    return content
