"""Why the sandbox cannot start, and what to do. It reads settings and changes none."""

import os
import platform
import shutil
import subprocess
import sys
from contextlib import closing, suppress
from dataclasses import dataclass
from glob import glob
from pathlib import Path

from backbench.sandbox import chromium
from backbench.sandbox.bubblewrap import BubblewrapSandbox
from backbench.sandbox.choice import SandboxKind
from backbench.sandbox.layout import ENVIRONMENT, NODE
from backbench.sandbox.protocol import Machine, Mendable, Sandbox, SandboxUnavailable
from reward_model.support.errors import InputError

# What scenarios and agents run inside, with the Debian package of each.
PROGRAMS = {
    "python3": "python3",
    "curl": "curl",
    "git": "git",
    "jq": "jq",
    "ps": "procps",
    "sqlite3": "sqlite3",
    "xz": "xz-utils",
}
DESKTOP_PROGRAMS = {"Xvfb": "xvfb", "jwm": "jwm", "xterm": "xterm", "xdotool": "xdotool"}
# Playwright's own Node.js needs it, and a minimal system lacks it.
_LIBATOMIC = ("/usr/lib*/libatomic.so.1", "/usr/lib/*-linux-gnu/libatomic.so.1")
_IN_IMAGE = [f"/usr/bin/{name}" for name in PROGRAMS]
_DESKTOP_IN_IMAGE = [*(f"/usr/bin/{name}" for name in DESKTOP_PROGRAMS), chromium.IN_IMAGE, NODE]

_APPARMOR_FIX = """\
AppArmor denies user namespaces to programs without a profile. An administrator can allow them
for bubblewrap alone. Save this as /etc/apparmor.d/bwrap:

    abi <abi/4.0>,
    profile bwrap /usr/bin/bwrap flags=(unconfined) {
      userns,
    }

and run `sudo apparmor_parser -r /etc/apparmor.d/bwrap`. Every user of bwrap then gets them.
Or use Docker or Podman instead, with `--sandbox container`."""

_CONTAINER_FIX = """\
This is a container, and most containers forbid the namespaces that bubblewrap needs. Run BackBench
on the host or in a virtual machine. Or, at the cost of the container's own isolation, start it with
`--security-opt seccomp=unconfined --security-opt apparmor=unconfined
--security-opt systempaths=unconfined`."""

_ENGINE_FIX = """\
See that the engine can run any Linux container, and read its log. The image needs /usr/bin/python3,
and must be built for the engine's own processor."""

_CHROMIUM_FIX = f"""\
Ubuntu's Chromium is a snap, which cannot run in the sandbox. Install Google Chrome, or set
{chromium.SETTING} to the program of any unpacked Chromium: the file beside resources.pak."""


@dataclass(frozen=True)
class Problem:
    cause: str
    fix: str


def diagnose(kind: SandboxKind = "bubblewrap") -> Problem | None:
    if kind == "container":
        return _diagnose_container(_IN_IMAGE)
    if sys.platform != "linux":
        return Problem(
            f"bubblewrap needs Linux, and this is {sys.platform}",
            "Use Docker or Podman instead, with `--sandbox container`.",
        )
    if packages := _missing_packages():
        return Problem(
            f"missing system packages: {', '.join(packages)}",
            f"On Debian or Ubuntu: sudo apt-get install {' '.join(packages)}",
        )
    try:
        # Only a real launch tells.
        with closing(BubblewrapSandbox(Machine())) as sandbox:
            sandbox.listen(80).close()
    except (SandboxUnavailable, OSError) as error:
        cause = str(error).removesuffix("; run `backbench doctor`")
        return Problem(cause, advise(cause, Path("/")))
    return None


def require_sandbox(kind: SandboxKind = "bubblewrap") -> str:
    """Returns one line that names what will run."""
    if kind == "container":
        return _inspect_container(_IN_IMAGE)
    if problem := diagnose(kind):
        raise SandboxUnavailable(f"{problem.cause}; run `backbench doctor` for the fix")
    version = subprocess.run(["bwrap", "--version"], capture_output=True, text=True).stdout
    system = "Linux"
    with suppress(OSError):
        system = platform.freedesktop_os_release()["PRETTY_NAME"]
    return f"{version.strip()} on {system}"


def diagnose_desktop(kind: SandboxKind = "bubblewrap") -> Problem | None:
    """Only browser and screen actions need the desktop."""
    if kind == "container":
        return _diagnose_container(_DESKTOP_IN_IMAGE)
    packages = _lacking(DESKTOP_PROGRAMS)
    if not any(map(glob, _LIBATOMIC)):
        packages.append("libatomic1")
    if chromium.on_host() is None:
        if named := os.environ.get(chromium.SETTING):
            return Problem(f"{chromium.SETTING} is {named}, which is no Chromium", _CHROMIUM_FIX)
        packages.append("chromium")
    if not packages:
        return None
    return Problem(
        f"the desktop needs these system packages: {', '.join(packages)}",
        f"On Debian: sudo apt-get install {' '.join(packages)} fonts-inter fonts-dejavu-core"
        + f"\n\n{_CHROMIUM_FIX}" * ("chromium" in packages),
    )


def require_desktop(kind: SandboxKind = "bubblewrap") -> None:
    if kind == "container":
        _inspect_container(_DESKTOP_IN_IMAGE)
    elif problem := diagnose_desktop():
        raise SandboxUnavailable(f"{problem.cause}; run `backbench doctor` for the fix")


def require_desktop_in(sandbox: Sandbox, kind: SandboxKind) -> None:
    """As `require_desktop`, without starting another container."""
    if kind == "container":
        from backbench.sandbox.container.inspection import require_programs

        require_programs(sandbox, _DESKTOP_IN_IMAGE)
    else:
        require_desktop()


def advise(cause: str, root: Path) -> str:
    """The likeliest fix for a failed launch, from the settings of the system at `root`."""

    def setting(name: str) -> str | None:
        path = root / "proc/sys" / name.replace(".", "/")
        return path.read_text().strip() if os.access(path, os.R_OK) else None

    if "Unknown option" in cause:
        return "This bubblewrap is too old. Install version 0.8 or later."
    if (root / ".dockerenv").exists() or (root / "run/.containerenv").exists():
        return _CONTAINER_FIX
    if setting("kernel.apparmor_restrict_unprivileged_userns") == "1":
        return _APPARMOR_FIX
    for name, value in (
        ("kernel.unprivileged_userns_clone", 1),
        ("user.max_user_namespaces", 9999),
    ):
        if setting(name) == "0":
            return (
                "User namespaces are switched off. An administrator can switch them on, "
                f"for every program, with `sudo sysctl {name}={value}`."
            )
    return (
        "Bubblewrap 0.8 or later must be able to make user namespaces as an ordinary user. "
        "Try `bwrap --unshare-all --ro-bind / / true`, and look for denials in the system log."
    )


def _inspect_container(programs: list[str]) -> str:
    from backbench.sandbox.container.inspection import inspect  # It needs an extra.

    return inspect(programs)


def _diagnose_container(programs: list[str]) -> Problem | None:
    try:
        _inspect_container(programs)
    except Mendable as error:
        return Problem(error.cause, f"To fix it, {error.fix}.")
    except SandboxUnavailable as error:
        return Problem(str(error), _ENGINE_FIX)
    except InputError as error:
        return Problem("the Docker SDK is not installed", str(error))
    return None


def _missing_packages() -> list[str]:
    return ([] if shutil.which("bwrap") else ["bubblewrap"]) + _lacking(PROGRAMS)


def _lacking(programs: dict[str, str]) -> list[str]:
    # The sandbox has its own /usr/local, so a program there on the host is no use.
    path = ENVIRONMENT["PATH"].removeprefix("/usr/local/bin:")
    return [package for name, package in programs.items() if not shutil.which(name, path=path)]
