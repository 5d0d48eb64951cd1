"""The limits that the kernel cannot enforce without cgroups: total memory and number of files."""

from __future__ import annotations

import os
import signal
import time
from contextlib import suppress

from . import procs

INTERVAL = 0.05


class Watchdog:
    def __init__(self, memory_bytes: int, files: int, folders: list[str]) -> None:
        self.notices: list[str] = []
        self._memory_bytes = memory_bytes
        self._files = files
        # Held open, since a command can make a folder unreachable by its path.
        self._folders = [os.open(folder, os.O_RDONLY) for folder in folders]
        self._files_seen = 0
        self._next_look = 0.0

    def patrol(self) -> None:
        if time.monotonic() >= self._next_look:
            self._limit_memory()
            self._limit_files()
            self._next_look = time.monotonic() + INTERVAL

    def _limit_memory(self) -> None:
        statuses = procs.statuses()
        if sum(status.resident_bytes for status in statuses) <= self._memory_bytes:
            return
        sizes = sorted((procs.proportional_bytes(status), status.pid) for status in statuses)
        while sum(size for size, _ in sizes) > self._memory_bytes:
            self._kill(sizes.pop()[1], "out of memory: the largest process was killed")

    def _limit_files(self) -> None:
        """A tmpfs size does not count empty files, and nothing says who is making them."""
        usage = [os.fstatvfs(folder) for folder in self._folders]
        count = sum(volume.f_files - volume.f_ffree for volume in usage)
        if count > max(self._files, self._files_seen):
            self._kill(-1, "too many files: all processes were killed")
        self._files_seen = count

    def _kill(self, pid: int, notice: str) -> None:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
        if notice not in self.notices:
            self.notices.append(notice)
