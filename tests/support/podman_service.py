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
# These work without systemd, and for a root that may not raise its limits.
SETTINGS = """
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
[network]
network_config_dir = "{folder}/networks"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
tmp_dir = "{folder}/tmp"
image_copy_tmp_dir = "{folder}"
"""


class Podman:
    def __init__(self, folder):
        self.socket = folder / "api.sock"
        self.address = f"unix://{self.socket}"
        (folder / "containers.conf").write_text(SETTINGS.format(folder=folder))
        self._command = ["podman", "--root", f"{folder}/root", "--runroot", f"{folder}/run"]
        self._environment = {
            **{name: os.environ[name] for name in ("HOME", "PATH") if name in os.environ},
            "CONTAINERS_CONF": f"{folder}/containers.conf",
        }
        self.api = docker.APIClient(self.address, version="1.41")

    def start(self, *arguments, **options):
        return subprocess.Popen([*self._command, *arguments], env=self._environment, **options)

    def containers(self):
        return self.api.containers(all=True)


@contextmanager
def running_podman():
    with tempfile.TemporaryDirectory() as folder:
        podman = Podman(Path(folder))
        with podman.start("import", "--quiet", "-", IMAGE, stdin=subprocess.PIPE) as importing:
            host_image.write_root(importing.stdin)
        assert importing.returncode == 0
        service = podman.start("system", "service", "--time", "0", podman.address)
        with service, closing(podman.api):
            try:
                wait_for(lambda: podman.socket.exists() or service.poll() is not None)
                yield podman
            finally:
                podman.start("rm", "--all", "--force", "--time", "0").wait()
                service.terminate()
                service.wait()
                # Its files may belong to other ids, which only it can remove.
                podman.start("rmi", "--all", "--force", stdout=subprocess.DEVNULL).wait()
