"""What a checkpoint knows about a path."""

import os
import stat
from typing import Literal, NamedTuple

# A "skipped" folder can be made again, so only its presence is kept.
Kind = Literal["file", "folder", "link", "skipped"]


class Entry(NamedTuple):
    kind: Kind
    mode: int = 0
    size: int = 0
    modified_ns: int = 0
    # A file's id in the content store, or None if no copy was kept. A link's target.
    content: str | None = None


class Change(NamedTuple):
    path: str
    before: Entry | None
    after: Entry | None
    # The checkpoint that first saw it, or None if none has yet.
    seen: int | None = None


def entry_of(path: str, status: os.stat_result) -> Entry | None:
    """With no content for a file. Sockets, pipes and devices have no entry."""
    mode = stat.S_IMODE(status.st_mode)
    if stat.S_ISREG(status.st_mode):
        return Entry("file", mode, status.st_size, status.st_mtime_ns)
    if stat.S_ISLNK(status.st_mode):
        return Entry("link", content=os.readlink(path))
    return Entry("folder", mode) if stat.S_ISDIR(status.st_mode) else None


def same(one: Entry | None, other: Entry | None) -> bool:
    if one is None or other is None:
        return one is other
    if one.kind == "file" and None in (one.content, other.content):
        return one[:4] == other[:4]
    return (one.kind, one.mode, one.content) == (other.kind, other.mode, other.content)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def lineage(path: str) -> list[str]:
    """The path, and each folder above it."""
    found = [path]
    while (above := os.path.dirname(found[-1])) != found[-1]:
        found.append(above)
    return found


def resolved(path: str) -> str:
    """The one name of a path. If the path itself is a link, that is not followed."""
    folder, name = os.path.split(path.rstrip("/") or "/")
    if name in ("", ".", ".."):
        return os.path.realpath(path)
    return os.path.join(os.path.realpath(folder), name)
