"""Ray nodes on loopback, each blind to a folder as if it were another machine."""

import os
import secrets
import signal
import socket
import subprocess
import sys
from contextlib import suppress

from commands import descendants, wait_for

# Ray's API server asks cloud metadata services where it is, and reports home, even when usage
# statistics are off. No test needs that server. And the setting that keeps Ray on loopback also
# makes its command refuse a second node.
_RAY_WITHOUT_API_SERVER = """
from types import SimpleNamespace
from ray._private.node import Node
from ray.scripts import scripts

Node.start_api_server = lambda *_, **__: None
scripts.ray_constants = SimpleNamespace(**vars(scripts.ray_constants) | {"ENABLE_RAY_CLUSTER": 1})
scripts.main()
"""
ON_LOOPBACK = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as held:
        return held.getsockname()[1]


class RayNode:
    def __init__(self, scratch, hidden, *, head=None):
        self.address = head.address if head else f"127.0.0.1:{free_port()}"
        role = ["--address", self.address]
        if head is None:
            role = ["--head", "--port", self.address.partition(":")[2], "--temp-dir", scratch]
            role += ["--no-monitor", "--include-dashboard", "false"]
        log = scratch / f"{'worker' if head else 'head'}.log"
        with log.open("w") as output:
            self._process = subprocess.Popen(
                [
                    *("bwrap", "--dev-bind", "/", "/", "--tmpfs", hidden, "--chdir", "/"),
                    *(sys.executable, "-u", "-c", _RAY_WITHOUT_API_SERVER, "start", "--block"),
                    *("--node-ip-address", "127.0.0.1", "--num-cpus", "1", "--num-gpus", "0"),
                    *("--object-store-memory", "80000000", *role),
                    *("--min-worker-port", "0", "--max-worker-port", "0"),
                    *("--dashboard-agent-listen-port", "0"),
                ],
                env=os.environ | ON_LOOPBACK,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        try:
            wait_for(lambda: "runtime started" in log.read_text() or self._process.poll(), 240)
            assert self._process.poll() is None, log.read_text()
        except BaseException:
            self.close()
            raise

    def processes(self):
        return descendants(self._process.pid)

    def close(self):
        if self._process.poll() is None:
            for pid in [*self.processes(), self._process.pid]:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            self._process.wait()
