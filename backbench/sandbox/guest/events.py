"""The one place where the first process waits. Its standing duties go on meanwhile."""

from __future__ import annotations

import os
import select
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress

from . import watchdog


class Events:
    def __init__(self, host: socket.socket, dog: watchdog.Watchdog) -> None:
        # The commands being waited for, with their exit codes once they have them.
        self.exit_codes: dict[int, int | None] = {}
        self._host = host.fileno()
        self._watchdog = dog
        self._readers: dict[int, Callable[[], object]] = {}
        self._poll = select.poll()
        self._poll.register(self._host, select.POLLIN)
        self._wake_on_child_exit()

    def watch(self, descriptor: int, on_readable: Callable[[], object]) -> None:
        self._readers[descriptor] = on_readable
        self._poll.register(descriptor, select.POLLIN)

    def forget(self, descriptor: int) -> None:
        del self._readers[descriptor]
        self._poll.unregister(descriptor)

    def wait_for_request(self) -> None:
        while not self._turn(watchdog.INTERVAL):
            pass

    def wait_until(self, done: Callable[[], bool], seconds: float, every: float = 0.05) -> bool:
        deadline = time.monotonic() + seconds
        while not done():
            left = deadline - time.monotonic()
            if left <= 0:
                return False
            # The host sends nothing while it awaits a reply, so this is its end closing.
            if self._turn(min(left, every)):
                raise EOFError
        return True

    def _turn(self, seconds: float) -> bool:
        ready = [descriptor for descriptor, _ in self._poll.poll(seconds * 1000)]
        for descriptor in ready:
            if descriptor in self._readers:
                self._readers[descriptor]()
        self._reap()
        self._watchdog.patrol()
        return self._host in ready

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                if child[0] in self.exit_codes:
                    code = os.waitstatus_to_exitcode(child[1])
                    self.exit_codes[child[0]] = code if code >= 0 else 128 - code

    def _wake_on_child_exit(self) -> None:
        reader, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        self.watch(reader, lambda: os.read(reader, 4096))
