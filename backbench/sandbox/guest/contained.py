"""The first process of a container, whose only link to the host is standard input and output."""

from __future__ import annotations

import ctypes
import os
import socket
import struct
import sys
from contextlib import suppress
from typing import Any

from . import channel, headroom
from .daemon import Daemon, protect_self
from .tunnel import Tunnel

PR_SET_SECCOMP, SECCOMP_MODE_FILTER = 22, 2
FILTER_STEP_BYTES = 8
# A host that dies while the container starts may never be seen to hang up.
GREETING_SECONDS = 120


class TunnelledDaemon(Daemon):
    def __init__(self, tunnel: Tunnel, offered: list[int], **common: Any) -> None:
        super().__init__(**common)
        self._tunnel = tunnel
        self._offered = offered

    def do_run(self, command: str, timeout: float, output_bytes: int) -> dict[str, object]:
        self._lent += self._offered
        self._offered.clear()
        return super().do_run(command, timeout, output_bytes)

    def do_listen(self, port: int) -> None:
        self._tunnel.forward(socket.create_server(("127.0.0.1", port)))


def main() -> None:
    if os.getpid() != 1:
        sys.exit("the engine put a process of its own first")
    protect_self()
    offered: list[int] = []

    def stand_in(access_mode: int) -> int:
        """For a descriptor on the host. The next command gets one end, and the tunnel the other."""
        if access_mode == os.O_RDWR:
            theirs, ours = (end.detach() for end in socket.socketpair())
        else:
            theirs, ours = os.pipe() if access_mode == os.O_RDONLY else reversed(os.pipe())
        offered.append(theirs)
        return ours

    host, control = socket.socketpair()
    tunnel = Tunnel(_take_standard_streams(), control.detach(), stand_in, first_number=2)
    with suppress(EOFError, ConnectionError):
        host.settimeout(GREETING_SECONDS)
        settings, _ = channel.receive(host)
        host.settimeout(None)
        _install_filter(bytes.fromhex(settings.pop("seccomp")))
        fork = headroom.by_cgroup(settings["limits"]["processes"])
        TunnelledDaemon(tunnel, offered, host=host, fork=fork, **settings).serve()


def _take_standard_streams() -> tuple[int, int]:
    """Moves them to where no command inherits them."""
    link = os.dup(0), os.dup(1)
    with open(os.devnull, "r+b") as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(nothing.fileno(), 1)
    return link


def _install_filter(program: bytes) -> None:
    """For this thread, which starts every command."""
    steps = ctypes.create_string_buffer(program)
    described = struct.pack("HP", len(program) // FILTER_STEP_BYTES, ctypes.addressof(steps))
    if ctypes.CDLL(None, use_errno=True).prctl(
        PR_SET_SECCOMP, SECCOMP_MODE_FILTER, described, 0, 0
    ):
        sys.exit(f"cannot install the system-call filter: {os.strerror(ctypes.get_errno())}")
