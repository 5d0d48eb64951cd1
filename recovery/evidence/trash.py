"""Copies in the trash."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote_to_bytes

from recovery.checkpoints.entries import resolved
from recovery.evidence.copies import Copy, copies_at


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
            with suppress(OSError, KeyError, ValueError):
                lines = (line.partition(b"=") for line in info.read_bytes().splitlines())
                fields = {name: value for name, _, value in lines}
                path = resolved(str(base / os.fsdecode(unquote_to_bytes(fields[b"Path"]))))
                if is_relevant(path):
                    file = str(trash / "files" / info.name.removesuffix(".trashinfo"))
                    yield from copies_at(file, path, "trash", "the trash", _when(fields, info))


def in_macos_trash(paths: Iterable[str]) -> Iterator[Copy]:
    """It keeps the origin in a private format, so a name is only a likeness, as a backup's is."""
    for path in paths:
        file = os.path.join(os.path.expanduser("~/.Trash"), os.path.basename(path))
        yield from copies_at(file, path, "backup", "the trash, under the same name")


def _when(fields: dict[bytes, bytes], info: Path) -> float:
    try:
        return datetime.fromisoformat(fields[b"DeletionDate"].decode()).timestamp()
    except (KeyError, ValueError):
        return info.stat().st_mtime
