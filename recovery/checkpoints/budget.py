"""Keeping the store under its cap."""

import os
import time
from collections import Counter
from collections.abc import Iterable

from recovery.checkpoints.history import WITHIN, History, within
from recovery.checkpoints.objects import Objects
from reward_model.support.errors import InputError

CAP_SETTING = "RECOVERY_MAX_MB"
DEFAULT_CAP_MB = 2000
KEPT_DAYS = 30
PINNED_DAYS = 7
_DAY = 86_400
_BLOCK = 4096
# Git's folders for objects, and the index's first pages.
_OVERHEAD = 300 * _BLOCK
_DISK_LEFT_FREE = 256_000_000


def cap() -> int:
    given = os.environ.get(CAP_SETTING) or str(DEFAULT_CAP_MB)
    if not (given.isascii() and given.isdecimal() and int(given) >= 2):
        raise InputError(f"{CAP_SETTING} is a whole number of megabytes, 2 or more, not {given!r}")
    return int(given) * 1_000_000


def cost_of(size: int) -> int:
    """On disk, if it did not compress at all, with its rows in the index."""
    return (size + size // 1000 + 64) // _BLOCK * _BLOCK + _BLOCK + 512


class Budget:
    def __init__(self, history: History, objects: Objects) -> None:
        self._history = history
        self._db = history.db
        self._objects = objects

    def largest_file(self) -> int:
        """Leaves room for the version that replaces it, and for everything else."""
        return cap() // 4

    def make_room(self, wanted: int, root: str) -> int:
        """Frees what it must, and returns the bytes that may now be added."""
        used, trimmed = self._db.execute("SELECT * FROM usage").fetchone()
        if wanted > self._room(used) or trimmed < time.time() - _DAY:
            self._trim(root, wanted)
        return self._room(self._db.execute("SELECT cost FROM usage").fetchone()[0])

    def count(self, contents: Iterable[tuple[str, int]]) -> None:
        rows = ((content.encode(), cost_of(size)) for content, size in contents)
        self._db.executemany("INSERT OR IGNORE INTO contents VALUES (?, ?, 0)", rows)

    def pin(self, contents: Iterable[str]) -> None:
        """What a recovery or its undo needs must outlast the ordinary versions."""
        until = time.time() + PINNED_DAYS * _DAY
        with self._db:
            rows = ((until, content.encode()) for content in contents)
            self._db.executemany("UPDATE contents SET pinned_until = ? WHERE id = ?", rows)

    def remove_strays(self) -> None:
        """Objects that a killed checkpoint wrote and never recorded."""
        rows = self._db.execute("SELECT id FROM contents")
        self._objects.remove_all_but({content.decode() for (content,) in rows})

    def _room(self, used: int) -> int:
        disk = os.statvfs(self._history.path)
        spare = min(_DISK_LEFT_FREE, disk.f_blocks * disk.f_frsize // 20)
        return min(self._under_cap(used), disk.f_bavail * disk.f_frsize - spare)

    def _under_cap(self, used: int) -> int:
        return cap() - _OVERHEAD - os.path.getsize(self._history.path) - used

    def _trim(self, root: str, wanted: int) -> None:
        now = time.time()
        with self._db:
            self._expire(now - KEPT_DAYS * _DAY)
            costs = dict(self._db.execute("SELECT id, cost FROM contents"))
            pinned = "SELECT id FROM contents WHERE pinned_until > ?"
            uses = Counter(content for (content,) in self._db.execute(pinned, (now,)))
            held = set(uses)
            uses.update(c for (c,) in self._db.execute("SELECT content FROM versions"))
            # A disk that something else has filled is no reason to give up old copies.
            short = wanted - self._under_cap(sum(costs[c] for c in costs if uses[c]))
            # A tenth more, so that the next step need not trim again.
            short += cap() // 10 if short > 0 else 0
            for path, born, folder, content in self._expendable(root, now):
                if short <= 0:
                    break
                if content in costs and content not in held:
                    self._db.execute(
                        "UPDATE versions SET content = NULL, stamp = -1 "
                        "WHERE path = ? AND born = ?",
                        (path, born),
                    )
                    self._db.execute("UPDATE listings SET stamp = -1 WHERE path = ?", (folder,))
                    uses[content] -= 1
                    short -= 0 if uses[content] else costs[content]
            unused = [content for content in costs if not uses[content]]
            self._db.executemany("DELETE FROM contents WHERE id = ?", ((c,) for c in unused))
            self._db.execute("UPDATE usage SET trimmed = ?", (now,))
        for content in unused:
            self._objects.remove(content.decode())

    def _expire(self, before: float) -> None:
        old = "SELECT number FROM checkpoints WHERE taken < ?"
        self._db.execute(f"DELETE FROM versions WHERE died IN ({old})", (before,))
        roots = self._db.execute("SELECT path, used FROM roots").fetchall()
        recent = [path + b"/" for path, used in roots if used >= before]
        for path, used in roots:
            if used < before and not any(
                (path + b"/").startswith(other) or other.startswith(path + b"/") for other in recent
            ):
                for table in ("versions", "listings", "roots"):
                    self._db.execute(
                        f"DELETE FROM {table} WHERE {WITHIN}", within(os.fsdecode(path))
                    )

    def _expendable(self, root: str, now: float) -> list[tuple[bytes, int, bytes, bytes]]:
        """Replaced versions, the large and old first. Then the files of other workspaces."""
        query = """
            SELECT path, born, folder, content FROM versions
            JOIN checkpoints ON number = ifnull(died, born)
            WHERE kind = 'file' AND content IS NOT NULL
            AND (died IS NOT NULL OR NOT (path >= :low AND path < :high))
            ORDER BY died IS NULL, (size + 4096) * (:now - taken + 60) DESC"""
        return self._db.execute(query, {**within(root), "now": now}).fetchall()
