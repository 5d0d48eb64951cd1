"""Filling in the contents of the files that a scan found changed."""

import os
import sqlite3
import time
from contextlib import suppress

from recovery.checkpoints import databases
from recovery.checkpoints.budget import Budget, cost_of
from recovery.checkpoints.entries import Entry
from recovery.checkpoints.objects import FILES_PER_BATCH, Objects
from recovery.checkpoints.scanning import Scan

_SNAPSHOT = "snapshot.sqlite"


def changed_files(scan: Scan) -> dict[str, Entry]:
    return {
        path: change.after
        for path, change in scan.changes.items()
        if change.after and change.after.kind == "file"
    }


def choose(scan: Scan, budget: Budget, root: str) -> list[str]:
    """The files that there is room for: the small first, and a repository's own files last."""
    files = changed_files(scan)
    for path in [path for path, entry in files.items() if entry.size > budget.largest_file()]:
        scan.not_covered[path] = "larger than a quarter of the store"
        del files[path]
    costs = {
        path: cost_of(entry.size + (_size(path + "-wal") if path in scan.open_databases else 0))
        for path, entry in files.items()
    }
    room, chosen = budget.make_room(sum(costs.values()), root), []
    for path in sorted(files, key=lambda path: ("/.git/" in path, costs[path])):
        if costs[path] <= room:
            room -= costs[path]
            chosen.append(path)
        else:
            scan.not_covered[path] = "no room in the store, or on its disk"
            scan.doubt(path)
    return chosen


def fill(
    scan: Scan, paths: list[str], objects: Objects, store: str, *, keep: bool, deadline: float
) -> None:
    plain = [path for path in paths if path not in scan.open_databases]
    for start in range(0, len(plain), FILES_PER_BATCH):
        batch = plain[start : start + FILES_PER_BATCH]
        if time.monotonic() > deadline:
            for path in batch:
                scan.not_covered[path] = "out of time; the next checkpoint goes on"
                scan.doubt(path)
            continue
        for path, content in zip(batch, objects.identify(batch, keep=keep), strict=True):
            _set(scan, path, content)
            if content and _changed_meanwhile(scan, path):
                scan.doubt(path)
                if databases.owns(path):
                    scan.open_databases.add(path)
    for path in scan.open_databases.intersection(paths):
        snapshot = os.path.join(store, _SNAPSHOT)
        try:
            databases.snapshot(path, snapshot)
            _set(scan, path, objects.identify([snapshot], keep=keep)[0], _size(snapshot))
        except (sqlite3.Error, OSError) as error:
            # Half a transaction is no copy, so the last whole one goes on standing.
            scan.not_covered[path] = f"the database could not be read: {error}"
            scan.doubt(path)
            del scan.changes[path]
        finally:
            for end in ("", *databases.SIDECARS):
                with suppress(FileNotFoundError):
                    os.unlink(snapshot + end)


def _set(scan: Scan, path: str, content: str | None, size: int | None = None) -> None:
    change = scan.changes[path]
    assert change.after
    if content is None and change.before and change.before[2:4] == change.after[2:4]:
        content = change.before.content  # Only its mode has changed, and now shuts us out.
    after = change.after._replace(content=content, size=size or change.after.size)
    scan.changes[path] = change._replace(after=after)
    if content is None:
        scan.not_covered[path] = "unreadable"


def _changed_meanwhile(scan: Scan, path: str) -> bool:
    after = scan.changes[path].after
    try:
        status = os.lstat(path)
    except OSError:
        return True
    return bool(after and (status.st_size, status.st_mtime_ns) != (after.size, after.modified_ns))


def _size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0
