"""Programs for Playwright to start in place of Node.js, which run its driver in a sandbox."""

import os
import shlex
import shutil
import socket
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import playwright

from backbench.sandbox import layout
from backbench.sandbox.launch import start_sandbox
from backbench.sandbox.protocol import MEGABYTE, Limits, Machine, Sandbox

RELAY_PATHS = {"bubblewrap": "/relay", "container": "/opt/relay"}
# What Playwright launches as its browser. It passes the driver's pipes on to the real one.
_RELAY = """#!/bin/sh
cat <&3 >/proc/$PPID/fd/7 &
cat </proc/$PPID/fd/8 >&4
kill $!
"""
_NODE_OPTIONS = ("--max-old-space-size=512", "--max-semi-space-size=2")
_CONNECT_SECONDS = 30


@contextmanager
def in_bubblewrap(commands: int, replies: int) -> Iterator[str]:
    with _in_memory(_RELAY) as relay:
        here = f"/proc/{os.getpid()}/fd"
        pipes = f"7>{here}/{commands} 8<{here}/{replies} 9<{relay}"
        with _in_memory(f'#!/bin/sh\nexec {shlex.join(_confined_node())} "$@" {pipes}\n') as path:
            yield path


@contextmanager
def in_container(commands: int, replies: int, until_stopped: ExitStack) -> Iterator[str]:
    """The driver runs in a second container, and what Playwright starts is a bridge to it."""
    machine = Machine(limits=Limits(folder_bytes=16 * MEGABYTE))
    sandbox = until_stopped.enter_context(closing(start_sandbox("container", machine)))
    sandbox.write(RELAY_PATHS["container"], _RELAY.encode(), 0o755)
    # Playwright passes no descriptor on, so the bridge needs an address until it has connected.
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(f"{folder}/s", family=socket.AF_UNIX) as listener,
        ThreadPoolExecutor(1) as background,
    ):
        bridge = [sys.executable, "-I", "-S", str(Path(__file__).with_name("stdio_bridge.py"))]
        launcher = Path(folder, "node")
        launcher.write_text(f"#!/bin/sh\nexec {shlex.join([*bridge, f'{folder}/s'])}\n")
        launcher.chmod(0o700)
        started = background.submit(_start_for_bridge, sandbox, listener, commands, replies)
        yield str(launcher)
        started.result()


def _start_for_bridge(
    sandbox: Sandbox, listener: socket.socket, commands: int, replies: int
) -> None:
    node = shlex.join([layout.NODE, *_NODE_OPTIONS, f"{layout.DRIVER}/cli.js", "run-driver"])
    listener.settimeout(_CONNECT_SECONDS)
    with listener.accept()[0] as bridge:
        sandbox.run(
            f"{node} <&3 >&3 7>&4 8<&5 3>&- 4>&- 5>&- &",
            _CONNECT_SECONDS,
            descriptors=[bridge.fileno(), commands, replies],
        )


def _confined_node() -> list[str]:
    folder = str(Path(playwright.__file__).with_name("driver"))
    return [
        shutil.which("bwrap") or "bwrap",
        *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
        *("--die-with-parent", "--new-session", "--clearenv", "--chdir", "/"),
        *("--setenv", "HOME", "/tmp", "--setenv", "PATH", "/usr/bin:/bin"),
        *layout.system_mounts(),
        *("--size", "16000000", "--tmpfs", "/tmp", "--ro-bind", folder, folder),
        *("--perms", "0755", "--file", "9", RELAY_PATHS["bubblewrap"]),
        *("--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/"),
        *(f"{folder}/node", *_NODE_OPTIONS),
    ]


@contextmanager
def _in_memory(script: str) -> Iterator[str]:
    """A program's path that leaves nothing behind, even if this process is killed."""
    descriptor = os.memfd_create("script")
    try:
        os.write(descriptor, script.encode())
        yield f"/proc/{os.getpid()}/fd/{descriptor}"
    finally:
        os.close(descriptor)
