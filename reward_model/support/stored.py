"""Records kept as JSON files. Each has a `version` field whose default is the current format."""

import json
import os
import re
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from reward_model.support.errors import InputError, explain, one_line, require_known_version
from reward_model.support.files import read_whole, write_atomically
from reward_model.support.text import encodable

Stored = TypeVar("Stored", bound=BaseModel)
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]|\xed[\xa0-\xbf]")


def write_stored(record: BaseModel, path: Path) -> None:
    write_atomically(path, record.model_dump_json(indent=2) + "\n")


def is_there(file: Path) -> bool:
    """Reading a pipe would wait for ever."""
    if file.exists() and not file.is_file():
        raise InputError(f"{file} is damaged: it is not a plain file")
    return file.exists()


def read_stored(kind: type[Stored], path: Path, *, exact: bool = False) -> Stored:
    """`exact` keeps lone surrogates, as a file name that is not UTF-8 needs."""
    return parse_stored(kind, read_whole(path), path, exact=exact)


def parse_stored(
    kind: type[Stored],
    content: bytes | str,
    place: object,
    damaged: str = "{} is damaged: {}",
    *,
    exact: bool = False,
) -> Stored:
    """`damaged` words the error, from the place and the cause."""
    try:
        fields = json.loads(content)
        if not exact and _SURROGATE.search(os.fsencode(content)):
            # One that stands alone could be read, but never written again.
            fields = json.loads(encodable(json.dumps(fields, ensure_ascii=False)))
    except (ValueError, RecursionError) as error:
        raise InputError(damaged.format(place, f"not JSON ({one_line(error)})")) from error
    # First, since a newer format may have other fields.
    if isinstance(fields, dict):
        require_known_version(fields.get("version"), kind.model_fields["version"].default, place)
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise InputError(damaged.format(place, explain(error))) from error
