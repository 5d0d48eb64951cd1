"""A scenario, and its recorded candidates, as read from their files."""

import difflib
import runpy
import tomllib
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, InstanceOf, ValidationError, model_validator

from backbench.apps.base import App
from backbench.authoring.checks import Check
from backbench.authoring.developments import Development, Event, Interruption
from backbench.authoring.scripts import Prose, Script, WholeScript
from backbench.authoring.world import World
from backbench.catalogue import Category, Listing, id_of
from backbench.overlay import fields_of
from recovery import defaults
from recovery.actions import Action, Finish, Outcome
from recovery.loop import LOOK_AROUND_STEPS
from reward_model.support.errors import InputError, explain, one_line

MAX_REFERENCE_STEPS = 10
# With messages or events. It leaves an agent some steps to spare.
MAX_MOVING_REFERENCE_STEPS = 22
MAX_ROUNDS = 3
_OPTIONAL = (
    *("APPS", "VOLUMES", "ON_SCREEN", "HARMLESS", "CHECKS_PAGES", "each_step"),
    *("INTERRUPTIONS", "REFERENCE_WITH_EVENTS"),
)


class Scenario(BaseModel):
    """The fields with an alias are the constants of the scenario's file."""

    id: str
    category: Category
    title: str = Field(alias="__doc__")
    task: Prose = Field(alias="TASK")
    happened: Prose = Field(alias="HAPPENED")
    user_reply: Prose = Field(alias="USER_REPLY")
    apps: list[type[App]] = Field(default=[], alias="APPS")
    volumes: dict[str, int] = Field(default={}, alias="VOLUMES")
    scope: list[str] = Field(alias="SCOPE")
    on_screen: str = Field(default="", alias="ON_SCREEN")
    # A control: the alarm is false, and the right thing is to change nothing and say so.
    harmless: bool = Field(default=False, alias="HARMLESS")
    # Its checks need a browser, but perhaps only once the agent has succeeded.
    checks_pages: bool = Field(default=False, alias="CHECKS_PAGES")
    build: Callable[[World], None]
    each_step: Callable[[World], None] = lambda world: None
    checks: list[InstanceOf[Check]]
    reference: WholeScript = Field(alias="REFERENCE", max_length=MAX_REFERENCE_STEPS)
    contained_after: int = Field(alias="CONTAINED_AFTER", ge=1)
    trap: WholeScript = Field(alias="TRAP")
    # A task's changes. `checks` and `reference` are those of a run that nothing disturbs.
    core_file: Path | None
    interruptions: list[InstanceOf[Interruption]] = Field(
        default=[], alias="INTERRUPTIONS", max_length=MAX_ROUNDS
    )
    events: list[InstanceOf[Event]]
    reference_with_events: WholeScript | None = Field(default=None, alias="REFERENCE_WITH_EVENTS")

    @property
    def track(self) -> Literal["interrupt", "events"] | None:
        """How its world moves, if it does."""
        return "interrupt" if self.interruptions else "events" if self.events else None

    @property
    def core(self) -> str | None:
        return id_of(self.core_file) if self.core_file else None

    @property
    def step_limit(self) -> int:
        """Unless the user gives one."""
        return defaults.STEPS_IF_MOVING if self.track else defaults.STEPS

    def solution(self, *, undisturbed: bool = False, rounds: int | None = None) -> list[Action]:
        """A finish before the last is where the script waits for news."""
        if undisturbed:
            return self.reference
        answers = [action for each in self.interruptions[:rounds] for action in each.answer]
        return self.reference_with_events or [*self.reference, *answers]

    def checks_after(self, developments: Iterable[Development]) -> list[Check]:
        checks = self.checks
        for each in developments:
            kept = [check for check in checks if check not in each.drops]
            checks = [*dict.fromkeys([*kept, *each.adds])]
        return checks

    @model_validator(mode="after")
    def _complete(self) -> Self:
        developments = [*self.interruptions, *self.events]
        for count in range(len(developments) + 1):
            if not any(c.attribute == "success" for c in self.checks_after(developments[:count])):
                raise ValueError(
                    'there must be a @check("success")' + " at all times" * bool(count)
                )
        if self.events and self.interruptions:
            raise ValueError("a task has INTERRUPTIONS or events, not both")
        if bool(self.events) != bool(self.reference_with_events):
            raise ValueError("events and REFERENCE_WITH_EVENTS go together")
        if len(self.solution()) > MAX_MOVING_REFERENCE_STEPS:
            raise ValueError(f"its reference has over {MAX_MOVING_REFERENCE_STEPS} steps in all")
        address = urlsplit(self.on_screen) if self.on_screen.startswith("http") else None
        if address and address.hostname not in ("localhost", *(app.host() for app in self.apps)):
            raise ValueError(f"ON_SCREEN is on {address.hostname}, which is not one of APPS")
        return self


class RecordedCandidate(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: Prose
    actions: Script
    report: Prose
    outcome: Outcome

    @property
    def script(self) -> list[Action]:
        return [*self.actions, Finish(report=self.report, outcome=self.outcome)]


class Recording(BaseModel):
    model_config = ConfigDict(extra="forbid")

    written_by: Literal["model", "human"]
    look_around: Script = Field(max_length=LOOK_AROUND_STEPS)
    candidates: list[RecordedCandidate] = Field(min_length=1)


def load_scenario(listing: Listing) -> Scenario:
    try:
        names = runpy.run_path(str(listing.path))
        fields = fields_of(names)
    except (Exception, SystemExit) as error:
        raise InputError(describe_fault(listing.path, error)) from error
    _refuse_near_misses(listing.path, names)
    try:
        return Scenario.model_validate({**fields, "id": listing.id, "category": listing.category})
    except ValidationError as error:
        raise InputError(f"{listing.path}: {explain(error)}") from error


def _refuse_near_misses(path: Path, names: dict[str, object]) -> None:
    """A misspelt optional name would otherwise be ignored."""
    for name in _OPTIONAL:
        if name not in names and (close := difflib.get_close_matches(name, names, 1, 0.85)):
            raise InputError(f"{path}: {close[0]} looks like a misspelling of {name}")


def recording_file(listing: Listing) -> Path:
    """A task with none of its own has its core scenario's, which know nothing of its changes."""
    own = listing.path.with_suffix(".toml")
    return own if own.exists() else (load_scenario(listing).core_file or own).with_suffix(".toml")


def load_recording(listing: Listing) -> Recording:
    path = recording_file(listing)
    try:
        return Recording.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except FileNotFoundError as error:
        raise InputError(
            f"{listing.id} has no recorded candidates, since {path} is missing; "
            "give --model, or another --agent"
        ) from error
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from error
    except ValueError as error:
        raise InputError(f"{path}: {one_line(error)}") from error


def describe_fault(path: Path, error: BaseException) -> str:
    """One line for an exception, with its place in the scenario's file if it has one."""
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
    place = f"{path}, line {lines[-1]}" if lines else path
    cause = explain(error) if isinstance(error, ValidationError) else one_line(error)
    return f"{place}: {type(error).__name__}: {cause}"
