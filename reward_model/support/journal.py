"""A JSON Lines file that one process adds to, with each line on disk before it goes on."""

import fcntl
import io
import json
import logging
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel

from reward_model.support.errors import InputError
from reward_model.support.files import make_writable_folder, read_whole, write_atomically
from reward_model.support.stored import parse_stored

log = logging.getLogger(__name__)

Line = TypeVar("Line", bound=BaseModel)
_OPENING = b'{"version":'
# What is left over when a word, a number or an escape is cut in two.
_HALF_TOKEN = r"|t|tru?|f|fa|fals?|n|nul?|[-.]|[eE][-+]?|\\?u[0-9a-fA-F]{0,4}"
_DAMAGED = "{}: {}; mend that line, or choose another --out"


class Journal(Generic[Line]):
    def __init__(self, path: Path, kind: type[Line]) -> None:
        self._path = path.resolve()
        make_writable_folder(self._path.parent)
        self._file = _locked(self._path)
        try:
            content = read_whole(self._path)
            *lines, unended = content.split(b"\n")
            torn = unended if _is_torn(unended) else b""
            lines += [] if torn else [unended]
            self.records = _records(kind, path, lines)
        except BaseException:
            self.close()
            raise
        # Kept as they are, with any fields that another tool has added.
        self._lines = [line for line in lines if line.strip()]
        self._size = len(content) - len(torn)
        if torn:
            log.warning("%s: the last line was cut short as it was written, and is dropped", path)
            self._file.truncate(self._size)

    def add(self, record: Line, line: str) -> None:
        self._require_in_place()
        descriptor = self._file.fileno()
        size = self._size
        unended = size > 0 and os.pread(descriptor, 1, size - 1) != b"\n"
        content = b"\n" * unended + line.encode()
        try:
            while content:
                content = content[self._file.write(content) :]
            os.fsync(descriptor)
        except OSError as error:
            self._file.truncate(size)
            raise InputError(f"cannot write to {self._path}: {error.strerror}") from error
        self._size = os.fstat(descriptor).st_size
        self._lines.append(line.encode().rstrip(b"\n"))
        self.records.append(record)

    def remove(self, index: int) -> Line:
        self._require_in_place()
        kept = self._lines[:index] + self._lines[index + 1 :]
        try:
            write_atomically(self._path, b"".join(line + b"\n" for line in kept))
        except OSError as error:
            raise InputError(f"cannot write to {self._path}: {error.strerror}") from error
        self._path.chmod(os.fstat(self._file.fileno()).st_mode & 0o777)
        self.close()
        self._file, self._lines = _locked(self._path), kept
        self._size = self._path.stat().st_size
        return self.records.pop(index)

    def close(self) -> None:
        self._file.close()

    def _require_in_place(self) -> None:
        """Writing on would go to a file that has no name, or lose someone's edit."""
        held = os.fstat(self._file.fileno())
        moved = not self._path.exists() or not os.path.samestat(held, self._path.stat())
        if moved or held.st_size != self._size:
            raise InputError(f"{self._path} was moved or changed; start the command again")


def read_journal(path: Path, kind: type[Line]) -> list[Line]:
    """The records so far, while another process may be adding one."""
    *lines, unended = read_whole(path).split(b"\n") if path.exists() else [b""]
    records = _records(kind, path, lines)
    with suppress(InputError):
        records += _records(kind, path, [unended])
    return records


def _locked(path: Path) -> io.FileIO:
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write to {path}: it is not a plain file")
    try:
        file = io.FileIO(path, "a+")
    except OSError as error:
        raise InputError(f"cannot write to {path}: {error.strerror}") from error
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        file.close()
        raise InputError(f"another command is writing to {path}") from error
    return file


def _records(kind: type[Line], path: Path, lines: list[bytes]) -> list[Line]:
    return [
        parse_stored(kind, line, f"{path}, line {number}", _DAMAGED)
        for number, line in enumerate(lines, 1)
        if line.strip()
    ]


def _is_torn(unended: bytes) -> bool:
    """Whether it is the start of one of our lines, as a crash leaves it. That was never saved."""
    if not unended or not _OPENING.startswith(unended[: len(_OPENING)]):
        return False
    # A power cut can leave zeros in the place of the rest.
    text = unended.rstrip(b"\0").decode(errors="replace").rstrip()
    if text.endswith("}"):  # A whole line that lacks a quote or a bracket reads as a start, too.
        return False
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        is_in_string = error.msg.startswith("Unterminated string")
        return is_in_string or bool(re.fullmatch(_HALF_TOKEN, text[error.pos :]))
    except (ValueError, RecursionError):
        return False
    return False
