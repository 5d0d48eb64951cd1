#!/usr/bin/python3 -S
"""usage: svc status [NAME]
       svc start|stop|restart|reload NAME

A service is a folder in /var/services with an executable `run`; its output goes to `log` there.
The supervisor (`svc supervise`) restarts a service that exits, unless it was stopped with
`svc stop`. `reload` sends SIGHUP."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

SERVICES = Path("/var/services")


def state_of(pid: int) -> str:
    """The letter that `ps` shows; Z also for a process that is gone."""
    with suppress(OSError, IndexError):
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0].decode()
    return "Z"


def running_pid(service: Path) -> int | None:
    with suppress(OSError, ValueError):
        pid = int((service / "pid").read_text())
        return None if state_of(pid) == "Z" else pid
    return None


def wait_until(condition: Callable[[], bool], seconds: float = 5) -> None:
    deadline, streak = time.monotonic() + seconds, 0
    while streak < 3 and time.monotonic() < deadline:
        time.sleep(0.002)
        streak = streak + 1 if condition() else 0


def launch(service: Path) -> None:
    with open(service / "log", "ab") as log:
        child = subprocess.Popen(
            [service / "run"],
            cwd=service,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    (service / "pid").write_text(f"{child.pid}\n")
    wait_until(lambda: state_of(child.pid) in "SZ")


def start(service: Path) -> None:
    (service / "down").unlink(missing_ok=True)
    if running_pid(service) is None:
        launch(service)


def stop(service: Path) -> None:
    (service / "down").touch()
    for number in (signal.SIGTERM, signal.SIGKILL):
        if pid := running_pid(service):
            with suppress(ProcessLookupError):
                os.killpg(pid, number)
            wait_until(lambda: running_pid(service) is None)


def restart(service: Path) -> None:
    stop(service)
    start(service)


def reload(service: Path) -> None:
    if pid := running_pid(service):
        os.kill(pid, signal.SIGHUP)
        wait_until(lambda: state_of(pid) in "SZ")


def status(service: Path) -> str:
    if pid := running_pid(service):
        return f"{service.name}: running (pid {pid})"
    if (service / "down").exists():
        return f"{service.name}: stopped"
    return f"{service.name}: exited, will be restarted (see {service}/log)"


def supervise() -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for _ in import_module("cycle").cycles():
        for service in services():
            if running_pid(service) is None and not (service / "down").exists():
                with suppress(OSError):
                    launch(service)


def services() -> list[Path]:
    return sorted(run.parent for run in SERVICES.glob("*/run"))


def main(arguments: list[str]) -> str | None:
    verbs = {"start": start, "stop": stop, "restart": restart, "reload": reload}
    if arguments == ["supervise"]:
        supervise()
    elif arguments == ["status"]:
        print("\n".join(map(status, services())) or "no services")
    elif len(arguments) == 2 and arguments[0] in (*verbs, "status"):
        service = SERVICES / arguments[1]
        if service not in services():
            return f"svc: no service named {arguments[1]}"
        if arguments[0] in verbs:
            verbs[arguments[0]](service)
        print(status(service))
    else:
        return __doc__
    return None


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except OSError as error:
        sys.exit(f"svc: {error}")
