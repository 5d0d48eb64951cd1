"""Many byte streams over one, for a sandbox that cannot be passed descriptors. Both ends run this.

Each stream has a window, so one that nobody reads neither holds up the others nor fills memory.
"""

from __future__ import annotations

import fcntl
import os
import selectors
import socket
import stat
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

# The stream of requests and replies, which both ends have from the start.
CONTROL = 0
WINDOW_BYTES = 256 << 10
# Past this, new connections wait in their listener's queue.
MAX_STREAMS = 128

# Kind, stream, and a number: OPEN's label, or the bytes that DATA brings or TAKEN frees.
_HEADER = struct.Struct("!BII")
_OPEN, _DATA, _TAKEN, _NO_MORE, _UNWANTED = range(5)
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


def access_mode(descriptor: int) -> int:
    return fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE


class _Stream:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.reading = access_mode(descriptor) != os.O_WRONLY
        self.writing = access_mode(descriptor) != os.O_RDONLY
        self.room = WINDOW_BYTES
        self.unwritten = bytearray()
        self.has_all = False
        os.set_blocking(descriptor, False)

    def stop_writing(self) -> None:
        self.writing = False
        self.unwritten.clear()
        if stat.S_ISSOCK(os.fstat(self.descriptor).st_mode):
            with suppress(OSError), socket.socket(fileno=os.dup(self.descriptor)) as connection:
                connection.shutdown(socket.SHUT_WR)


class Tunnel:
    """Owns every descriptor that it is given, and closes them all when the link ends."""

    def __init__(
        self, link: tuple[int, int], control: int, on_open: Callable[[int], int], first_number: int
    ) -> None:
        """`link` is read and written. `on_open` gives a descriptor for a stream that the other
        end opens, from its label. One end numbers its streams from 1 and the other from 2."""
        self._link = link
        self._on_open = on_open
        self._next_number = first_number
        self._streams = {CONTROL: _Stream(control)}
        self._listeners: list[socket.socket] = []
        self._incoming, self._outgoing = bytearray(), bytearray()
        self._lock = threading.RLock()
        self._has_ended = False
        self._woken, self._waker = socket.socketpair()
        for descriptor in (*link, self._waker.fileno()):
            os.set_blocking(descriptor, False)
        threading.Thread(target=self._run, daemon=True).start()

    def open(self, descriptor: int, label: int) -> None:
        """The other end hears of it before anything that is sent afterwards."""
        with self._lock:
            if self._has_ended:
                os.close(descriptor)
                raise ConnectionError("the connection closed")
            self._streams[self._next_number] = _Stream(descriptor)
            self._send(_OPEN, self._next_number, label)
            self._next_number += 2
            self._wake()

    def forward(self, listener: socket.socket) -> None:
        """Open a stream for each connection, with the listener's port as its label."""
        listener.setblocking(False)
        with self._lock:
            self._listeners.append(listener)
            self._wake()

    def _wake(self) -> None:
        with suppress(BlockingIOError):
            self._waker.send(b".")

    def _run(self) -> None:
        try:
            with suppress(EOFError, OSError):
                while True:
                    self._turn()
        finally:
            with self._lock:
                self._has_ended = True
                for descriptor in (*self._link, *(s.descriptor for s in self._streams.values())):
                    os.close(descriptor)
                for each in (*self._listeners, self._woken, self._waker):
                    each.close()

    def _turn(self) -> None:
        with _Selector() as selector:
            with self._lock:
                self._register(selector)
            ready = selector.select()
        with self._lock:
            for key, _ in ready:
                with suppress(BlockingIOError):
                    key.data()
            for number, stream in list(self._streams.items()):
                if stream.writing and stream.has_all and not stream.unwritten:
                    stream.stop_writing()
                if not stream.reading and not stream.writing:
                    os.close(self._streams.pop(number).descriptor)

    def _register(self, selector: selectors.BaseSelector) -> None:
        selector.register(self._woken, selectors.EVENT_READ, partial(self._woken.recv, 4096))
        selector.register(self._link[0], selectors.EVENT_READ, self._read_link)
        if self._outgoing:
            selector.register(self._link[1], selectors.EVENT_WRITE, self._write_link)
        if len(self._streams) < MAX_STREAMS:
            for listener in self._listeners:
                selector.register(listener, selectors.EVENT_READ, partial(self._accept, listener))
        for number, stream in self._streams.items():
            events = selectors.EVENT_READ if stream.reading and stream.room else 0
            events |= selectors.EVENT_WRITE if stream.unwritten else 0
            if events:
                selector.register(stream.descriptor, events, partial(self._move, number, stream))

    def _accept(self, listener: socket.socket) -> None:
        with suppress(OSError):
            connection, _ = listener.accept()
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.open(connection.detach(), listener.getsockname()[1])

    def _move(self, number: int, stream: _Stream) -> None:
        if stream.unwritten:
            self._write_stream(number, stream)
        if stream.reading and stream.room:
            self._read_stream(number, stream)

    def _write_stream(self, number: int, stream: _Stream) -> None:
        try:
            count = os.write(stream.descriptor, stream.unwritten)
        except BlockingIOError:
            return
        except OSError:
            stream.stop_writing()
            self._send(_UNWANTED, number)
        else:
            del stream.unwritten[:count]
            self._send(_TAKEN, number, count)

    def _read_stream(self, number: int, stream: _Stream) -> None:
        try:
            data = os.read(stream.descriptor, stream.room)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        stream.room -= len(data)
        stream.reading = bool(data)
        self._send(_DATA if data else _NO_MORE, number, len(data), data)

    def _send(self, kind: int, number: int, value: int = 0, data: bytes = b"") -> None:
        self._outgoing += _HEADER.pack(kind, number, value) + data

    def _write_link(self) -> None:
        del self._outgoing[: os.write(self._link[1], self._outgoing)]

    def _read_link(self) -> None:
        data = os.read(self._link[0], WINDOW_BYTES)
        if not data:
            raise EOFError
        self._incoming += data
        while len(self._incoming) >= _HEADER.size:
            kind, number, value = _HEADER.unpack_from(self._incoming)
            if kind > _UNWANTED or value > WINDOW_BYTES:
                raise ConnectionError("this is not a tunnel's frame")
            end = _HEADER.size + (value if kind == _DATA else 0)
            if len(self._incoming) < end:
                return
            self._hear(kind, number, value, self._incoming[_HEADER.size : end])
            del self._incoming[:end]

    def _hear(self, kind: int, number: int, value: int, data: bytearray) -> None:
        stream = self._streams.get(number)
        if stream is None:
            # Anything else was on its way when the stream closed.
            if kind == _OPEN:
                self._admit(number, value)
        elif kind == _DATA and stream.writing:
            stream.unwritten += data
            if len(stream.unwritten) > WINDOW_BYTES:
                raise ConnectionError("the other end ignores the window")
        elif kind == _TAKEN:
            stream.room = min(stream.room + value, WINDOW_BYTES)
        elif kind == _NO_MORE:
            stream.has_all = True
        elif kind == _UNWANTED:
            stream.reading = False

    def _admit(self, number: int, label: int) -> None:
        try:
            self._streams[number] = _Stream(self._on_open(label))
        except OSError:
            self._send(_NO_MORE, number)
            self._send(_UNWANTED, number)
