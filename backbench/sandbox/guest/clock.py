"""World time. A paced process works once per tick and says when it is done."""

from __future__ import annotations

import socket
import struct
import time
from contextlib import suppress

from . import procs
from .events import Events

ADDRESS = "\0cycle"
# These bound the wait for processes that spin or hang. Well-behaved ones never reach them.
SETTLE_SECONDS = 2.0
WORK_SECONDS = 5.0
STARVED_SECONDS = 15.0
MAX_SUBSCRIBERS = 16


class Clock:
    def __init__(self, events: Events) -> None:
        self._events = events
        self._subscribers: dict[socket.socket, int] = {}
        self._working: set[socket.socket] = set()
        self._spinning: set[int] = set()
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(ADDRESS)
        self._listener.listen()
        self._listener.setblocking(False)
        events.watch(self._listener.fileno(), self._accept)

    def tick(self) -> None:
        self.settle()
        # One at a time, oldest first, so that a run repeats exactly.
        for subscriber in sorted(self._subscribers, key=self._subscribers.__getitem__):
            if subscriber not in self._working:
                self._let_work(subscriber)
        self.settle()

    def settle(self, gap: float = 0) -> None:
        """Wait for processes that are still starting, reloading or exiting, until none has run
        for `gap` seconds."""
        quiet_looks, last_busy = 0, time.monotonic()

        def is_quiet() -> bool:
            nonlocal quiet_looks, last_busy
            busy = _busy()
            self._spinning &= busy
            # One look can miss a process that hands work to another.
            quiet_looks = 0 if busy - self._spinning else quiet_looks + 1
            last_busy = last_busy if quiet_looks else time.monotonic()
            return quiet_looks >= 3 and time.monotonic() - last_busy >= gap

        started, used = time.monotonic(), _processor_seconds()
        while not self._events.wait_until(is_quiet, SETTLE_SECONDS, every=0.001):
            # On a busy machine, a process that is slow to finish may have had no turn to run.
            had_its_turn = _processor_seconds() - used > 0.9 * SETTLE_SECONDS
            is_starved = _busy() - self._spinning and not had_its_turn
            if not is_starved or time.monotonic() - started > STARVED_SECONDS:
                self._spinning = _busy()
                return

    def _let_work(self, subscriber: socket.socket) -> None:
        pid = self._subscribers.get(subscriber)
        if any(status.pid == pid and status.state in "Tt" for status in procs.statuses()):
            return
        with suppress(OSError):
            subscriber.send(b".")
            self._working.add(subscriber)
            self._events.wait_until(lambda: subscriber not in self._working, WORK_SECONDS)

    def _accept(self) -> None:
        try:
            subscriber, _ = self._listener.accept()
        except OSError:
            return
        if len(self._subscribers) >= MAX_SUBSCRIBERS:
            subscriber.close()
            return
        subscriber.setblocking(False)
        credentials = subscriber.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        self._subscribers[subscriber] = struct.unpack("3i", credentials)[0]
        self._events.watch(subscriber.fileno(), lambda: self._hear(subscriber))

    def _hear(self, subscriber: socket.socket) -> None:
        self._working.discard(subscriber)
        with suppress(OSError):
            if subscriber.recv(4096):
                return
        self._events.forget(subscriber.fileno())
        del self._subscribers[subscriber]
        subscriber.close()


def _busy() -> set[int]:
    return {status.pid for status in procs.statuses() if procs.is_working(status)}


def _processor_seconds() -> float:
    return sum(status.processor_seconds for status in procs.statuses())
