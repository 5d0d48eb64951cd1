"""The sandbox, on bubblewrap. If it cannot start, nothing runs: there is no fallback."""

import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

from backbench.sandbox import layout, seccomp
from backbench.sandbox.client import GuestClient
from backbench.sandbox.protocol import Machine, SandboxError, SandboxUnavailable

NOBODY = 65534

_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
    *("--die-with-parent", "--new-session", "--as-pid-1", "--clearenv"),
    *("--uid", "1000", "--gid", "1000", "--hostname", "workstation", "--chdir", "/"),
)


class BubblewrapSandbox(GuestClient):
    def __init__(self, machine: Machine) -> None:
        if sys.platform != "linux":
            raise SandboxUnavailable(f"the sandbox needs Linux, and this is {sys.platform}")
        bwrap = shutil.which("bwrap")
        if bwrap is None:
            raise SandboxUnavailable("bubblewrap is not installed; run `backbench doctor`")
        # --die-with-parent follows the thread that spawned bwrap, so it gets one that stays.
        self._parent_thread = ThreadPoolExecutor(1)
        ours, guest_end = socket.socketpair()
        super().__init__(ours, machine.limits)
        with guest_end:
            self._process = self._parent_thread.submit(_launch, bwrap, machine, guest_end).result()
        folders = list(layout.writable_folders(machine))
        try:
            self._exchange({"limits": asdict(machine.limits), "folders": folders})
        except SandboxError as error:
            raise SandboxUnavailable(
                f"the sandbox cannot start ({error}); run `backbench doctor`"
            ) from error

    def listen(self, port: int) -> socket.socket:
        # A socket stays in the network it was made in. As the owner of the sandbox's user
        # namespace, this process may bind it to a low port, which nothing inside can.
        _, (descriptor,) = self._exchange({"call": "socket"})
        listener = socket.socket(fileno=descriptor)
        listener.set_inheritable(False)
        listener.bind(("127.0.0.1", port))
        listener.listen()
        return listener

    def _shut_down(self) -> str:
        if self._process.returncode is not None:
            return ""
        self._channel.close()
        try:
            _, errors = self._process.communicate(timeout=5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            _, errors = self._process.communicate()
        self._parent_thread.shutdown()
        return errors.decode(errors="replace")


def _launch(bwrap: str, machine: Machine, guest_end: socket.socket) -> subprocess.Popen[bytes]:
    with ExitStack() as opened:
        descriptors = [guest_end.fileno()]

        def descriptor_of(content: bytes) -> int:
            descriptor = os.memfd_create("file")
            opened.callback(os.close, descriptor)
            os.pwrite(descriptor, content, 0)
            descriptors.append(descriptor)
            return descriptor

        arguments = [bwrap, *_ISOLATION, "--seccomp", str(descriptor_of(seccomp.build_filter()))]
        for name, value in layout.ENVIRONMENT.items():
            arguments += ["--setenv", name, value]
        arguments += layout.mounts(machine, descriptor_of)
        # Started by root, the sandbox would be host root whatever --uid says.
        identity: dict[str, Any] = {}
        if os.geteuid() == 0:
            identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        try:
            return subprocess.Popen(
                [*arguments, *layout.init_command("__main__"), str(guest_end.fileno())],
                pass_fds=descriptors,
                env={},
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                start_new_session=True,
                **identity,
            )
        except OSError as error:
            who = " as the user nobody" if identity else ""
            raise SandboxUnavailable(
                f"cannot run {bwrap}{who}: {error.strerror}; run `backbench doctor`"
            ) from error
