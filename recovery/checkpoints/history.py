"""Every kept version of every path, with the checkpoints between which it stood.

Git keeps no modes, empty folders or nested repositories, so this index does. A checkpoint is one
transaction, and costs rows only for what has changed.
"""

import os
import sqlite3
import time
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from recovery.checkpoints.entries import Change, Entry, same
from reward_model.support.errors import require_known_version

FORMAT_VERSION = 1
# What happened since the checkpoint before: an agent's step, a recovery, its undo, or anything.
Cause = Literal["step", "recovery", "undo", "other"]

_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN;
CREATE TABLE checkpoints (number INTEGER PRIMARY KEY AUTOINCREMENT, taken REAL, cause TEXT);
CREATE TABLE roots (path BLOB PRIMARY KEY, used REAL);
CREATE TABLE versions (
    path BLOB, born INTEGER, died INTEGER, folder BLOB, stamp INTEGER,
    kind TEXT, mode INTEGER, size INTEGER, modified_ns INTEGER, content BLOB,
    PRIMARY KEY (path, born)
) WITHOUT ROWID;
CREATE INDEX standing ON versions (folder) WHERE died IS NULL;
CREATE INDEX births ON versions (born);
CREATE INDEX deaths ON versions (died) WHERE died IS NOT NULL;
CREATE TABLE contents (id BLOB PRIMARY KEY, cost INTEGER, pinned_until REAL) WITHOUT ROWID;
CREATE TABLE usage (cost INTEGER, trimmed REAL);
INSERT INTO usage VALUES (0, 0);
CREATE TRIGGER added AFTER INSERT ON contents BEGIN UPDATE usage SET cost = cost + new.cost; END;
CREATE TRIGGER freed AFTER DELETE ON contents BEGIN UPDATE usage SET cost = cost - old.cost; END;
CREATE TABLE listings (path BLOB PRIMARY KEY, stamp INTEGER, files BLOB, folders BLOB);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_ENTRY = "kind, mode, size, modified_ns, content"
# Takes the values that `within` gives.
WITHIN = "(path = :path OR (path >= :low AND path < :high))"


class Listing(NamedTuple):
    """A folder as it last stood, which spares reading it again. Names are joined by NUL."""

    stamp: int
    files: bytes
    folders: bytes


class Standing(NamedTuple):
    entry: Entry
    stamp: int


class History:
    def __init__(self, store: str) -> None:
        self.path = os.path.join(store, "history.sqlite")
        if not os.path.exists(self.path):
            os.close(os.open(self.path, os.O_CREAT, 0o600))
        self.db = sqlite3.connect(self.path)
        try:
            (version,) = self.db.execute("PRAGMA user_version").fetchone()
            require_known_version(version, FORMAT_VERSION, store)
            if not version:
                self.db.executescript(_SCHEMA)
        except BaseException:
            self.db.close()
            raise

    def latest(self) -> int:
        return int(self.db.execute("SELECT ifnull(max(number), 0) FROM checkpoints").fetchone()[0])

    def describe(self, number: int) -> tuple[float, Cause]:
        query = "SELECT taken, cause FROM checkpoints WHERE number = ?"
        row: tuple[float, Cause] | None = self.db.execute(query, (number,)).fetchone()
        return row or (0.0, "other")

    def knows(self, path: str) -> bool:
        query = f"SELECT 1 FROM versions WHERE {WITHIN} LIMIT 1"
        return self.db.execute(query, within(path)).fetchone() is not None

    def roots(self) -> list[str]:
        """The folders that checkpoints were taken of, the last used first."""
        rows = self.db.execute("SELECT path FROM roots ORDER BY used DESC")
        return [os.fsdecode(path) for (path,) in rows]

    def births(self, path: str) -> list[int]:
        """The checkpoint at which each of its versions was first seen, oldest first."""
        query = "SELECT born FROM versions WHERE path = ? ORDER BY born"
        return [born for (born,) in self.db.execute(query, (os.fsencode(path),))]

    def contents_not_from_steps(self, root: str) -> set[str]:
        query = f"""
            SELECT content FROM versions JOIN checkpoints ON number = born
            WHERE cause != 'step' AND size > 0 AND content IS NOT NULL AND {WITHIN}"""
        return {os.fsdecode(content) for (content,) in self.db.execute(query, within(root))}

    def listings(self, root: str) -> dict[bytes, tuple[int, bytes, bytes]]:
        rows = self.db.execute(f"SELECT * FROM listings WHERE {WITHIN}", within(root))
        return {row[0]: row[1:] for row in rows}

    def standing_at(self, path: str) -> Standing | None:
        return self._standing("path = :path", within(path)).get(path)

    def standing_in(self, folder: str) -> dict[str, Standing]:
        return self._standing("folder = :path AND path != folder", within(folder))

    def standing_below(self, path: str) -> dict[str, Standing]:
        return self._standing("path >= :low AND path < :high", within(path))

    def at(self, number: int, path: str) -> dict[str, Entry]:
        """The path and all below it, as that checkpoint saw them."""
        query = f"""
            SELECT path, {_ENTRY} FROM versions
            WHERE {WITHIN} AND +born <= :number AND (died IS NULL OR +died > :number)"""
        rows = self.db.execute(query, {**within(path), "number": number})
        return {os.fsdecode(name): _entry(entry) for name, *entry in rows}

    def between(self, first: int, last: int) -> list[Change]:
        """What differs between two checkpoints."""
        query = f"""
            SELECT path, 0, {_ENTRY} FROM versions INDEXED BY deaths
            WHERE died > :first AND died <= :last AND born <= :first
            UNION ALL SELECT path, 1, {_ENTRY} FROM versions
            WHERE born > :first AND born <= :last AND (died IS NULL OR died > :last)"""
        sides: dict[bytes, list[Entry | None]] = {}
        for path, side, *entry in self.db.execute(query, {"first": first, "last": last}):
            sides.setdefault(path, [None, None])[side] = _entry(entry)
        return [
            Change(os.fsdecode(path), before, after, last)
            for path, (before, after) in sorted(sides.items())
            if not same(before, after)
        ]

    def that_changed(self, root: str) -> set[int]:
        """The checkpoints that saw something here replaced, removed or recovered."""
        query = f"""
            SELECT died FROM versions WHERE died IS NOT NULL AND {WITHIN}
            UNION SELECT number FROM checkpoints WHERE cause IN ('recovery', 'undo')"""
        return {number for (number,) in self.db.execute(query, within(root))}

    def record(self, changes: Iterable[Change], stamps: Mapping[str, int], cause: Cause) -> None:
        """Within the caller's transaction. What only looked changed keeps its version."""
        number = None
        for path, before, after, _ in changes:
            name, stamp = os.fsencode(path), stamps.get(path, 0)
            content = None if after is None or after.content is None else os.fsencode(after.content)
            if after and same(before, after):
                self.db.execute(
                    "UPDATE versions SET stamp = ?, modified_ns = ?, content = ifnull(?, content) "
                    "WHERE path = ? AND died IS NULL",
                    (stamp, after.modified_ns, content, name),
                )
                continue
            if number is None:
                start = "INSERT INTO checkpoints VALUES (NULL, ?, ?)"
                number = self.db.execute(start, (time.time(), cause)).lastrowid
            if before:
                end = "UPDATE versions SET died = ? WHERE path = ? AND died IS NULL"
                self.db.execute(end, (number, name))
                if before.kind == "folder" and (after is None or after.kind != "folder"):
                    self.db.execute("DELETE FROM listings WHERE path = ?", (name,))
            if after:
                self.db.execute(
                    "INSERT INTO versions VALUES (?, ?, NULL, ?, ?, ?, ?, ?, ?, ?)",
                    (name, number, os.path.dirname(name), stamp, *after[:4], content),
                )

    def record_listings(self, listings: Mapping[str, Listing]) -> None:
        rows = ((os.fsencode(path), *listing) for path, listing in listings.items())
        self.db.executemany("INSERT OR REPLACE INTO listings VALUES (?, ?, ?, ?)", rows)

    def _standing(self, condition: str, values: Mapping[str, bytes]) -> dict[str, Standing]:
        query = f"SELECT path, stamp, {_ENTRY} FROM versions WHERE died IS NULL AND {condition}"
        return {
            os.fsdecode(path): Standing(_entry(entry), stamp)
            for path, stamp, *entry in self.db.execute(query, values)
        }


def within(path: str) -> dict[str, bytes]:
    name = os.fsencode(path)
    # "0" is the byte after "/".
    return {"path": name, "low": name.rstrip(b"/") + b"/\0", "high": name.rstrip(b"/") + b"0"}


def _entry(row: Any) -> Entry:
    kind, mode, size, modified_ns, content = row
    return Entry(kind, mode, size, modified_ns, None if content is None else os.fsdecode(content))
