"""A listening socket with no address, so that nothing on the host can connect to a trial's apps."""

import socket
from collections import deque
from typing import Any

from backbench.sandbox.guest.tunnel import MAX_STREAMS


class PrivateListener(socket.socket):
    """One end of a socket pair, which has a byte to read for each waiting connection."""

    def __init__(self) -> None:
        ours, self._bell = socket.socketpair()
        super().__init__(fileno=ours.detach())
        self._waiting: deque[socket.socket] = deque()

    def new_connection(self) -> int:
        """The descriptor of the client's end."""
        if len(self._waiting) >= MAX_STREAMS or self.fileno() < 0:
            raise ConnectionRefusedError
        client, server = socket.socketpair()
        with client:
            self._waiting.append(server)
            self._bell.send(b".")
            return client.detach()

    def listen(self, backlog: int = 0, /) -> None:
        """It always does."""

    def accept(self) -> tuple[socket.socket, Any]:
        if not self.recv(1):
            raise ConnectionAbortedError
        return self._waiting.popleft(), ""

    def close(self) -> None:
        super().close()
        self._bell.close()
        while self._waiting:
            self._waiting.pop().close()
