"""Rows from JSON Lines, a JSON array, or an object that wraps one."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from reward_model.preferences import MAX_CHARACTERS
from reward_model.reading import limits
from reward_model.reading.columns import role_of
from reward_model.reading.rows import BadRow, Reading, Row
from reward_model.support.errors import InputError

# People paste line breaks and tabs into strings.
_DECODER = json.JSONDecoder(strict=False)
_GAP = re.compile(r"[\s,\ufeff]*")
# Up to the next mark, outside any string, after which a value starts.
_TO_A_VALUE = r'(?:[^",\[{]++|"(?:[^"\\]++|\\.)*+"?+)*+[,\[{]'


def looks_like_json(text: str) -> bool:
    return bool(re.match(r'\s*(\{\s*["}]|\[\s*[{"\]])', text))


def decoded(value: Any) -> Any:
    """The list or object that a cell spells out, or else the cell."""
    if isinstance(value, str) and len(value) <= MAX_CHARACTERS and re.match(r"\s*[\[{]", value):
        with suppress(ValueError, RecursionError):
            return _DECODER.decode(value)
        # pandas writes a list into a table as Python spells it.
        if re.match(r"[\[{]+'", value):
            faults = (ValueError, SyntaxError, TypeError, MemoryError, RecursionError)
            with suppress(*faults), warnings.catch_warnings(action="ignore"):
                return ast.literal_eval(value)
    return value


def rows_of(text: str, reading: Reading) -> Iterator[Row]:
    _require_few_values(text, reading)
    if _has_an_object_a_line(text):
        for count, (place, line) in enumerate(_lines(text), 1):
            reading.require(limits.ROWS, count)
            with reading.at(place):
                yield Row(place, _record(_parse_line(line)))
        return
    values = _values(text, reading)
    opening = list(islice(values, 2))
    if len(opening) == 1 and (items := _items(opening[0][1], reading)) is not None:
        opening, values = [], ((f"item {number}", item) for number, item in enumerate(items, 1))
    for count, (place, value) in enumerate(chain(opening, values), 1):
        reading.require(limits.ROWS, count)
        with reading.at(place):
            yield Row(place, _record(value))


def _require_few_values(text: str, reading: Reading) -> None:
    """Before parsing, which can take 25 times the text's size."""
    most = limits.CELLS.most
    marks = sum(map(text.count, ",[{"))
    if marks > most and re.match(f"(?:{_TO_A_VALUE}){{{most + 1}}}+", text, re.DOTALL):
        reading.require(limits.CELLS, marks)


def _has_an_object_a_line(text: str) -> bool:
    opening = [line for _, line in islice(_lines(text), 2)]
    with suppress(BadRow):
        return len(opening) == 2 and isinstance(_parse_line(opening[0]), dict)
    return False


def _lines(text: str) -> Iterator[tuple[str, str]]:
    # Not splitlines(): it also splits at characters that may stand inside a JSON string.
    end, number = 0, 1
    for line in re.finditer(r"\S.*", text):
        number += text.count("\n", end, line.start())
        end = line.end()
        yield f"line {number}", line[0]


def _parse_line(line: str) -> Any:
    try:
        return _DECODER.decode(line.strip(" \t,\ufeff"))
    except (ValueError, RecursionError) as error:
        raise BadRow(f"expected one JSON object a line ({_cause(error)})") from error


def _values(text: str, reading: Reading) -> Iterator[tuple[str, Any]]:
    end, line = 0, 1
    while (gap := _GAP.match(text, end)) and (start := gap.end()) < len(text):
        line += text.count("\n", end, start)
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            place = f"{reading.name}, line {getattr(error, 'lineno', line)}"
            raise InputError(f"{place}: not valid JSON ({_cause(error)})") from error
        yield f"line {line}", value
        line += text.count("\n", start, end)


def _cause(error: Exception) -> str:
    return str(getattr(error, "msg", "too large or too deeply nested"))


def _items(value: Any, reading: Reading) -> Iterable[Any] | None:
    """The rows in a document, or None if it is itself one."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else None
    columns = list(value.values())
    # pandas writes one object for each column.
    if columns and all(isinstance(c, dict) and c and "".join(c).isdecimal() for c in columns):
        return ({name: cells.get(key) for name, cells in value.items()} for key in columns[0])
    # `datasets` writes a list for each.
    plain = [c for c in columns if isinstance(c, list) and c and not isinstance(c[0], dict)]
    if len(plain) == len(columns) > 1 and len(set(map(len, plain))) == 1:
        return (dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True))
    mapped = {name.partition(".")[0] for name in reading.options.columns.values()}
    if any(role_of(name)[0] in ("situation", "plan", "plans") or name in mapped for name in value):
        return None
    lists = [c for c in columns if isinstance(c, list) and c and isinstance(c[0], dict)]
    return lists[0] if len(lists) == 1 and "annotations" not in value else None


def _record(value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        return {"situation": value}
    if not isinstance(value, dict):
        raise BadRow("expected a JSON object")
    return value
