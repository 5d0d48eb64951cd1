"""An earlier version of a path, wherever it was found."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from recovery.checkpoints.entries import Entry, entry_of, resolved

Source = Literal[
    "checkpoint",
    "open file",
    "trash",
    "git",
    "git history",
    "reflog",
    "stash",
    "dangling object",
    "editor history",
    "backup",
    "transcript",
]
# The mode of a copy whose source keeps none.
NO_MODE = -1


class Copy(NamedTuple):
    path: str
    source: Source
    # Where it is, for a reader: "commit 1a2b3c4".
    where: str
    # When the path was last known to be like this.
    when: float
    entry: Entry
    # Where to read a file. None if it is in the checkpoint store.
    file: str | None = None

    @property
    def is_last_state(self) -> bool:
        """Other sources may lack the edits made since they were written."""
        return self.source in ("checkpoint", "open file", "trash")


def copies_at(
    file: str, path: str, source: Source, where: str, when: float | None = None
) -> Iterator[Copy]:
    """`file` as a copy of `path`, and if it is a folder all that is in it."""
    waiting = [(file, path)]
    while waiting:
        file, path = waiting.pop()
        with suppress(OSError):
            status = os.lstat(file)
            if entry := entry_of(file, status):
                yield Copy(path, source, where, when or status.st_mtime, entry, file)
                names = sorted(os.listdir(file), reverse=True) if entry.kind == "folder" else ()
                waiting += [(f"{file}/{name}", f"{path}/{name}") for name in names]


def copy_of_bytes(
    content: bytes, path: str, source: Source, where: str, when: float, scratch: str
) -> Copy:
    with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as file:
        file.write(content)
    return Copy(path, source, where, when, Entry("file", NO_MODE, len(content)), file.name)


def as_path(name: str) -> str | None:
    """Of a name that another program recorded. None if no file can have it."""
    try:
        return None if b"\0" in os.fsencode(name) else resolved(name)
    except ValueError:
        return None
