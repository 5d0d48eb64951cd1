"""A container's standard streams, as two plain pipes."""

import os
import socket
import struct
import threading
from contextlib import suppress
from typing import Any

from backbench.sandbox.container.engine import Engine

# The engine marks each piece of output with its stream and its length.
_HEADER = struct.Struct("!B3xI")
_STANDARD_OUTPUT = 1
_CHUNK_BYTES = 1 << 16
_KEPT_ERROR_BYTES = 4000


class Attachment:
    def __init__(self, engine: Engine, container: str) -> None:
        streams = dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1)
        # Podman watches for its detach keys even with no terminal, and these streams are binary.
        self._response: Any = engine.api.attach_socket(container, {**streams, "detachKeys": ""})
        # The SDK gives a socket or a file on one, depending on how the engine is reached.
        self._socket = getattr(self._response, "_sock", self._response)
        self._socket.settimeout(None)
        self.errors = b""
        (output, output_feed), (input_drain, input_) = os.pipe(), os.pipe()
        # To read and to write. Whoever takes them closes them.
        self.link = (output, input_)
        self._receiver = threading.Thread(target=self._receive, args=(output_feed,), daemon=True)
        self._sender = threading.Thread(target=self._send, args=(input_drain,), daemon=True)
        self._receiver.start()
        self._sender.start()

    def has_ended(self, within_seconds: float) -> bool:
        self._receiver.join(within_seconds)
        return not self._receiver.is_alive()

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._receiver.join()
        self._sender.join()
        self._response.close()
        self._socket.close()

    def _send(self, pipe: int) -> None:
        with suppress(OSError), open(pipe, "rb", buffering=0) as source:
            while chunk := source.read(_CHUNK_BYTES):
                self._socket.sendall(chunk)

    def _receive(self, pipe: int) -> None:
        with suppress(OSError, EOFError), open(pipe, "wb") as output:
            while True:
                stream, length = _HEADER.unpack(self._read(_HEADER.size))
                if stream == _STANDARD_OUTPUT:
                    output.write(self._read(length))
                    output.flush()
                else:
                    self.errors = (self.errors + self._read(length))[-_KEPT_ERROR_BYTES:]

    def _read(self, length: int) -> bytes:
        data = b""
        while len(data) < length:
            if not (chunk := self._socket.recv(min(length - len(data), _CHUNK_BYTES))):
                raise EOFError
            data += chunk
        return data
