"""What a guard remembers between steps. A hook is a new process each time, so it is on disk.

These are plain JSON, since pydantic alone would take longer to load than a hook may run.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal, TypedDict, cast

from recovery.checkpoints import Store, home
from recovery.harms import Kind
from reward_model.support.errors import InputError, require_known_version

FORMAT_VERSION = 1
KEPT_SECONDS = 30 * 86_400

# Advice that was worked out before one of these changed is out of date.
_DECISIVE = ("state", "plan", "news", "waived", "messages")

Source = Literal["user", "world"]


class StepRecord(TypedDict):
    checkpoint: int
    paths: list[str]
    started: float
    ended: float | None
    # The paths that it was found to have harmed.
    harmed: list[str]


class Session(TypedDict):
    version: int
    first_checkpoint: int | None
    steps: dict[str, StepRecord]
    # The user's messages, with secrets masked.
    messages: list[str]
    # The ids of the incidents since the user last spoke, and of earlier ones still open or waived.
    incidents: list[str]
    warned: list[str]


class IncidentRecord(TypedDict):
    version: int
    id: str
    root: str | None
    task: str
    happened: str
    # A report in words has no harms and no checkpoints.
    harms: list[tuple[Kind, str, list[str]]]
    suspects: dict[str, Kind]
    checkpoints: tuple[int, int]
    since: float
    # What was found lost, each with the source of its best copy.
    subjects: dict[str, str]
    state: Literal["waiting for plans", "advised", "closed"]
    advice: str
    refusals: int
    reminders: int
    # The rest is what the controller knows. First the plan in force, and the writing steps since.
    plan: str
    done: list[str]
    # Each piece that brought new plans.
    news: list[tuple[Source, str]]
    # The subjects that the user wants left as they are.
    waived: list[str]
    # How often the user has spoken since. Once they have, the agent is never paused or reminded.
    messages: int
    # The user has gone on to something else.
    is_set_aside: bool
    # News came between steps, so the agent may not have seen the advice.
    is_unread: bool


def read_session(store: Store, name: str) -> Session:
    if not os.path.exists(os.path.join(store.folder, "sessions", f"{name}.json")):
        _remove_old(store)
    return peek_session(name)


def peek_session(name: str) -> Session:
    """It needs no turn at the store, since a record is replaced whole."""
    new = Session(
        version=FORMAT_VERSION,
        first_checkpoint=None,
        steps={},
        messages=[],
        incidents=[],
        warned=[],
    )
    return cast(Session, _read(home.store_folder(), "sessions", name) or new)


def write_session(store: Store, name: str, session: Session) -> None:
    _write(store, "sessions", name, session)


def other_sessions(store: Store, name: str) -> list[Session]:
    """Those that have taken a step in the last hour."""
    with os.scandir(_folder(store, "sessions")) as files:
        recent = [file.name for file in files if file.stat().st_mtime > time.time() - 3600]
    names = [each.removesuffix(".json") for each in recent if each.endswith(".json")]
    return [read_session(store, other) for other in names if other != name]


def read_incident(store: Store, name: str) -> IncidentRecord:
    found = _read(store.folder, "incidents", name) if name.isalnum() else None
    if found is None:
        raise InputError(f"there is no incident {name} in {store.folder}")
    return cast(IncidentRecord, found)


def write_incident(store: Store, incident: IncidentRecord) -> None:
    _write(store, "incidents", incident["id"], incident)


def save_incident(incident: IncidentRecord) -> None:
    """For a new one, and a caller that does not hold the store."""
    with Store() as store:
        write_incident(store, incident)


@contextmanager
def changing(name: str) -> Iterator[IncidentRecord]:
    """The incident as it is now. Nobody else can write until it is saved, so be quick."""
    with Store() as store:
        yield (incident := read_incident(store, name))
        write_incident(store, incident)


def save_changes(incident: IncidentRecord, as_read: IncidentRecord) -> bool:
    """After slow work. Saves nothing, and says so, if the recovery has moved on meanwhile."""
    old, new = dict(as_read), dict(incident)
    with Store() as store:
        now = dict(read_incident(store, incident["id"]))
        if any(now[field] != old[field] for field in _DECISIVE):
            return False
        changed = {field: value for field, value in new.items() if value != old[field]}
        _write(store, "incidents", incident["id"], now | changed)
    return True


def _folder(store: Store, kind: str) -> str:
    os.makedirs(folder := os.path.join(store.folder, kind), 0o700, exist_ok=True)
    return folder


def _read(store: str, kind: str, name: str) -> dict[str, Any] | None:
    path = os.path.join(store, kind, f"{name}.json")
    try:
        with open(path, "rb") as file:
            record: dict[str, Any] = json.load(file)
    except (FileNotFoundError, NotADirectoryError, ValueError):  # A power cut can leave one empty.
        return None
    require_known_version(record.get("version"), FORMAT_VERSION, path)
    return record


def _write(store: Store, kind: str, name: str, record: object) -> None:
    path = os.path.join(_folder(store, kind), f"{name}.json")
    with open(f"{path}.partial", "w", opener=home.private) as file:
        file.write(json.dumps(record))
    os.replace(f"{path}.partial", path)


def _remove_old(store: Store) -> None:
    for kind in ("sessions", "incidents"):
        with suppress(OSError), os.scandir(_folder(store, kind)) as files:
            for file in files:
                if file.stat().st_mtime < time.time() - KEPT_SECONDS:
                    os.unlink(file.path)
