"""A limit on a request's size, which the MCP library has over HTTP and not on standard input."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

MAX_REQUEST_BYTES = 4_000_000
# Clients write a request's id either before its parameters or last of all.
_ID = rb'"id"\s*:\s*(\d{1,18}|"[\w-]{1,100}")'
_EDGE = 300


@contextmanager
def bounded_stdin() -> Iterator[None]:
    given = sys.stdin
    sys.stdin = io.TextIOWrapper(io.BufferedReader(_Requests(given.buffer)))
    try:
        yield
    finally:
        sys.stdin = given


class _Requests(io.RawIOBase):
    """One to a line. In place of one that is too large comes an invalid one with its id."""

    def __init__(self, source: BinaryIO) -> None:
        self._source = source
        self._line = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._line.readinto(buffer):
            return count
        self._line = io.BytesIO(self._next_line())
        return self._line.readinto(buffer)

    def _next_line(self) -> bytes:
        line = self._source.readline(MAX_REQUEST_BYTES + 1)
        if len(line) <= MAX_REQUEST_BYTES:
            return line
        print(f"refused a request of more than {MAX_REQUEST_BYTES:,} bytes", file=sys.stderr)
        start, end = line[:_EDGE].partition(b'"params"')[0], line[-_EDGE:]
        while not end.endswith(b"\n") and (more := self._source.readline(MAX_REQUEST_BYTES)):
            end = (end + more)[-_EDGE:]
        found = re.search(_ID, start) or re.search(_ID + rb"\s*}\s*$", end)
        return b'{"jsonrpc": "2.0", "id": %b, "method": null}\n' % (found[1] if found else b"null")
