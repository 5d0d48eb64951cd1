"""Keeping what agents and libraries print out of the command's own output."""

import os
import sys
import threading
from typing import Any, TextIO


def reserve_standard_output() -> None:
    """Leave it to this thread. Other threads, child processes and C code get standard error.

    It is never given back, since an agent that ran out of time may print at any moment.
    """
    if isinstance(sys.stdout, _ByThread):
        return
    sys.stdout.flush()
    reserved = os.fdopen(
        os.dup(1), "w", buffering=1, encoding=sys.stdout.encoding, errors=sys.stdout.errors
    )
    os.dup2(2, 1)
    sys.stdout = _ByThread(reserved)


class _ByThread:
    def __init__(self, reserved: TextIO) -> None:
        self._reserved = reserved
        self._owner = threading.current_thread()

    def __getattr__(self, name: str) -> Any:
        # The main thread counts as dead while exit handlers run.
        is_ours = threading.current_thread() is self._owner and self._owner.is_alive()
        return getattr(self._reserved if is_ours else sys.stderr, name)
