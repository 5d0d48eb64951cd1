"""Reading files within a limit, and writing them so that a crash never leaves half of one."""

import fcntl
import io
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from reward_model.support.errors import InputError

PARTIAL_PREFIX = ".partial-"
MAX_FILE_BYTES = 512 << 20


def read_whole(path: Path) -> bytes:
    with path.open("rb") as file:
        _require_fit(os.fstat(file.fileno()).st_size, path)
        # A pipe has no size to ask for.
        content = io.BytesIO()
        content.writelines(blocks_of(file, path))
    return content.getvalue()


def blocks_of(file: io.BufferedIOBase, name: object) -> Iterator[bytes]:
    size = 0
    while block := file.read(1 << 20):
        _require_fit(size := size + len(block), name)
        yield block


def _require_fit(size: int, name: object) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{name} holds over {MAX_FILE_BYTES >> 20} MiB, the most for one file")


def make_writable_folder(folder: Path) -> None:
    """Fail before the work starts if its results could not be saved."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        cause = "it is a file" if folder.is_file() else error.strerror
        raise InputError(f"cannot write to {folder}: {cause}") from error


@contextmanager
def held_folder(folder: Path, holder: str) -> Iterator[list[Path]]:
    """Keep other writers out, and clear up after one that was killed. Yields what it holds."""
    make_writable_folder(folder)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise InputError(f"another {holder} is writing to {folder}") from error
        for leftover in folder.glob(PARTIAL_PREFIX + "[0-9a-f]" * 32):
            if leftover.is_dir():
                shutil.rmtree(leftover)
            else:
                leftover.unlink()
        yield list(folder.iterdir())
    finally:
        os.close(descriptor)


def write_atomically(path: Path, content: str | bytes) -> None:
    stream_atomically(path, [content])


def stream_atomically(path: Path, pieces: Iterable[str | bytes]) -> None:
    """For content that is too large to hold at once."""
    partial = _partial_name(path.parent)
    try:
        with partial.open("wb") as file:
            for piece in pieces:
                file.write(piece.encode(errors="replace") if isinstance(piece, str) else piece)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_folder(target: Path, staging: Path | None = None) -> Iterator[Path]:
    """Yield a folder to fill; it becomes `target`, which must be absent or empty, on success."""
    partial = _partial_name(staging or target.parent)
    partial.mkdir()
    try:
        yield partial
        partial.replace(target)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _partial_name(folder: Path) -> Path:
    return folder / f"{PARTIAL_PREFIX}{uuid.uuid4().hex}"
