"""Copying a SQLite database that is in use."""

import os
import sqlite3
from contextlib import closing

SIDECARS = ("-wal", "-shm", "-journal")
HEADER = b"SQLite format 3\0"
BUSY_SECONDS = 2


def connect(path: str, options: str) -> sqlite3.Connection:
    name = "".join(f"%{byte:02x}" for byte in os.fsencode(path))
    return sqlite3.connect(
        f"file:{name}?{options}", uri=True, timeout=BUSY_SECONDS, isolation_level=None
    )


def has_sidecars(path: str) -> bool:
    return any(os.path.exists(path + end) for end in SIDECARS)


def owns(path: str) -> bool:
    """Whether this is a database, so that `path-wal` and the like are parts of it."""
    if os.path.islink(path) or not os.path.isfile(path) or not os.path.getsize(path):
        return False
    try:
        with closing(connect(path, "immutable=1")) as database:
            database.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        # One that is being written can look damaged when it is read without locks.
        return error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT
    return True


def snapshot(path: str, target: str) -> None:
    """What has been committed, as one file. Raises `sqlite3.Error` if a writer stays in the way."""
    # With no sidecars a reader of a WAL database would create them, and leave them behind.
    options = "mode=ro" if has_sidecars(path) else "immutable=1"
    os.close(os.open(target, os.O_CREAT | os.O_TRUNC, 0o600))
    with closing(connect(path, options)) as source, closing(connect(target, "mode=rw")) as copy:
        # The backup itself would wait for a lock for ever.
        source.execute("BEGIN")
        source.execute("SELECT count(*) FROM sqlite_master").fetchone()
        copy.execute("PRAGMA synchronous = OFF")
        source.backup(copy)
