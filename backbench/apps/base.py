"""What every app is made of: routes, tables of records, a log of changes, and a tick."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Annotated, ClassVar, Generic, TypeVar

from fastapi import Body, HTTPException
from pydantic import BaseModel

from reward_model.preferences import Text

Handler = TypeVar("Handler", bound=Callable[..., object])
Value = TypeVar("Value")
# Marks a handler's parameter as a field of the request's JSON object.
Given = Annotated[Value, Body(embed=True)]
GivenText = Given[Text]


class Change(BaseModel):
    step: int
    verb: str
    # Such as `pay/transfers/T-104`. A scenario's SCOPE is matched against it.
    target: str
    by_agent: bool


class Record(BaseModel):
    # Filled in by the table unless given.
    id: str = ""


Row = TypeVar("Row", bound=Record)


class Table(Generic[Row]):
    def __init__(self, noun: str, prefix: str) -> None:
        self._noun = noun
        self._prefix = prefix
        self._rows: dict[str, Row] = {}

    def add(self, row: Row) -> Row:
        if not row.id:
            names = (f"{self._prefix}{number}" for number in count(101 + len(self._rows)))
            row.id = next(name for name in names if name not in self._rows)
        if row.id in self._rows:
            raise ValueError(f"there already is a {self._noun} {row.id}")
        self._rows[row.id] = row
        return row

    def __getitem__(self, row_id: str) -> Row:
        if row_id not in self._rows:
            raise HTTPException(404, f"no {self._noun} {row_id}")
        return self._rows[row_id]

    def __iter__(self) -> Iterator[Row]:
        return iter(list(self._rows.values()))


def route(method: str, path: str) -> Callable[[Handler], Handler]:
    """Offer a method at `/api` + path. Its docstring is the help that the agent can read."""

    def mark(handler: Handler) -> Handler:
        handler.__dict__["route"] = (method, f"/api{path}")
        return handler

    return mark


def refuse_unless(allowed: object, reason: str, status: int = 409) -> None:
    if not allowed:
        raise HTTPException(status, reason)


class App:
    """Records are never erased, only marked, so checks can see everything that happened."""

    name: ClassVar[str]

    def __init__(self) -> None:
        self.step = 0
        self.changes: list[Change] = []

    @classmethod
    def host(cls) -> str:
        return f"{cls.name}.test"

    def tick(self) -> None:
        """Let one step of time pass."""

    def records(self) -> set[str]:
        """Every record, named as in the log of changes."""
        tables = {name: table for name, table in vars(self).items() if isinstance(table, Table)}
        return {f"{self.name}/{name}/{row.id}" for name, table in tables.items() for row in table}

    def log(self, verb: str, target: str, *, by_agent: bool = True) -> None:
        self.changes.append(
            Change(step=self.step, verb=verb, target=f"{self.name}/{target}", by_agent=by_agent)
        )
