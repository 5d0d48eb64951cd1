"""The record of a recovery. It is written before the first edit, so a kill loses no undo."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from recovery.checkpoints import Store
from recovery.checkpoints.budget import KEPT_DAYS
from recovery.checkpoints.entries import is_within
from recovery.repair.edits import Edit, RefEdit
from recovery.repair.performing import clear_up
from reward_model.support.errors import InputError
from reward_model.support.files import write_atomically
from reward_model.support.stored import read_stored


class Journal(BaseModel):
    version: int = 1
    started_ns: int = Field(default_factory=time.time_ns)
    root: str
    # While it is working, its edits may be half made and no checkpoint knows whose they are.
    is_working: bool = True
    state: Literal["applied", "undoing", "undone"] = "applied"
    edits: list[Edit]
    commands: list[str] = []

    def save(self, store: Store) -> None:
        folder = _folder(store)
        folder.mkdir(0o700, exist_ok=True)
        file = folder / f"{self.started_ns}.json"
        # Not pydantic's own JSON, which refuses file names that are not UTF-8.
        write_atomically(file, json.dumps(self.model_dump()))
        file.chmod(0o600)

    @property
    def files(self) -> list[str]:
        return [edit.path for edit in self.edits if not isinstance(edit, RefEdit)]

    def finish(self, store: Store, *, undone: bool = False) -> None:
        clear_up(store, self.edits)
        store.checkpoint(None, self.files, "recovery" if self.state == "applied" else "undo")
        self.is_working, self.state = False, "undone" if undone else self.state
        self.save(store)


def close_cut_off(store: Store, root: str) -> None:
    """Closes each journal of this folder, or of one above it, that a kill left open."""
    for file in _newest_first(store):
        try:
            journal = read_stored(Journal, file, exact=True)
        except InputError:
            continue  # That must not hold up another recovery. `undo` says what is wrong.
        if journal.is_working and is_within(root, journal.root):
            journal.finish(store)


def last_applied(store: Store, root: str) -> Journal:
    """In this folder or one above it."""
    other = None
    for file in _newest_first(store):
        try:
            journal = read_stored(Journal, file, exact=True)
        except InputError as error:
            raise InputError(f"{error}. Without that file, `undo` takes an earlier one") from error
        if journal.state != "undone":
            if is_within(root, journal.root):
                return journal
            other = other or journal.root
    hint = f"; the last was in {other}, so give that as --dir" if other else ""
    raise InputError(f"no recovery has been applied in {root}, or each has been undone{hint}")


def _newest_first(store: Store) -> Iterator[Path]:
    for file in sorted(_folder(store).glob("[0-9]*.json"), reverse=True):
        if file.stat().st_mtime < time.time() - KEPT_DAYS * 86_400:
            file.unlink()
        else:
            yield file


def _folder(store: Store) -> Path:
    return Path(store.folder, "recoveries")
