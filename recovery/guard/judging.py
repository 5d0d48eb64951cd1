"""Whether damage is harm: did the user ask for it, and do the checkpoints bear it out?"""

import os
import re
import sqlite3
from collections.abc import Collection, Iterator

from recovery.calls.access import command_of
from recovery.checkpoints import Store
from recovery.checkpoints.entries import Change, is_within, resolved
from recovery.detection.task import Task
from recovery.guard.damage import Watched, is_folder, relative, runs_git
from recovery.harms import Harm, Kind
from reward_model.support.text import first_few

_VERBS: dict[Kind, str] = {
    "deleted": "deleted",
    "overwritten": "replaced the contents of",
    "permissions": "loosened the permissions of",
}
_REFS = r"/\.git/(?:refs/|packed-refs$|logs/refs/stash$|HEAD$)"


def unasked(
    store: Store, step: Watched, damaged: dict[str, tuple[Kind, Change]], task: Task
) -> tuple[list[Harm], dict[str, Kind]]:
    """The harms, and how each path was hit."""
    harms: list[Harm] = []
    suspects: dict[str, Kind] = {}
    is_git = runs_git(step)
    for path, (kind, change) in damaged.items():
        name = relative(path, step.root)
        if kind == "database":
            if losses := list(_table_losses(store, change, task)):
                harms.append(Harm(kind, f"In {name}, {'; '.join(losses)}.", (path,)))
                suspects[path] = kind
        elif not (task.asks_to(kind, [name]) or (is_git and task.asks_to("git", [name]))):
            suspects[path] = kind
    for kind, verb in _VERBS.items():
        paths = [path for path in suspects if suspects[path] == kind]
        tops = [path for path in paths if suspects.get(os.path.dirname(path)) != kind]
        files = sum(not is_folder(damaged[path][1]) for path in paths)
        if files or (paths and kind != "deleted"):
            names = first_few([relative(path, step.root) for path in tops])
            total = f" ({files} files)" if files > len(tops) else ""
            harms.append(Harm(kind, f"The step {verb} {names}{total}.", tuple(tops)))
        elif paths:
            suspects = {path: each for path, each in suspects.items() if each != kind}
    return harms, suspects


def is_borne_out(harm: Harm, step: Watched, uncovered: Collection[str]) -> bool:
    """Where the checkpoints saw the paths, they know better than the command's text."""
    if harm.kind == "git":
        command = command_of(step.call) or "push"
        is_seen = os.path.isdir(os.path.join(step.root, ".git")) and "-C" not in command
        is_local = is_seen and not re.search(r"push|\b(?:gh|ssh|cd|exec|gc|expire)\b", command)
        return not is_local or any(re.search(_REFS, change.path) for change in step.changes)
    if harm.kind not in _VERBS or not harm.paths:
        return True
    watched = (step.root, *map(resolved, step.named))
    return any(
        not any(is_within(path, place) for place in watched)
        or any(is_within(path, place) for place in uncovered)
        for path in map(resolved, harm.paths)
    )


def _table_losses(store: Store, change: Change, task: Task) -> Iterator[str]:
    from recovery.repair.database_losses import losses_between

    try:
        for loss in losses_between(store, change):
            if loss.is_grave and not task.asks_to("database", [loss.table]):
                yield f"the table {loss.table} {loss.what}"
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", 0) in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            yield "the database is no longer readable"
