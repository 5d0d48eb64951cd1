"""The host's side of the requests that a sandbox's first process answers."""

import base64
import socket
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from backbench.sandbox.guest import channel
from backbench.sandbox.protocol import Completed, Entry, Limits, Process, SandboxError
from reward_model.support.errors import one_line

ANSWER_SECONDS = 120.0


class GuestClient(ABC):
    def __init__(self, connection: socket.socket, limits: Limits) -> None:
        self._channel = connection
        self._limits = limits

    def run(
        self,
        command: str,
        timeout: float,
        output_bytes: int | None = None,
        descriptors: Sequence[int] = (),
    ) -> Completed:
        request = {
            "call": "run",
            "command": command,
            "timeout": timeout,
            "output_bytes": output_bytes or self._limits.output_bytes,
        }
        return Completed(**self._exchange(request, timeout, descriptors)[0])

    def take_notices(self) -> list[str]:
        return list(self._call("take_notices"))

    def read(self, path: str) -> bytes | None:
        content = self._call("read", path=path)
        return None if content is None else base64.b64decode(content)

    def write(
        self, path: str, content: bytes, mode: int = 0o644, modified: float | None = None
    ) -> None:
        encoded = base64.b64encode(content).decode()
        self._call("write", path=path, content=encoded, mode=mode, modified=modified)

    def scan(self, roots: Sequence[str]) -> dict[str, Entry]:
        return {path: Entry(**entry) for path, entry in self._call("scan", roots=roots).items()}

    def processes(self) -> list[Process]:
        return [Process(**process) for process in self._call("processes")]

    def tick(self) -> None:
        self._call("tick")

    def settle(self) -> None:
        self._call("settle")

    def close(self) -> None:
        self._shut_down()

    def _call(self, call: str, **arguments: object) -> Any:
        return self._exchange({"call": call, **arguments})[0]

    def _exchange(
        self, request: object, extra_seconds: float = 0, lent: Sequence[int] = ()
    ) -> tuple[Any, list[int]]:
        try:
            self._channel.settimeout(ANSWER_SECONDS + extra_seconds)
            self._send(request, lent)
            reply, descriptors = channel.receive(self._channel)
        except (OSError, EOFError) as error:
            raise SandboxError(one_line(self._shut_down()[-300:] or error)) from error
        if "error" in reply:
            raise SandboxError(reply["error"])
        return reply["result"], descriptors

    def _send(self, request: object, lent: Sequence[int]) -> None:
        channel.send(self._channel, request, lent)

    @abstractmethod
    def _shut_down(self) -> str:
        """Ends the sandbox, if it has not ended. Returns what it wrote to standard error."""
