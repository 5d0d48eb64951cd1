"""Running one shell command, with limits on its time and output."""

from __future__ import annotations

import fcntl
import os
import resource
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from .events import Events

TIMED_OUT = 124
# A pipe holds at most this much, so one such read empties it.
_PIPE_BYTES = 1 << 20


class Output:
    """Keeps the start and the end of a pipe's output."""

    def __init__(self, events: Events, pipe: int, limit: int) -> None:
        self._events = events
        self._pipe: int | None = pipe
        self._half = limit // 2
        self._head = self._tail = b""
        self._total = 0
        os.set_blocking(pipe, False)
        # Reading goes on after the command, or a background job would die of SIGPIPE.
        events.watch(pipe, self._read)

    def text(self) -> str:
        self._read()
        left_out = self._total - len(self._head) - len(self._tail)
        gap = f"\n[{left_out} bytes left out]\n".encode() if left_out else b""
        return (self._head + gap + self._tail).decode(errors="replace")

    def _read(self) -> None:
        if self._pipe is None:
            return
        try:
            chunk = os.read(self._pipe, _PIPE_BYTES)
        except BlockingIOError:
            return
        if not chunk:
            self._events.forget(self._pipe)
            os.close(self._pipe)
            self._pipe = None
        self._total += len(chunk)
        room = self._half - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-self._half :]


def run(
    events: Events,
    fork: Callable[[], int],
    command: str,
    timeout: float,
    output_bytes: int,
    limits: dict[str, int],
    lent: list[int],
) -> tuple[str, int]:
    try:
        reader, writer = os.pipe()
    except OSError as error:
        return f"cannot start a shell: {error.strerror}\n", 126
    output = Output(events, reader, output_bytes)
    try:
        pid = fork()
        if pid == 0:
            _become_shell(command, writer, limits, lent)
    except OSError as error:
        return f"cannot start a shell: {error.strerror}\n", 126
    finally:
        os.close(writer)
    events.exit_codes[pid] = None
    events.wait_until(lambda: events.exit_codes[pid] is not None, timeout)
    code = events.exit_codes.pop(pid)
    if code is not None:
        return output.text(), code
    for kill in (os.kill, os.killpg):  # A very young shell has no group of its own yet.
        with suppress(ProcessLookupError):
            kill(pid, signal.SIGKILL)
    return f"{output.text()}\n[stopped after {timeout:g} seconds]\n", TIMED_OUT


def _become_shell(command: str, output: int, limits: dict[str, int], lent: list[int]) -> NoReturn:
    try:
        os.setsid()
        os.dup2(output, 1)
        os.dup2(output, 2)
        # Moved out of the way first, or one could be overwritten by another.
        moved = [fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 100) for descriptor in lent]
        for descriptor in lent:
            os.close(descriptor)
        for target, descriptor in enumerate(moved, 3):
            os.dup2(descriptor, target)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these two.
            signal.signal(number, signal.SIG_DFL)
        lower_limit(resource.RLIMIT_DATA, limits["memory_bytes"])
        lower_limit(resource.RLIMIT_NOFILE, 1024)
        with suppress(OSError):
            os.chdir(os.environ["HOME"])
        # Passed as an argument, the text would make `pkill -f NAME` match its own shell.
        os.execve(
            "/bin/bash",
            ["bash", "-c", 'eval "unset -v _INPUT; $_INPUT"'],
            {**os.environ, "_INPUT": command},
        )
    except (OSError, ValueError) as error:
        os.write(2, f"cannot start a shell: {error}\n".encode())
    finally:
        os._exit(126)


def lower_limit(kind: int, value: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    if ceiling != resource.RLIM_INFINITY:
        value = min(value, ceiling)
    resource.setrlimit(kind, (value, value))
