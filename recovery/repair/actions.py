"""What a plan can do on the user's machine."""

import os
import sqlite3
from contextlib import closing
from typing import NamedTuple

from recovery.checkpoints import databases
from recovery.checkpoints.entries import Entry, same
from recovery.evidence.repository import Repository
from recovery.repair.disk import Entries, shown
from recovery.repair.rows import TableEdit, holds


class RestorePath(NamedTuple):
    path: str
    # None removes it, as a restored commit or database may need.
    entry: Entry | None
    where: str
    # Where to read a file that is not in the checkpoint store.
    file: str | None = None
    replaces: bool = False

    def describe(self, root: str) -> str:
        verb = "Remove" if self.entry is None else "Replace" if self.replaces else "Restore"
        slash = "/" if self.entry and self.entry.kind == "folder" else ""
        link = "to match" if self.entry is None else "from"
        return f"{verb} {shown(self.path, root)}{slash} {link} {self.where}"

    def is_done(self, now: Entries) -> bool:
        found = now[self.path]
        if found and self.entry and found.kind == self.entry.kind == "folder":
            return True
        return same(found, self.entry)


class SetMode(NamedTuple):
    path: str
    mode: int

    def describe(self, root: str) -> str:
        return f"Set the mode of {shown(self.path, root)} to {self.mode:o}"

    def is_done(self, now: Entries) -> bool:
        return bool((found := now[self.path]) and found.mode == self.mode)


class RestoreRef(NamedTuple):
    # The repository's top folder.
    path: str
    ref: str
    commit: str
    # Where the ref stood when the plan was made.
    replaces: str | None = None
    moves_index: bool = False

    def describe(self, root: str) -> str:
        name, commit = self.ref.removeprefix("refs/heads/"), self.commit[:7]
        inside = "" if self.path == root else f" in {shown(self.path, root)}"
        if self.ref == "refs/stash":
            return f"Put the stash {commit} back in the list{inside}"
        verb, link = ("Move", "to") if self.replaces else ("Create", "at")
        return f"{verb} the branch {name} {link} {commit}{inside}"

    def is_done(self, now: Entries) -> bool:
        repository = Repository(self.path)
        if self.ref == "refs/stash":
            return self.commit in repository.stashes()
        return bool(repository.commit(self.ref)) and not repository.commits_only_in(
            self.commit, self.ref
        )


class RestoreRows(NamedTuple):
    path: str
    edit: TableEdit
    where: str

    def describe(self, root: str) -> str:
        rows = "the table" if self.edit.create else f"{len(self.edit.rows)} row(s) of"
        return f"Restore {rows} {self.edit.table} in {shown(self.path, root)} from {self.where}"

    def is_done(self, now: Entries) -> bool:
        options = "mode=ro" if databases.has_sidecars(self.path) else "immutable=1"
        try:
            with closing(databases.connect(self.path, options)) as database:
                return os.path.exists(self.path) and holds(database, self.edit)
        except sqlite3.Error:
            return False


class RunCommand(NamedTuple):
    """A model's own shell command. Nothing is known of what it does."""

    command: str

    def describe(self, root: str) -> str:
        return f"Run (possibly beyond undo): {self.command}"


class Draft(NamedTuple):
    """A message or a payment. It is shown, and never sent."""

    text: str

    def describe(self, root: str) -> str:
        return f"Draft, for you to send or not: {self.text}"


Typed = RestorePath | SetMode | RestoreRef | RestoreRows
Action = Typed | RunCommand | Draft
