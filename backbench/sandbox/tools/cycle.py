"""Pacing for services: `for _ in cycles(): ...` runs its body once per system cycle."""

from __future__ import annotations

import socket
from collections.abc import Iterator


def cycles() -> Iterator[None]:
    with socket.socket(socket.AF_UNIX) as clock:
        clock.connect("\0cycle")
        while clock.recv(1):
            yield
            clock.send(b".")
