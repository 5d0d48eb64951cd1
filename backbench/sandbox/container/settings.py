"""How the engine is asked to confine a sandbox."""

from pathlib import PurePosixPath
from typing import Any

from backbench.sandbox import layout
from backbench.sandbox.container.engine import LABELS, Engine
from backbench.sandbox.guest.headroom import cgroup_limit
from backbench.sandbox.protocol import Machine

_USER = 1000
# Apps answer on this port, and the first process has no capability with which to bind it.
_LOWEST_PORT = 80
# Engines would leave these open to every user.
_CLOSED_FOLDERS = ("/run", "/dev/mqueue")


def container_settings(engine: Engine, image: str, machine: Machine) -> dict[str, Any]:
    variables = [f"{name}={value}" for name, value in layout.ENVIRONMENT.items()]
    # Podman fills a tmpfs from the image unless told not to, and has its own word for the owner.
    owner = "U,notmpcopyup" if engine.is_podman else f"uid={_USER},gid={_USER}"
    mounts = dict.fromkeys(_CLOSED_FOLDERS, "rw,size=1m,mode=755") | {
        folder: f"rw,exec,nosuid,nodev,size={size},mode=755,{owner}"
        for folder, size in mounted_folders(machine).items()
    }
    return {
        "Image": image,
        # The image and the engine both add variables, such as the host's proxy.
        "Entrypoint": ["/usr/bin/env", "-i", *variables],
        "Cmd": layout.init_command("contained"),
        "User": f"{_USER}:{_USER}",
        "Hostname": "workstation",
        "WorkingDir": "/",
        "Labels": LABELS,
        **dict.fromkeys(("AttachStdin", "AttachStdout", "AttachStderr", "OpenStdin"), True),
        # However the host's process ends, standard input closes, pid 1 exits, and all is removed.
        "StdinOnce": True,
        "HostConfig": {
            "AutoRemove": True,
            "Init": False,
            "NetworkMode": "none",
            "IpcMode": "private",
            "ExtraHosts": [f"{host}:127.0.0.1" for host in ("workstation", *machine.hosts)],
            "Sysctls": {"net.ipv4.ip_unprivileged_port_start": str(_LOWEST_PORT)},
            "ReadonlyRootfs": True,
            "Tmpfs": mounts,
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "PidsLimit": cgroup_limit(machine.limits.processes),
            # A log would keep all that passes through the tunnel.
            "LogConfig": {"Type": "none"},
        },
    }


def mounted_folders(machine: Machine) -> dict[str, int]:
    # Podman would put a tmpfs with no limit there.
    folders = {"/var/tmp": machine.limits.folder_bytes} | layout.writable_folders(machine)
    # The engine would make the folders above a volume as root, so they are mounted too.
    between = {
        str(parent): machine.limits.folder_bytes
        for volume in machine.volumes
        for parent in PurePosixPath(volume).parents
        if any(parent.is_relative_to(folder) for folder in folders)
    }
    return dict(sorted((between | folders).items()))
