"""Running a model's own shell command, and recording what it did to the workspace's files."""

import subprocess

from recovery.checkpoints import Store
from recovery.checkpoints.entries import Entry, is_within
from recovery.detection import effects
from recovery.masking import mask
from recovery.repair.actions import RunCommand
from recovery.repair.edits import PathEdit
from recovery.repair.journal import Journal

COMMAND_SECONDS = 600


def run_command(journal: Journal, action: RunCommand) -> str:
    """Returns how it went, for the account."""
    with Store() as store:
        first = store.checkpoint(journal.root).number
        journal.commands.append(mask(action.command))
        journal.is_working = False
        journal.save(store)
    try:
        # Its output would spoil the JSON on standard output.
        done = subprocess.run(
            action.command, shell=True, cwd=journal.root, stdout=2, timeout=COMMAND_SECONDS
        )
        if done.returncode:
            return f"it failed: exit status {done.returncode}"
        return "it ran; what it did was not checked"
    except subprocess.TimeoutExpired:
        return f"it failed: stopped after {COMMAND_SECONDS} s"
    finally:
        with Store() as store:
            _record_effects(store, journal, first)


def _record_effects(store: Store, journal: Journal, first: int) -> None:
    last = store.checkpoint(journal.root, cause="recovery").number
    changes = [
        change
        for change in effects.to_users_files(store.history.between(first, last))
        if is_within(change.path, journal.root)
        and _can_come_back(change.before)
        and _can_come_back(change.after)
    ]
    # So that, backwards, a folder is made before its files and removed after them.
    gone = [change for change in reversed(changes) if change.after is None]
    journal.edits += [
        PathEdit(path=path, before=before, after=after)
        for path, before, after, _ in (*gone, *(change for change in changes if change.after))
    ]
    store.budget.pin(c.before.content for c in changes if c.before and c.before.content)
    journal.save(store)


def _can_come_back(entry: Entry | None) -> bool:
    return entry is None or entry.kind == "folder" or entry.content is not None
