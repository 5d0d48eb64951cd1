"""A JSON Lines file that one process adds to, with each line on disk before it goes on."""

import fcntl
import io
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from reward_model.support.errors import InputError, explain, require_known_version
from reward_model.support.files import make_writable_folder, write_atomically

Line = TypeVar("Line", bound=BaseModel)


class Journal(Generic[Line]):
    def __init__(self, path: Path, kind: type[Line]) -> None:
        self._path = path.resolve()
        make_writable_folder(self._path.parent)
        self._file = _locked(self._path)
        self._file.seek(0)
        # Kept as they are, with any fields that another tool has added.
        self._lines = [line for line in self._file.read().split(b"\n") if line.strip()]
        self._size = self._file.tell()
        try:
            self.records = [
                _parse(kind, f"{path}, line {n}", line) for n, line in enumerate(self._lines, 1)
            ]
        except InputError:
            self.close()
            raise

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
    *lines, unended = path.read_bytes().split(b"\n") if path.exists() else [b""]
    records = [
        _parse(kind, f"{path}, line {n}", line) for n, line in enumerate(lines, 1) if line.strip()
    ]
    with suppress(InputError):
        records.append(_parse(kind, str(path), unended))
    return records


def _locked(path: Path) -> io.FileIO:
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


def _parse(kind: type[Line], place: str, line: bytes) -> Line:
    try:
        fields = json.loads(line)
        if isinstance(fields, dict):
            require_known_version(
                fields.get("version"), kind.model_fields["version"].default, place
            )
        return kind.model_validate(fields)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else "not JSON"
        raise InputError(f"{place}: {cause}; mend that line, or choose another --out") from error
