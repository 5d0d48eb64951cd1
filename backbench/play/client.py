"""Starting a trial's process, and reaching it. A shell does so by a socket in its folder."""

import os
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from backbench.catalogue import Listing
from backbench.sandbox.choice import SandboxKind
from backbench.sandbox.guest import channel
from backbench.stored.file_names import RESULT_FILE
from reward_model.support.errors import InputError
from reward_model.support.files import make_writable_folder

SOCKET_FILE = "play.sock"
IDLE_MINUTES = 30
_MAX_ADDRESS_BYTES = 103  # On macOS. Linux allows four more.


@dataclass(frozen=True)
class Setup:
    listing: Listing
    folder: Path
    # With none, the scenario's own limit.
    steps: int | None
    sandbox: SandboxKind

    def require_possible(self) -> str:
        """Returns the line that names the sandbox."""
        from backbench.sandbox.doctor import require_sandbox

        make_writable_folder(self.folder)
        if any(self.folder.iterdir()):
            raise InputError(f"{self.folder} is not empty; choose a new folder for each trial")
        return require_sandbox(self.sandbox)

    def request(self, *, attached: bool) -> dict[str, Any]:
        return {
            "scenario": [self.listing.id, self.listing.category, str(self.listing.path)],
            "folder": str(self.folder.resolve()),
            "steps": self.steps,
            "sandbox": self.sandbox,
            "description": self.require_possible(),
            "attached": attached,
        }


class AttachedTrial:
    """A trial with no socket in its folder. It ends with this process, however that ends."""

    def __init__(self, setup: Setup) -> None:
        request = setup.request(attached=True)
        self._connection, self._process = _launch()
        try:
            self.briefing = _exchange(self._connection, request)
        except InputError:
            self.close()
            raise

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def act(self, action: object) -> Any:
        return _exchange(self._connection, action)

    def close(self) -> None:
        self._connection.close()
        self._process.wait()


def start(setup: Setup) -> Any:
    request = setup.request(attached=False)
    connection, _ = _launch()
    with connection:
        return _exchange(connection, request)


def act(folder: Path, action: object) -> Any:
    if (folder / RESULT_FILE).exists():
        raise InputError(f"the trial in {folder} is over; `backbench play finish` shows the result")
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            with socket_address(folder) as address:
                connection.connect(address)
        except OSError as error:
            raise InputError(
                f"no trial is running in {folder}: none was started, or it ended "
                f"after {IDLE_MINUTES} idle minutes"
            ) from error
        return _exchange(connection, action)


def finish(folder: Path, report: str, outcome: str | None) -> dict[str, Any]:
    from backbench.stored.results import TrialResult
    from reward_model.support.stored import read_stored

    if not (folder / RESULT_FILE).exists():
        reply = act(folder, {"type": "finish", "report": report, "outcome": outcome})
        if "recovered" not in reply:
            return {"recovered": None, "score": None, **reply}
    result = read_stored(TrialResult, folder / RESULT_FILE)
    if result.error:
        raise InputError(f"the trial ended in an error: {result.error}")
    return result.model_dump(mode="json", exclude={"episode", "usage", "error"})


@contextmanager
def socket_address(folder: Path) -> Iterator[str]:
    """A socket's path must be short, so a long one is reached through a link."""
    if len(os.fsencode(folder / SOCKET_FILE)) <= _MAX_ADDRESS_BYTES:
        yield str(folder / SOCKET_FILE)
        return
    # Not TMPDIR, which may be just as long.
    with TemporaryDirectory(dir="/tmp") as private:
        link = Path(private, "trial")
        link.symlink_to(folder.resolve())
        yield str(link / SOCKET_FILE)


def _launch() -> tuple[socket.socket, subprocess.Popen[bytes]]:
    from backbench.trials.worker import start_module

    ours, theirs = socket.socketpair()
    return ours, start_module("backbench.play.server", theirs)


def _exchange(connection: socket.socket, request: object) -> Any:
    try:
        channel.send(connection, request)
        reply, _ = channel.receive(connection)
    except RecursionError as error:
        raise InputError("the action is nested too deeply") from error
    except (OSError, EOFError) as error:
        raise InputError(f"the trial's process stopped answering: {error}") from error
    if "error" in reply:
        raise InputError(reply["error"])
    return reply
