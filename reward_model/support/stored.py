"""Records kept as JSON files. Each has a `version` field whose default is the current format."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from reward_model.support.errors import InputError, explain, one_line, require_known_version
from reward_model.support.files import write_atomically

Stored = TypeVar("Stored", bound=BaseModel)


def write_stored(record: BaseModel, path: Path) -> None:
    write_atomically(path, record.model_dump_json(indent=2) + "\n")


def read_stored(kind: type[Stored], path: Path) -> Stored:
    try:
        fields = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {one_line(error)}") from error
    if isinstance(fields, dict):
        require_known_version(fields.get("version"), kind.model_fields["version"].default, path)
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{path} is damaged: {explain(error)}") from error
