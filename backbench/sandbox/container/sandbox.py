"""One container, from its creation to its end."""

import os
import socket
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict

from backbench.sandbox import seccomp
from backbench.sandbox.client import GuestClient
from backbench.sandbox.container.attachment import Attachment
from backbench.sandbox.container.engine import Engine, refusing
from backbench.sandbox.container.image import system_image, with_our_files
from backbench.sandbox.container.listener import PrivateListener
from backbench.sandbox.container.settings import container_settings, mounted_folders
from backbench.sandbox.guest.tunnel import Tunnel, access_mode
from backbench.sandbox.protocol import Machine, SandboxError, SandboxUnavailable

EXIT_SECONDS = 5


class ContainerSandbox(GuestClient):
    def __init__(self, machine: Machine) -> None:
        self._listeners: dict[int, PrivateListener] = {}
        with ExitStack() as undo, refusing("the container cannot start"):
            self._engine = engine = Engine()
            undo.callback(engine.close)
            image = system_image(engine)
            call_filter = seccomp.build_container_filter(image.architecture)
            settings = container_settings(engine, with_our_files(engine, image), machine)
            self._container = engine.create(settings)
            undo.callback(engine.remove, self._container)
            # Before the start, so that it never runs without a tie to this process.
            self._attachment = Attachment(engine, self._container)
            undo.callback(self._attachment.close)
            ours, control = socket.socketpair()
            undo.callback(ours.close)
            link = self._attachment.link
            self._tunnel = Tunnel(link, control.detach(), self._connect, first_number=1)
            engine.api.start(self._container)
            undo.pop_all()
        super().__init__(ours, machine.limits)
        greeting = {
            "limits": asdict(machine.limits),
            "folders": list(mounted_folders(machine)),
            "seccomp": call_filter.hex(),
        }
        try:
            self._exchange(greeting)
        except SandboxError as error:
            raise SandboxUnavailable(f"the image {image.name} cannot start ({error})") from error

    def listen(self, port: int) -> socket.socket:
        self._call("listen", port=port)
        listener = self._listeners[port] = PrivateListener()
        return listener

    def _connect(self, port: int) -> int:
        if port not in self._listeners:
            raise ConnectionRefusedError
        return self._listeners[port].new_connection()

    def _send(self, request: object, lent: Sequence[int]) -> None:
        for descriptor in lent:
            self._tunnel.open(os.dup(descriptor), access_mode(descriptor))
        super()._send(request, ())

    def _shut_down(self) -> str:
        if self._channel.fileno() < 0:
            return ""
        self._channel.close()
        if not self._attachment.has_ended(EXIT_SECONDS):
            self._engine.remove(self._container)
        self._attachment.close()
        self._engine.close()
        return self._attachment.errors.decode(errors="replace")
