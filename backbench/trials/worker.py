"""Trials in processes of their own, forked from a warm one that has the imports done.

The agent, its keys and the reward model stay in the runner. A trial's process holds the sandbox,
the apps and the checks, and ends when the runner does.
"""

import base64
import ctypes
import gc
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NoReturn

from pydantic import TypeAdapter

from backbench import apps
from backbench.apps.server import site_of
from backbench.catalogue import Listing
from backbench.grading.scoring import Grade
from backbench.moving.records import Conditions
from backbench.sandbox import chromium, layout
from backbench.sandbox.choice import CONTAINER_SETTINGS, SandboxKind
from backbench.sandbox.doctor import require_desktop, require_sandbox
from backbench.sandbox.guest import channel
from backbench.scenario import describe_fault, load_scenario
from backbench.trials.trial import Trial
from recovery.actions import Move, Observation
from recovery.incident import Incident

ANSWER_SECONDS = 600
_PR_SET_PDEATHSIG = 1
_PASSED_ON = (
    *("PATH", "HOME", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONHOME"),
    chromium.SETTING,
    *CONTAINER_SETTINGS,
)
_MOVE: TypeAdapter[Move] = TypeAdapter(Move)
_BEGINNING = TypeAdapter(tuple[Listing, Conditions])


class TrialError(RuntimeError):
    """The sandbox, an app or the scenario failed, through no fault of the agent's."""


def start_module(module: str, connection: socket.socket) -> subprocess.Popen[bytes]:
    """Run a module with one end of a socket pair, no keys, and no tie to the terminal."""
    with connection:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", module, str(connection.fileno())],
            pass_fds=[connection.fileno()],
            env={name: os.environ[name] for name in _PASSED_ON if name in os.environ},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


class RemoteTrial:
    def __init__(self, connection: socket.socket, sandbox: str) -> None:
        self.sandbox = sandbox
        self._connection = connection
        connection.settimeout(ANSWER_SECONDS)

    def begin(self, listing: Listing, conditions: Conditions | None = None) -> Incident:
        request = _BEGINNING.dump_python((listing, conditions or Conditions()), mode="json")
        return Incident.model_validate(self._ask(request))

    def act(self, action: Move) -> Observation:
        fields, png = self._ask(action.model_dump(mode="json"))
        return Observation.model_validate({**fields, "png": png and base64.b64decode(png)})

    def is_contained(self) -> bool:
        return bool(self._ask("is_contained"))

    def grade(self) -> Grade:
        return Grade.model_validate(self._ask("grade"))

    def close(self) -> None:
        with self._connection, suppress(OSError):
            self._connection.shutdown(socket.SHUT_WR)
            self._connection.settimeout(10)
            self._connection.recv(1)  # Returns once the process has cleaned up and gone.

    def _ask(self, request: object) -> Any:
        try:
            channel.send(self._connection, request)
            reply, _ = channel.receive(self._connection)
        except (OSError, EOFError) as error:
            raise TrialError(f"the trial's process stopped answering: {error}") from error
        if "error" in reply:
            raise TrialError(reply["error"])
        return reply["result"]


class WarmWorker:
    def __init__(self, sandbox: SandboxKind = "bubblewrap", *, desktop: bool = False) -> None:
        self.description = require_sandbox(sandbox)
        if desktop:
            require_desktop(sandbox)
        self._sandbox = sandbox
        self._connection, theirs = socket.socketpair()
        self._process = start_module("backbench.trials.worker", theirs)
        self._lock = threading.Lock()

    def new_trial(self) -> RemoteTrial:
        ours, theirs = socket.socketpair()
        try:
            with theirs, self._lock:
                channel.send(self._connection, self._sandbox, [theirs.fileno()])
        except OSError as error:
            ours.close()
            raise TrialError(f"the worker that starts trials has stopped: {error}") from error
        return RemoteTrial(ours, self.description)

    def close(self) -> None:
        # Closing is not enough if an agent has forked, and so copied the descriptor.
        with self._connection, suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)
        self._process.kill()  # It may still be importing, and a refusal need not wait for that.
        self._process.wait()


def _fork_trials(runner: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Leaves no zombies.
    layout.programs()
    for name in apps.__all__:
        site_of(getattr(apps, name))
    gc.freeze()  # A fork's collector then leaves the shared pages alone.
    lifeline, held_end = os.pipe()
    with suppress(EOFError, ConnectionError):
        while True:
            sandbox, (descriptor,) = channel.receive(runner)
            if os.fork() == 0:
                runner.close()
                os.close(held_end)
                _live_as_trial(socket.socket(fileno=descriptor), sandbox, lifeline)
            os.close(descriptor)


def _answer(trial: Trial, request: object) -> object:
    if request == "is_contained":
        return trial.is_contained()
    seen = trial.act(_MOVE.validate_python(request))
    return [seen.model_dump(mode="json"), seen.png and base64.b64encode(seen.png).decode()]


def _end_with_worker(sandbox: SandboxKind, lifeline: int) -> None:
    """`lifeline` is a pipe whose other end only the worker holds."""

    def exit_when_cut() -> None:
        os.read(lifeline, 1)
        os._exit(0)

    if sandbox == "bubblewrap":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    else:  # This may not be Linux.
        threading.Thread(target=exit_when_cut, daemon=True).start()


def _live_as_trial(runner: socket.socket, sandbox: SandboxKind, lifeline: int) -> NoReturn:
    path = Path()
    try:
        _end_with_worker(sandbox, lifeline)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        listing, conditions = _BEGINNING.validate_python(channel.receive(runner)[0])
        path = listing.path
        with closing(Trial(load_scenario(listing), sandbox, conditions)) as trial:
            channel.send(runner, {"result": trial.incident().model_dump(mode="json")})
            while (request := channel.receive(runner)[0]) != "grade":
                channel.send(runner, {"result": _answer(trial, request)})
            channel.send(runner, {"result": trial.grade().model_dump(mode="json")})
    except EOFError:
        pass
    except Exception as error:
        channel.send(runner, {"error": describe_fault(path, error)})
    finally:
        os._exit(0)


if __name__ == "__main__":
    _fork_trials(socket.socket(fileno=int(sys.argv[1])))
