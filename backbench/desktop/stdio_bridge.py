"""A program that joins its standard input and output to a Unix socket, until that closes."""

import os
import socket
import sys
import threading
from contextlib import suppress

_CHUNK_BYTES = 1 << 16


def _send_input(connection: socket.socket) -> None:
    with suppress(OSError):
        while chunk := os.read(0, _CHUNK_BYTES):
            connection.sendall(chunk)
        connection.shutdown(socket.SHUT_WR)


def main(address: str) -> None:
    with socket.socket(socket.AF_UNIX) as connection, suppress(ConnectionError):
        connection.connect(address)
        threading.Thread(target=_send_input, args=(connection,), daemon=True).start()
        while chunk := connection.recv(_CHUNK_BYTES):
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(sys.argv[1])
