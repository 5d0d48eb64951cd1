"""What checks and apps may ask of a sandbox. Every path and pid is the sandbox's own."""

import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from pydantic import BaseModel

from reward_model.support.errors import InputError

MEGABYTE = 1 << 20
HOME = "/home/user"
DESKTOP_FOLDER = "/run/desktop"
# Besides /tmp, /dev/shm and the desktop's folder, these are all that can be written.
DATA_FOLDERS = (HOME, "/srv", "/var", "/opt")


class SandboxUnavailable(InputError):
    """No sandbox can start on this machine."""


class Mendable(SandboxUnavailable):
    """The cause is known, and so is the command that mends it."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause}; {fix}")
        self.cause, self.fix = cause, fix


class SandboxError(RuntimeError):
    """A running sandbox stopped answering."""


@dataclass(frozen=True)
class Limits:
    output_bytes: int = 16_000
    folder_bytes: int = 64 * MEGABYTE
    files: int = 100_000
    memory_bytes: int = 2048 * MEGABYTE
    # Threads count too, and Chromium has hundreds.
    processes: int = 1024


@dataclass(frozen=True)
class Machine:
    """What a sandbox is built with."""

    # Names that resolve to the sandbox's own loopback address.
    hosts: Sequence[str] = ()
    # Folders that get a file system of their own, with its size in bytes.
    volumes: Mapping[str, int] = field(default_factory=dict)
    limits: Limits = Limits()


class Completed(BaseModel):
    output: str
    exit_code: int


class Process(BaseModel):
    pid: int
    command: str


class Entry(BaseModel):
    kind: Literal["file", "folder", "link", "other"]
    mode: int
    size: int
    # A file's hash or a link's target; None for other kinds and for unreadable files.
    content: str | None


class Sandbox(Protocol):
    def run(
        self,
        command: str,
        timeout: float,
        output_bytes: int | None = None,
        descriptors: Sequence[int] = (),
    ) -> Completed:
        """Run a bash command in a new shell. What it starts in the background lives on.

        The command gets `descriptors` as its numbers 3, 4 and so on.
        """

    def take_notices(self) -> list[str]:
        """Why processes were killed to keep the limits, since this was last asked."""

    def read(self, path: str) -> bytes | None:
        """A regular file's content, or None if there is no such readable file."""

    def write(
        self, path: str, content: bytes, mode: int = 0o644, modified: float | None = None
    ) -> None:
        """Write a file, making its folders. `modified` is in seconds since 1970."""

    def scan(self, roots: Sequence[str]) -> dict[str, Entry]:
        """Everything below `roots`, without following links."""

    def processes(self) -> list[Process]: ...

    def tick(self) -> None:
        """Let each paced process do one unit of work, and wait until all is quiet."""

    def settle(self) -> None:
        """Wait until programs have finished drawing, with no tick."""

    def listen(self, port: int) -> socket.socket:
        """A socket on which the caller accepts connections made to `port` inside."""

    def close(self) -> None: ...
