"""Writing in a folder of the user's own that is read-only, and leaving it read-only."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recovery.checkpoints import Store

_TO_WRITE = stat.S_IWUSR | stat.S_IXUSR


@contextmanager
def unlocked(store: Store, folder: str) -> Iterator[None]:
    """A note in the store outlasts a kill, and `lock_again` reads it."""
    status = os.lstat(folder)
    if status.st_mode & _TO_WRITE == _TO_WRITE or status.st_uid != os.geteuid():
        yield
        return
    mode = stat.S_IMODE(status.st_mode)
    try:
        _note(store).write_bytes(os.fsencode(f"{mode:o} {folder}\0"))
        os.chmod(folder, mode | _TO_WRITE)
        yield
    finally:
        lock_again(store)


def lock_again(store: Store) -> None:
    with suppress(OSError, ValueError):
        digits, _, folder = os.fsdecode(_note(store).read_bytes()).partition(" ")
        mode, folder = int(digits, 8), folder[: folder.index("\0")]
        if os.lstat(folder).st_mode == stat.S_IFDIR | mode | _TO_WRITE:
            os.chmod(folder, mode)
    _note(store).unlink(missing_ok=True)


def _note(store: Store) -> Path:
    return Path(store.folder, "unlocked")
