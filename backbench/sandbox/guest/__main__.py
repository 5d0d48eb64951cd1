"""The first process under bubblewrap, which inherits a socket to the host."""

from __future__ import annotations

import socket
import sys
from contextlib import suppress

from . import channel, headroom
from .daemon import Daemon, protect_self


def main() -> None:
    protect_self()
    host = socket.socket(fileno=int(sys.argv[1]))
    host.set_inheritable(False)
    with suppress(EOFError, ConnectionError):
        settings, _ = channel.receive(host)
        Daemon(host, headroom.by_user(settings["limits"]["processes"]), **settings).serve()


if __name__ == "__main__":
    main()
