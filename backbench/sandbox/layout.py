"""What a sandbox's file system and environment hold, and the arguments that give bwrap them."""

import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

from backbench.sandbox import chromium
from backbench.sandbox.protocol import DATA_FOLDERS, DESKTOP_FOLDER, HOME, Machine

PYTHON = "/usr/bin/python3"
DESKTOP_PROGRAMS = "/usr/local/lib/desktop"
# In a container, Playwright's driver and what runs it.
DRIVER = "/usr/local/lib/playwright"
NODE = "/usr/bin/node"
_HERE = Path(__file__).resolve().parent
_LIBRARY = "/usr/local/lib/site"
_INIT = "/usr/local/lib/init"

ENVIRONMENT = {
    "HOME": HOME,
    "USER": "user",
    "SHELL": "/bin/bash",
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "LANG": "C.UTF-8",
    "TERM": "dumb",
    "TZ": "UTC",
    "PAGER": "cat",
    "GIT_EDITOR": "true",
    "PYTHONPATH": _LIBRARY,
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONUNBUFFERED": "1",
}
ACCOUNTS = {
    "/etc/passwd": (
        f"user:x:1000:1000::{HOME}:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n".encode()
    ),
    "/etc/group": b"user:x:1000:\nnogroup:x:65534:\n",
    "/etc/nsswitch.conf": b"passwd: files\ngroup: files\nhosts: files\n",
}


def writable_folders(machine: Machine) -> dict[str, int]:
    folders = dict.fromkeys((*DATA_FOLDERS, "/tmp", "/dev/shm"), machine.limits.folder_bytes)
    folders[DESKTOP_FOLDER] = 4 * machine.limits.folder_bytes  # The browser's shared memory.
    return dict(sorted({**folders, **machine.volumes}.items()))


def init_command(module: str) -> list[str]:
    start = f"import sys; sys.path.insert(0, {_INIT!r}); from guest.{module} import main; main()"
    return [PYTHON, "-I", "-S", "-B", "-c", start]


def mode_of(content: bytes) -> int:
    return 0o755 if content.startswith(b"#!") else 0o644


def system_mounts() -> list[str]:
    arguments = ["--ro-bind", "/usr", "/usr", "--proc", "/proc", "--dev", "/dev"]
    for folder in ("/bin", "/sbin", "/lib", "/lib64"):
        if os.path.islink(folder):
            arguments += ["--symlink", os.readlink(folder), folder]
        else:
            arguments += ["--ro-bind-try", folder, folder]
    return arguments


def mounts(machine: Machine, descriptor_of: Callable[[bytes], int]) -> list[str]:
    """Files are passed as descriptors, because mount tables would show the path of a bound one."""
    arguments = system_mounts()
    # Debian reaches awk, which and others through these links.
    arguments += ["--ro-bind-try", "/etc/alternatives", "/etc/alternatives"]
    # Without it, every desktop would read every font.
    arguments += ["--ro-bind-try", "/var/cache/fontconfig", "/etc/fonts/cache"]
    hidden = _private_parts_of_usr()
    for folder in hidden:
        arguments += ["--tmpfs", folder]
    browser = chromium.on_host()
    if browser and str(browser) != chromium.inside():
        arguments += ["--ro-bind", str(browser.parent), chromium.MOUNT]
    for folder, size in writable_folders(machine).items():
        arguments += ["--size", str(size), "--tmpfs", folder]
    for path, content in (_etc(machine) | programs()).items():
        mode = f"{mode_of(content):04o}"
        arguments += ["--perms", "0755", "--dir", os.path.dirname(path)]
        arguments += ["--perms", mode, "--file", str(descriptor_of(content)), path]
    if not os.path.exists("/usr/bin/python"):
        arguments += ["--symlink", PYTHON, "/usr/local/bin/python"]
    for folder in (*hidden, "/dev", "/"):
        arguments += ["--remount-ro", folder]
    return arguments


@cache
def programs() -> dict[str, bytes]:
    files = {f"{_INIT}/guest/{path.name}": path for path in (_HERE / "guest").glob("*.py")}
    for name in ("svc", "crond", "crontab"):
        files[f"/usr/local/bin/{name}"] = _HERE / "tools" / f"{name}.py"
    files[f"{_LIBRARY}/cycle.py"] = _HERE / "tools" / "cycle.py"
    files[f"{_LIBRARY}/pyautogui.py"] = _HERE / "tools" / "pyautogui.py"
    desktop = {path.name: path for path in (_HERE / "desktop").iterdir()}
    files["/etc/fonts/fonts.conf"] = desktop.pop("fonts.conf")
    policy = desktop.pop("browser-policy.json")
    for folder in ("/etc/chromium", "/etc/opt/chrome", "/etc/opt/chrome_for_testing"):
        files[f"{folder}/policies/managed/desktop.json"] = policy
    files |= {f"{DESKTOP_PROGRAMS}/{name}": path for name, path in desktop.items()}
    return {path: source.read_bytes() for path, source in files.items()}


def _private_parts_of_usr() -> list[str]:
    """Where people keep their own things under /usr, and this package with its checks."""
    hidden = [folder for folder in ("/usr/local", "/usr/src") if os.path.isdir(folder)]
    own = [Path.home(), _HERE.parent]
    if sys.prefix != sys.base_prefix:
        own.append(Path(sys.prefix))
    for folder in sorted(path.resolve() for path in own):
        covered = any(folder.is_relative_to(parent) for parent in hidden)
        system = folder in (Path("/usr/bin"), Path("/usr/sbin"))  # some accounts' home
        if Path("/usr") in folder.parents and folder.is_dir() and not covered and not system:
            hidden.append(str(folder))
    return hidden


def _etc(machine: Machine) -> dict[str, bytes]:
    hosts = f"127.0.0.1 {' '.join(['localhost', 'workstation', *machine.hosts])}\n"
    return ACCOUNTS | {"/etc/hostname": b"workstation\n", "/etc/hosts": hosts.encode()}
