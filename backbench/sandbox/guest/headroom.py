"""Limits on processes that leave room for a new shell when commands have used up theirs."""

from __future__ import annotations

import os
import resource
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from .shell import lower_limit

SPARE_PROCESSES = 16
# Version 2 of cgroups, and version 1.
_CGROUP_LIMITS = ("/sys/fs/cgroup/pids.max", "/sys/fs/cgroup/pids/pids.max")


def by_user(processes: int) -> Callable[[], int]:
    """A `fork` for shells, under the kernel's limit for one user."""
    lower_limit(resource.RLIMIT_NPROC, processes + SPARE_PROCESSES)

    def fork() -> int:
        pid = os.fork()
        if pid == 0:
            lower_limit(resource.RLIMIT_NPROC, processes)
        return pid

    return fork


def by_cgroup(processes: int) -> Callable[[], int]:
    """A `fork` for shells in a container, whose user also has processes elsewhere."""
    for path in _CGROUP_LIMITS:
        with suppress(OSError), open(path) as file:
            if file.read().strip() == str(cgroup_limit(processes)):
                return _Reserve().fork
    # An engine that cannot use cgroups drops the limit with only a warning.
    return by_user(processes)


def cgroup_limit(processes: int) -> int:
    return processes + SPARE_PROCESSES + 1  # The tunnel has a thread.


class _Reserve:
    """A cgroup has one limit for all, so idle threads keep the spare places."""

    def __init__(self) -> None:
        self._places: list[threading.Event] = []

    def fork(self) -> int:
        with suppress(RuntimeError):
            while len(self._places) < SPARE_PROCESSES:
                given_up = threading.Event()
                threading.Thread(target=given_up.wait, daemon=True).start()
                self._places.append(given_up)
        while self._places:
            with suppress(BlockingIOError):
                return os.fork()
            self._places.pop().set()
            time.sleep(0.01)
        return os.fork()
