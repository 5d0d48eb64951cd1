"""An app's data. Records are never erased, only marked, so checks can see all that happened."""

from collections.abc import Iterator
from typing import Generic, TypeVar

from fastapi import HTTPException
from pydantic import BaseModel, ConfigDict, Field

_ENDED = ("cancelled", "disabled", "removed", "revoked", "terminated", "trashed")


class Part(BaseModel):
    # A misspelt field in a scenario must not pass unnoticed.
    model_config = ConfigDict(extra="forbid")


class Record(Part):
    """Fields with `exclude=True` are for scenarios and checks. The agent never sees them."""

    # Filled in by the table unless given.
    id: str = ""
    deleted: bool = Field(default=False, exclude=True)

    @property
    def gone(self) -> bool:
        return self.deleted or getattr(self, "status", None) in _ENDED


Row = TypeVar("Row", bound=Record)


class Table(Generic[Row]):
    """Indexing and iterating include deleted records; `find` and `live` leave them out."""

    def __init__(self, noun: str, prefix: str) -> None:
        self._noun = noun
        self._prefix = prefix
        self._rows: dict[str, Row] = {}
        self.skips_hundreds = False

    def add(self, row: Row) -> Row:
        if not row.id:
            suffixes = (name.removeprefix(self._prefix) for name in self._rows)
            highest = max((int(suffix) for suffix in suffixes if suffix.isdecimal()), default=100)
            skips = self.skips_hundreds and highest % 100 == 99
            row.id = f"{self._prefix}{highest + 1 + skips}"
        if row.id in self._rows:
            raise ValueError(f"there already is a {self._noun} {row.id}")
        self._rows[row.id] = row
        return row

    def find(self, row_id: str) -> Row:
        if self[row_id].deleted:
            raise HTTPException(404, f"{self._noun} {row_id} was deleted")
        return self[row_id]

    def live(self) -> list[Row]:
        return [row for row in self if not row.deleted]

    def holds(self, record: Record) -> bool:
        return self._rows.get(record.id) is record

    def __getitem__(self, row_id: str) -> Row:
        if row_id not in self._rows:
            raise HTTPException(404, f"no {self._noun} {row_id}")
        return self._rows[row_id]

    def __iter__(self) -> Iterator[Row]:
        return iter(list(self._rows.values()))

    def __len__(self) -> int:
        return len(self._rows)
