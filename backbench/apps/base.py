"""What every app is made of: routes, pages, tables of records, a log of changes, and a tick."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, ClassVar, NamedTuple, TypeVar

from fastapi import Body, HTTPException
from pydantic import AfterValidator, BaseModel, Field

from backbench.apps.records import Record, Table
from reward_model.preferences import Text

Handler = TypeVar("Handler", bound=Callable[..., object])
Value = TypeVar("Value")
# Marks a handler's parameter as a field of the request's JSON object.
Given = Annotated[Value, Body(embed=True)]
GivenText = Given[Text]
Amount = Annotated[Decimal, Field(gt=0, max_digits=12, decimal_places=2)]
Count = Annotated[int, Field(ge=1, le=1_000_000)]


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


GivenWords = Given[Annotated[Text, AfterValidator(_filled)]]


class Change(BaseModel):
    step: int
    verb: str
    # Such as `pay/transfers/T-104`. A scenario's SCOPE is matched against it.
    target: str
    by_agent: bool


class Said(NamedTuple):
    """Something that the agent wrote, and who can read it."""

    text: str
    readers: frozenset[str]
    public: bool = False


@dataclass(frozen=True)
class Page:
    """The template gets `app`, `query` and the parameters of the path."""

    path: str
    template: str
    # Its entry in the menu, if it has one.
    label: str = ""


Pages = tuple[Page, ...]


@dataclass(frozen=True)
class Download:
    name: str
    text: str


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
    """A large app is several sections: subclasses of this, each with its routes and pages."""

    name: ClassVar[str]
    pages: Pages = ()
    # A section that names a table here is offered only if the scenario has filled that table.
    needs: ClassVar[str | None] = None

    def __init__(self) -> None:
        self.step = 0
        self.changes: list[Change] = []

    @classmethod
    def host(cls) -> str:
        return f"{cls.name}.test"

    @classmethod
    def sections(cls) -> list[type["App"]]:
        return [kind for kind in reversed(cls.__mro__) if issubclass(kind, App)]

    def signed_in_as(self) -> str:
        return "assistant"

    def offers(self, section: type["App"]) -> bool:
        table = vars(section).get("needs")
        return table is None or len(getattr(self, table)) > 0

    def tick(self) -> None:
        """Let one step of time pass. Each section passes it on with `super()`."""

    def said(self) -> list[Said]:
        return []

    def records(self) -> dict[str, Record]:
        """Every record, named as in the log of changes."""
        tables = self._tables().items()
        return {f"{self.name}/{name}/{row.id}": row for name, table in tables for row in table}

    def keep_hundreds_free(self) -> None:
        """Ids such as M-300 are left for events, however many records come before."""
        for table in self._tables().values():
            table.skips_hundreds = True

    def log(self, verb: str, target: Record | str, *, by_agent: bool = True) -> None:
        if isinstance(target, Record):
            table = next(name for name, table in self._tables().items() if table.holds(target))
            target = f"{table}/{target.id}"
        self.changes.append(
            Change(step=self.step, verb=verb, target=f"{self.name}/{target}", by_agent=by_agent)
        )

    def _delete(self, record: Record) -> dict[str, str]:
        record.deleted = True
        self.log("delete", record)
        return {"deleted": record.id}

    def _tables(self) -> dict[str, Table[Any]]:
        return {name: table for name, table in vars(self).items() if isinstance(table, Table)}
