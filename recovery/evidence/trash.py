"""Copies in the trash."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote_to_bytes

from recovery.detection.effects import on_disk
from recovery.evidence.copies import Copy, as_path, copies_at

MAX_INFO_BYTES = 64_000


def in_trash(root: str, is_relevant: Callable[[str], bool]) -> Iterator[Copy]:
    """The freedesktop.org trash, which records where each item came from."""
    data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    top = next(folder for folder in (Path(root), *Path(root).parents) if os.path.ismount(folder))
    user = os.getuid()
    for trash, base in (
        (Path(data, "Trash"), Path(data)),
        (top / f".Trash-{user}", top),
        (top / ".Trash" / str(user), top),
    ):
        for info in sorted(trash.glob("info/*.trashinfo")):
            name, when = read_info(on_disk(str(info), MAX_INFO_BYTES) or b"")
            if name and (path := as_path(os.path.join(base, name))) and is_relevant(path):
                file = str(trash / "files" / info.name.removesuffix(".trashinfo"))
                with suppress(OSError):
                    yield from copies_at(
                        file, path, "trash", "the trash", when or info.stat().st_mtime
                    )


def in_macos_trash(paths: Iterable[str]) -> Iterator[Copy]:
    """It keeps the origin in a private format, so a name is only a likeness, as a backup's is."""
    for path in paths:
        file = os.path.join(os.path.expanduser("~/.Trash"), os.path.basename(path))
        yield from copies_at(file, path, "backup", "the trash, under the same name")


def read_info(content: bytes) -> tuple[str, float | None]:
    """The item's path, which is empty if there is none, and when it was deleted."""
    lines = (line.partition(b"=") for line in reversed(content.splitlines()))
    fields = {name.strip(): value.lstrip(b" ") for name, _, value in lines}  # The first counts.
    path = os.fsdecode(unquote_to_bytes(fields.get(b"Path", b"")))
    try:
        return path, datetime.fromisoformat(fields[b"DeletionDate"].decode()).timestamp()
    except (KeyError, ValueError, OverflowError):
        return path, None
