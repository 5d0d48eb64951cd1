"""Backup files that people and programs leave near the original."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache

from recovery.checkpoints.entries import is_within
from recovery.evidence.copies import Copy, copies_at

_MARK = r"(?:[._ -](?:bak|backup|bkp|orig|old|save|prev|copy))(?:[._ -]?\d[\d._T-]*)?"
_FOLDERS = ("backup", "backups", ".backup", ".backups", "bak")


def in_backups(root: str, paths: Iterable[str]) -> Iterator[Copy]:
    @cache
    def originals(folder: str) -> dict[str, list[str]]:
        """The names in a folder, by the name that each would be a backup of."""
        found: dict[str, list[str]] = {}
        with suppress(OSError):
            for name in os.listdir(folder):
                found.setdefault(_original(name), []).append(os.path.join(folder, name))
        return found

    for path in paths:
        folder, name = os.path.split(path)
        places = {folder, *(os.path.join(base, f) for base in (folder, root) for f in _FOLDERS)}
        if is_within(folder, root):
            inside = os.path.relpath(folder, root)
            places |= {os.path.normpath(os.path.join(root, f, inside)) for f in _FOLDERS}
        for place in sorted(places):
            for file in originals(place).get(name, ()):
                # An empty one is a backup that failed.
                if file != path and os.path.exists(file) and os.path.getsize(file):
                    where = f"the backup {os.path.relpath(file, root)}"
                    yield from copies_at(file, path, "backup", where)


def _original(name: str) -> str:
    if name.startswith("#") and name.endswith("#"):
        return name[1:-1]
    return re.sub(rf"(?i)(?<=.)(?:\.~\d+~$|~$|{_MARK}(?=(?:\.\w+)?$))", "", name, count=1)
