"""A Podman of the tests' own, with its socket and all its storage in a temporary folder."""

import os
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import docker
import host_image
from commands import wait_for

IMAGE = "localhost/host-files:test"
IS_ROOT = os.geteuid() == 0
# Only systemd can give an ordinary user a cgroup, and Podman falls back by itself if there is none.
CGROUP_MANAGER = "cgroupfs" if IS_ROOT else "systemd"
# These also work for a root that may not raise its limits.
SETTINGS = """
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
[network]
network_config_dir = "{folder}/networks"
[engine]
runtime = "runc"
cgroup_manager = "{manager}"
events_logger = "file"
lock_type = "file"
tmp_dir = "{folder}/runtime/libpod/tmp"
image_copy_tmp_dir = "{folder}"
"""


def _session_bus():
    """Where systemd is asked for a cgroup. It is not in the runtime folder that Podman is given."""
    name, usual = "DBUS_SESSION_BUS_ADDRESS", Path(f"/run/user/{os.geteuid()}/bus")
    address = os.environ.get(name) or (usual.exists() and f"unix:path={usual}")
    return {name: address} if address and not IS_ROOT else {}


class Podman:
    def __init__(self, folder):
        self.socket = folder / "api.sock"
        self.address = f"unix://{self.socket}"
        (folder / "containers.conf").write_text(
            SETTINGS.format(folder=folder, manager=CGROUP_MANAGER)
        )
        (folder / "runtime").mkdir(mode=0o700)
        self._command = ["podman", "--root", f"{folder}/root", "--runroot", f"{folder}/run"]
        self._environment = {
            # An ordinary user's PATH may lack the folder that runc is in.
            "PATH": f"{os.environ['PATH']}:/usr/sbin",
            # Without root it keeps state in these two, and would join the user's own Podman.
            "HOME": str(folder),
            "XDG_RUNTIME_DIR": str(folder / "runtime"),
            **_session_bus(),
            "CONTAINERS_CONF": f"{folder}/containers.conf",
        }
        self.api = docker.APIClient(self.address, version="1.41")

    def start(self, *arguments, **options):
        return subprocess.Popen([*self._command, *arguments], env=self._environment, **options)

    def containers(self):
        return self.api.containers(all=True)

    def clear_up(self):
        self.start("rmi", "--all", "--force", stdout=subprocess.DEVNULL).wait()
        if not IS_ROOT:
            # Some files belong to the user's other ids, which only its namespace can reach.
            self.start("unshare", "chown", "-hR", "0:0", self.socket.parent).wait()
            # This ends the process that keeps that namespace.
            self.start("system", "migrate").wait()


@contextmanager
def running_podman():
    with tempfile.TemporaryDirectory() as folder:
        podman = Podman(Path(folder))
        with podman.start("import", "--quiet", "-", IMAGE, stdin=subprocess.PIPE) as importing:
            host_image.write_root(importing.stdin)
        assert importing.returncode == 0, "without root, Podman needs a range in /etc/subuid"
        service = podman.start("system", "service", "--time", "0", podman.address)
        with service, closing(podman.api):
            try:
                wait_for(lambda: podman.socket.exists() or service.poll() is not None)
                assert service.poll() is None, "Podman's service did not start"
                yield podman
            finally:
                podman.start("rm", "--all", "--force", "--time", "0").wait()
                service.terminate()
                service.wait()
                podman.clear_up()
