"""Files that running programs hold open, which Linux shows under /proc."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from glob import iglob

from recovery.checkpoints.entries import entry_of
from recovery.evidence.copies import Copy

_DELETED = " (deleted)"


def held_open(is_relevant: Callable[[str], bool]) -> Iterator[Copy]:
    """Deleted files, which last until the program closes them."""
    for descriptor, target in _descriptors():
        if target.endswith(_DELETED) and is_relevant(path := target.removesuffix(_DELETED)):
            with suppress(OSError):
                status = os.stat(descriptor)
                entry = entry_of(descriptor, status)
                if entry and entry.kind == "file" and not status.st_nlink:
                    where = f"the file that process {descriptor.split('/')[2]} still holds open"
                    yield Copy(path, "open file", where, time.time(), entry, descriptor)


def may_be_open(path: str) -> bool:
    if not os.path.isdir("/proc/self/fd"):
        return True
    return any(target == path for _, target in _descriptors())


def _descriptors() -> Iterator[tuple[str, str]]:
    for descriptor in iglob("/proc/[0-9]*/fd/*"):
        with suppress(OSError):
            yield descriptor, os.readlink(descriptor)
