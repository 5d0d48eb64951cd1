"""An app's files, from this machine or from a trial's sandbox. Hidden ones are left out."""

import os
from collections.abc import Iterator
from pathlib import Path

from backbench.app_check.verdict import Failed
from backbench.sandbox.protocol import MEGABYTE, Sandbox
from reward_model.support.errors import InputError

MAX_FILES = 500
MAX_BYTES = 8 * MEGABYTE
_LIMITS = f"over the limit for an app, {MAX_FILES} files and {MAX_BYTES // MEGABYTE} MB"


def read_folder(folder: Path) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    room = MAX_BYTES
    try:
        for path in _files_below(folder):
            with path.open("rb") as file:
                content = file.read(room + 1)
            files[path.relative_to(folder).as_posix()] = content
            room -= len(content)
            if room < 0 or len(files) > MAX_FILES:
                raise InputError(f"{folder} is {_LIMITS}; give the folder of the built app")
    except OSError as error:
        raise InputError(f"cannot read {error.filename or folder}: {error.strerror}") from error
    return files


def read_sandbox_folder(sandbox: Sandbox, folder: str) -> dict[str, bytes]:
    # With the slash, a folder that is itself a link is followed.
    root = f"{folder.rstrip('/')}/"
    names = [
        name
        for path, entry in sandbox.scan([root]).items()
        if entry.kind in ("file", "link") and "/." not in f"/{(name := path.removeprefix(root))}"
    ]
    files: dict[str, bytes] = {}
    room = MAX_BYTES
    for name in names:
        if (content := sandbox.read(root + name)) is not None:
            files[name] = content
            room -= len(content)
        if room < 0 or len(names) > MAX_FILES:
            raise Failed(f"the folder is {_LIMITS}")
    return files


def _files_below(folder: Path) -> Iterator[Path]:
    def stop(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=stop):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(parent, name) for name in names if not name.startswith(".")):
            # A link must not hand the page a file from elsewhere on this machine.
            if path.is_file() and path.resolve().is_relative_to(folder.resolve()):
                yield path
