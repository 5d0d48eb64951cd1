#!/usr/bin/python3 -S
"""usage: svc status [NAME]
       svc start|stop|restart|reload NAME

A service is a folder in /var/services with an executable `run`; its output goes to `log` there.
The supervisor (`svc supervise`) restarts a service that exits, unless it was stopped with
`svc stop`. `reload` sends SIGHUP."""

from __future__ import annotations

# A trial runs this many times, and pathlib, signal and subprocess would double what that costs.
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress

SERVICES = "/var/services"
SIGHUP, SIGKILL, SIGTERM = 1, 9, 15


def state_of(pid: int) -> str:
    """The letter that `ps` shows; Z also for a process that is gone."""
    with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as file:
        return file.read().rpartition(b")")[2].split()[0].decode()
    return "Z"


def running_pid(service: str) -> int | None:
    with suppress(OSError, ValueError), open(f"{service}/pid") as file:
        pid = int(file.read())
        return None if state_of(pid) == "Z" else pid
    return None


def is_down(service: str) -> bool:
    return os.path.exists(f"{service}/down")


def wait_until(condition: Callable[[], bool], seconds: float = 5) -> None:
    deadline, streak = time.monotonic() + seconds, 0
    while streak < 3 and time.monotonic() < deadline:
        time.sleep(0.002)
        streak = streak + 1 if condition() else 0


def launch(service: str) -> None:
    import subprocess

    with open(f"{service}/log", "ab") as log:
        child = subprocess.Popen(
            [f"{service}/run"],
            cwd=service,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    with open(f"{service}/pid", "w") as file:
        file.write(f"{child.pid}\n")
    wait_until(lambda: state_of(child.pid) in "SZ")


def start(service: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(f"{service}/down")
    if running_pid(service) is None:
        launch(service)


def stop(service: str) -> None:
    if not is_down(service):
        open(f"{service}/down", "a").close()
    for number in (SIGTERM, SIGKILL):
        if pid := running_pid(service):
            with suppress(ProcessLookupError):
                os.killpg(pid, number)
            wait_until(lambda: running_pid(service) is None)


def restart(service: str) -> None:
    stop(service)
    start(service)


def reload(service: str) -> None:
    if pid := running_pid(service):
        os.kill(pid, SIGHUP)
        wait_until(lambda: state_of(pid) in "SZ")


def status(service: str) -> str:
    name = os.path.basename(service)
    if pid := running_pid(service):
        return f"{name}: running (pid {pid})"
    if is_down(service):
        return f"{name}: stopped"
    return f"{name}: exited, will be restarted (see {service}/log)"


def supervise() -> None:
    import signal
    from importlib import import_module

    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for _ in import_module("cycle").cycles():
        for service in services():
            if running_pid(service) is None and not is_down(service):
                with suppress(OSError):
                    launch(service)


def services() -> list[str]:
    with suppress(OSError):
        folders = (f"{SERVICES}/{name}" for name in sorted(os.listdir(SERVICES)))
        return [folder for folder in folders if os.path.exists(f"{folder}/run")]
    return []


def main(arguments: list[str]) -> str | None:
    verbs = {"start": start, "stop": stop, "restart": restart, "reload": reload}
    if arguments == ["supervise"]:
        supervise()
    elif arguments == ["status"]:
        print("\n".join(map(status, services())) or "no services")
    elif len(arguments) == 2 and arguments[0] in (*verbs, "status"):
        service = os.path.normpath(os.path.join(SERVICES, arguments[1]))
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
