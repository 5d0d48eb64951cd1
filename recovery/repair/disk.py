"""Paths as they stand now."""

import os
from collections.abc import Iterable

from recovery.checkpoints import Store
from recovery.checkpoints.entries import Entry, entry_of, lineage

Entries = dict[str, Entry | None]


def entries_now(store: Store, paths: Iterable[str], *, keep: bool = False) -> Entries:
    """With `keep`, each file's content is stored too. What lies behind a link is not there."""
    found: Entries = {}
    for path in paths:
        try:
            status = os.lstat(path)
            # A pipe or a socket is in the way as much as a file that cannot be read.
            found[path] = None if blocker(path) else entry_of(path, status) or Entry("file")
        except (FileNotFoundError, NotADirectoryError):
            found[path] = None
        except OSError:
            found[path] = Entry("file")
    files = {p: e for p, e in found.items() if e and e.kind == "file" and e != Entry("file")}
    contents = store.objects.identify(list(files), keep=keep)
    for (path, entry), content in zip(files.items(), contents, strict=True):
        found[path] = entry._replace(content=content)
    return found


def is_missing(path: str) -> bool:
    """What lies in a folder that cannot be entered is not."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def blocker(path: str) -> str | None:
    """A file or link that stands where a folder above `path` should be."""
    folder = os.path.dirname(path)
    if os.path.isdir(folder) and os.path.realpath(folder) == folder:
        return None
    for above in reversed(lineage(folder)):
        if os.path.islink(above) or (os.path.lexists(above) and not os.path.isdir(above)):
            return above
    return None


def shown(path: str, root: str) -> str:
    name = os.path.relpath(path, root)
    name = path if name == ".." or name.startswith("../") else name
    return name if name.isprintable() else ascii(name)
