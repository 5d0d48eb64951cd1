"""The sandbox's processes, as /proc shows them."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import NamedTuple

_PAGE = os.sysconf("SC_PAGE_SIZE")
_TICKS = os.sysconf("SC_CLK_TCK")


class Status(NamedTuple):
    pid: int
    state: str
    resident_bytes: int
    threads: int
    # Its own, and its ended children's.
    processor_seconds: float


def statuses() -> list[Status]:
    """Every live process but this one."""
    found = []
    for name in os.listdir("/proc"):
        if name.isdigit() and name != "1":
            with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
                # The command's name comes first, and may itself hold brackets and spaces.
                fields = file.read().rpartition(b")")[2].split()
                # A process whose first thread has ended shows as a zombie while others run.
                if fields[0] != b"Z" or int(fields[17]) > 1:
                    resident, threads = int(fields[21]) * _PAGE, int(fields[17])
                    used = sum(map(int, fields[11:15])) / _TICKS
                    found.append(Status(int(name), fields[0].decode(), resident, threads, used))
    return found


def is_working(status: Status) -> bool:
    """Whether any of its threads is running, waiting to run, or waiting for the disk."""
    if status.state in "RD" or status.threads == 1:
        return status.state in "RD"
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{status.pid}/task"):
            with suppress(OSError), open(f"/proc/{status.pid}/task/{thread}/stat", "rb", 0) as file:
                if file.read(512).rpartition(b")")[2][1:2] in (b"R", b"D"):
                    return True
    return False


def command_line(pid: int) -> str:
    with suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as file:
        return file.read(4096).replace(b"\0", b" ").decode(errors="replace").strip()
    return ""


def proportional_bytes(status: Status) -> int:
    """Memory with shared pages divided among their users. Slower to get than the resident size."""
    with suppress(OSError), open(f"/proc/{status.pid}/smaps_rollup") as file:
        for line in file:
            if line.startswith("Pss:"):
                return int(line.split()[1]) * 1024
    return status.resident_bytes
