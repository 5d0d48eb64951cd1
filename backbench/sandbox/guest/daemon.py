"""Answers the host's requests until it hangs up. When pid 1 exits, the kernel ends the rest."""

from __future__ import annotations

import base64
import ctypes
import os
import resource
import signal
import socket
import sys
from collections.abc import Callable
from typing import Any

from . import channel, files, procs, shell
from .clock import Clock
from .events import Events
from .watchdog import Watchdog

PR_SET_DUMPABLE = 4
# A program that is still drawing rests between frames, but for no longer than this.
DRAWING_GAP_SECONDS = 0.05


class Daemon:
    def __init__(
        self,
        host: socket.socket,
        fork: Callable[[], int],
        limits: dict[str, int],
        folders: list[str],
    ) -> None:
        self._host = host
        self._fork = fork
        self._limits = limits
        self._lent: list[int] = []
        self._watchdog = Watchdog(limits["memory_bytes"], limits["files"], folders)
        self._events = Events(host, self._watchdog)
        self._clock = Clock(self._events)
        shell.lower_limit(resource.RLIMIT_CORE, 0)

    def serve(self) -> None:
        channel.send(self._host, {"result": None})
        while True:
            self._events.wait_for_request()
            request, self._lent = channel.receive(self._host)
            try:
                result = getattr(self, f"do_{request.pop('call')}")(**request)
            except OSError as error:
                channel.send(self._host, {"error": str(error)})
                continue
            finally:
                for descriptor in self._lent:
                    os.close(descriptor)
            if isinstance(result, socket.socket):
                with result:
                    channel.send(self._host, {"result": None}, [result.fileno()])
            else:
                channel.send(self._host, {"result": result})

    def do_run(self, command: str, timeout: float, output_bytes: int) -> dict[str, object]:
        output, code = shell.run(
            self._events, self._fork, command, timeout, output_bytes, self._limits, self._lent
        )
        return {"output": output, "exit_code": code}

    def do_take_notices(self) -> list[str]:
        notices, self._watchdog.notices = self._watchdog.notices, []
        return notices

    def do_read(self, path: str) -> str | None:
        content = files.read(path)
        return None if content is None else base64.b64encode(content).decode()

    def do_write(self, path: str, content: str, mode: int, modified: float | None) -> None:
        files.write(path, base64.b64decode(content), mode, modified)

    def do_scan(self, roots: list[str]) -> Any:
        return files.scan(roots)

    def do_processes(self) -> list[dict[str, object]]:
        return [{"pid": s.pid, "command": procs.command_line(s.pid)} for s in procs.statuses()]

    def do_tick(self) -> None:
        self._clock.tick()

    def do_settle(self) -> None:
        self._clock.settle(DRAWING_GAP_SECONDS)

    def do_socket(self) -> socket.socket:
        return socket.socket()


def protect_self() -> None:
    # Commands run as the same user. These two lines keep them from tracing this process,
    # reading its descriptors or signalling it: pid 1 gets only the signals it handles.
    if ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0:
        sys.exit("cannot protect the first process")
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.umask(0o022)
