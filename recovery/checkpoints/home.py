"""Where the store is, and taking turns at it."""

import fcntl
import os
import time

from reward_model.support.errors import InputError

HOME_SETTING = "RECOVERY_HOME"
# Less than the minute that Claude Code gives a hook.
LOCK_SECONDS = 40


def store_folder() -> str:
    if chosen := os.environ.get(HOME_SETTING):
        return os.path.join(os.path.realpath(os.path.expanduser(chosen)), "store")
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return os.path.join(os.path.realpath(state), "harm-recovery", "store")


def private(path: str, flags: int) -> int:
    """An opener for `open`."""
    return os.open(path, flags, 0o600)


def lock(folder: str) -> int:
    """Makes the folder, and returns a descriptor that holds it until closed."""
    try:
        os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)
        os.makedirs(folder, 0o700, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise InputError(
            f"cannot use {folder} for checkpoints: {error.strerror}; {HOME_SETTING} chooses another"
        ) from error
    deadline = time.monotonic() + LOCK_SECONDS
    while time.monotonic() < deadline:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.01)
        else:
            return descriptor
    os.close(descriptor)
    raise InputError(f"another process has been using {folder} for {LOCK_SECONDS} s; try again")
