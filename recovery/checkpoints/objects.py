"""Files' contents, as loose objects in a bare git repository of our own.

Git reads the user's files, and this process does not: closing a file here would drop the locks
that the wrapped agent's SQLite connections hold on it.
"""

import os
import subprocess
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from io import BufferedRandom
from typing import IO, Any

from reward_model.support.errors import InputError, one_line

FILES_PER_BATCH = 2000
_CHUNK = 1 << 20
# Git stops at these, where it would go on after a file that has vanished or cannot be read.
_OUR_FAULTS = (b"No space left", b"quota exceeded", b"unable to write", b"unable to create")


class Objects:
    def __init__(self, store: str) -> None:
        self._folder = os.path.join(store, "contents.git")
        self._reader: subprocess.Popen[bytes] | None = None
        if not os.path.exists(os.path.join(self._folder, "objects", "pack")):
            for name in ("HEAD.lock", "config.lock"):  # Left by a kill.
                with suppress(FileNotFoundError):
                    os.unlink(os.path.join(self._folder, name))
            self._run("init", "--bare", "--quiet", "--template=", "--object-format=sha1")

    def close(self) -> None:
        if self._reader:
            self._reader.kill()
            self._reader.communicate()
            self._reader = None

    def identify(self, paths: Sequence[str], *, keep: bool) -> list[str | None]:
        """Each file's id, or None if it could not be read."""
        found = self._hashed(paths, keep=keep)
        # Git takes an object that is there for a whole one, and would never write it again.
        if keep and (empty := {each for each in found if each and not self.has(each)}):
            for content in empty:
                self.remove(content)
            again = [path for path, each in zip(paths, found, strict=True) if each in empty]
            ids = dict(zip(again, self._hashed(again, keep=True), strict=True))
            return [ids.get(path, each) for path, each in zip(paths, found, strict=True)]
        return found

    def add(self, content: bytes) -> str:
        return self._run("hash-object", "-w", "--stdin", given=content).decode().strip()

    def has(self, content: str | None) -> bool:
        """A power cut can leave an object that was just written empty."""
        try:
            return content is not None and os.path.getsize(self._path(content)) > 0
        except OSError:
            return False

    def read(self, content: str, limit: int) -> bytes:
        """At most the first `limit` bytes."""
        start = bytearray()
        with closing(self._chunks(content)) as chunks:
            for chunk in chunks:
                start += chunk
                if len(start) > limit + _CHUNK:  # A new reader costs less than the rest.
                    break
        return bytes(start[:limit])

    def copy(self, content: str, target: IO[bytes]) -> None:
        for chunk in self._chunks(content):
            target.write(chunk)

    def remove(self, content: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._path(content))

    def remove_all_but(self, kept: set[str]) -> None:
        for folder, _, names in os.walk(os.path.join(self._folder, "objects")):
            for name in names:
                if os.path.basename(folder) + name not in kept:
                    os.unlink(os.path.join(folder, name))

    def _hashed(self, paths: Sequence[str], *, keep: bool) -> list[str | None]:
        found: list[str | None] = []
        while len(found) < len(paths):
            # Git stops at a file that it cannot read, and all after it are then sent again.
            names = b"".join(map(_quoted, paths[len(found) : len(found) + FILES_PER_BATCH]))
            git = self._git(["hash-object", "--no-filters", "--stdin-paths", *["-w"] * keep], names)
            found += git.stdout.decode().split()
            if git.returncode:
                if any(fault in git.stderr for fault in _OUR_FAULTS):
                    raise self._failure(git.stderr)
                found.append(None)
        return found[: len(paths)]

    def _path(self, content: str) -> str:
        return os.path.join(self._folder, "objects", content[:2], content[2:])

    def _chunks(self, content: str) -> Generator[bytes, None, None]:
        git = self._reader = self._reader or self._start("cat-file", "--batch")
        assert git.stdin
        assert git.stdout
        is_whole = False
        try:
            git.stdin.write(f"{content}\n".encode())
            git.stdin.flush()
            header = git.stdout.readline().split()
            left = int(header[2]) if len(header) == 3 else -1
            while left > 0 and (chunk := git.stdout.read(min(left, _CHUNK))):
                left -= len(chunk)
                yield chunk
            is_whole = left == 0 and git.stdout.read(1) == b"\n"
        finally:
            if not is_whole:
                self.close()
        if not is_whole:
            raise InputError(f"the copy {content[:12]} in {self._folder} is missing or damaged")

    def _run(self, *arguments: str, given: bytes = b"") -> bytes:
        git = self._git(arguments, given)
        if git.returncode:
            raise self._failure(git.stderr)
        return git.stdout

    def _git(self, arguments: Sequence[str], given: bytes) -> "subprocess.CompletedProcess[bytes]":
        with self._start(*arguments) as git:
            try:
                output, errors = git.communicate(given)
            finally:
                git.kill()  # After Ctrl-C it must not write to a store that is no longer held.
        return subprocess.CompletedProcess(arguments, git.returncode, output, errors)

    def _failure(self, errors: bytes) -> InputError:
        said = one_line(errors.decode(errors="replace"))
        return InputError(f"cannot write to the checkpoint store in {self._folder}: {said}")

    def _start(self, *arguments: str) -> "subprocess.Popen[bytes]":
        # The user's settings, and variables such as GIT_DIR, are for the user's repositories.
        environment = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_DIR": self._folder,
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        try:
            return subprocess.Popen(
                ["git", *arguments], env=environment, cwd="/", umask=0o077, **pipes
            )
        except FileNotFoundError as error:
            raise InputError("checkpoints need git, and it is not on PATH") from error


def id_of(file: BufferedRandom) -> str:
    """What `identify` would say, for a file of our own."""
    import hashlib

    header = b"blob %d\0" % os.fstat(file.fileno()).st_size
    file.seek(0)
    digest = hashlib.file_digest(file, lambda: hashlib.sha1(header, usedforsecurity=False))
    return digest.hexdigest()


def _quoted(path: str) -> bytes:
    name = os.fsencode(path)
    for raw, escaped in ((b"\\", b"\\\\"), (b'"', b'\\"'), (b"\n", b"\\n"), (b"\r", b"\\r")):
        name = name.replace(raw, escaped)
    return b'"' + name + b'"\n'
