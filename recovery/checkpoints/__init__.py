"""Checkpoints: copies of a workspace, in one private store outside it.

Hooks load this on every writing step. It uses no pydantic, pathlib or logging, and starts git only
when a file has changed.
"""

import os
import sqlite3
import time
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

from recovery.checkpoints import home
from recovery.checkpoints.entries import Change, Entry, lineage, resolved, same
from recovery.checkpoints.history import Cause, History
from recovery.checkpoints.scanning import Scan
from reward_model.support.errors import InputError

if TYPE_CHECKING:
    from recovery.checkpoints.budget import Budget
    from recovery.checkpoints.objects import Objects

MAX_FILES = 500_000
MAX_FILES_OUTSIDE = 10_000
_HOUR = 3600


class Checkpoint(NamedTuple):
    number: int
    # Paths of which it has no copy, each with the reason.
    not_covered: dict[str, str]


class Store:
    """Open it in a `with`, which waits for any other user to finish."""

    def __enter__(self) -> Self:
        self.folder = home.store_folder()
        self._lock = home.lock(self.folder)
        try:
            self.history = History(self.folder)
        except BaseException as error:
            os.close(self._lock)
            self._explain(error)
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            if "objects" in vars(self):
                self.objects.close()
            self.history.db.close()
        finally:
            os.close(self._lock)
        self._explain(error)

    @cached_property
    def objects(self) -> "Objects":
        from recovery.checkpoints.objects import Objects

        return Objects(self.folder)

    @cached_property
    def budget(self) -> "Budget":
        from recovery.checkpoints.budget import Budget

        return Budget(self.history, self.objects)

    def checkpoint(
        self,
        workspace: str | None,
        paths: Sequence[str] = (),
        cause: Cause = "other",
        seconds: float = float("inf"),
    ) -> Checkpoint:
        """Copies what has changed in the workspace and in `paths`. A kill leaves no trace of it."""
        deadline = time.monotonic() + seconds
        scan, roots = self._scan(workspace, paths, deadline)
        unfinished = os.path.join(self.folder, "unfinished")
        copied: list[tuple[str, int]] = []
        if any(change.after and change.after.kind == "file" for change in scan.changes.values()):
            from recovery.checkpoints import copying

            if os.path.exists(unfinished):
                self.budget.remove_strays()
            os.close(os.open(unfinished, os.O_CREAT, 0o600))
            chosen = copying.choose(scan, self.budget, roots[0])
            copying.fill(scan, chosen, self.objects, self.folder, keep=True, deadline=deadline)
            files = copying.changed_files(scan).values()
            copied = [(entry.content, entry.size) for entry in files if entry.content]
        with self.history.db:
            if copied:
                self.budget.count(copied)
            self.history.record(scan.changes.values(), scan.stamps, cause)
            self.history.record_listings(scan.listings)
            self.history.db.executemany(
                "INSERT INTO roots VALUES (?, ?) ON CONFLICT (path) DO UPDATE "
                f"SET used = excluded.used WHERE used < excluded.used - {_HOUR}",
                [(os.fsencode(root), time.time()) for root in roots],
            )
        if copied:
            os.unlink(unfinished)
        return Checkpoint(self.history.latest(), scan.not_covered)

    def unrecorded(self, workspace: str | None, paths: Sequence[str] = ()) -> list[Change]:
        """What has changed since the last checkpoint. Nothing is copied, and no new file read."""
        from recovery.checkpoints import copying

        scan, _ = self._scan(workspace, paths, float("inf"))
        known = [path for path in copying.changed_files(scan) if scan.changes[path].before]
        copying.fill(scan, known, self.objects, self.folder, keep=False, deadline=float("inf"))
        return [change for change in scan.changes.values() if not same(change.before, change.after)]

    def can_restore(self, entry: Entry) -> bool:
        return entry.kind != "file" or self.objects.has(entry.content)

    def _scan(
        self, workspace: str | None, paths: Sequence[str], deadline: float
    ) -> tuple[Scan, list[str]]:
        scan, roots = Scan(self.history, self.folder), {}
        if workspace:
            root = os.path.realpath(workspace)
            roots[root] = root
            scan.cover(root, MAX_FILES, deadline)
        # Writing to a link changes its target, and removing it changes the link.
        for path in sorted({name(p) for p in paths for name in (resolved, os.path.realpath)}):
            if roots.keys().isdisjoint(lineage(path)):
                roots[path] = path if os.path.isdir(path) else os.path.dirname(path)
                scan.cover(path, MAX_FILES_OUTSIDE, deadline)
        return scan, list(dict.fromkeys(roots.values()))

    def _explain(self, error: BaseException | None) -> None:
        if isinstance(error, sqlite3.Error):
            code = getattr(error, "sqlite_errorcode", None)
            is_damaged = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
            cure = "; move that folder aside to go on without its checkpoints" * is_damaged
            raise InputError(
                f"cannot use the checkpoint store in {self.folder}: {error}{cure}"
            ) from error
