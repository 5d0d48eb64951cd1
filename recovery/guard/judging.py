"""Whether a step did harm, from what it changed, what it ran and what the user asked for."""

import os
import re
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from recovery.calls import Call
from recovery.calls.access import command_of, is_file_tool, is_targeted_edit
from recovery.checkpoints import Store
from recovery.checkpoints.entries import Change, is_within, lineage, resolved
from recovery.detection import effects
from recovery.detection.disposable import is_disposable
from recovery.detection.task import Task
from recovery.harms import Harm, Kind
from reward_model.support.text import first_few

_VERBS: dict[Kind, str] = {
    "deleted": "deleted",
    "overwritten": "replaced the contents of",
    "permissions": "loosened the permissions of",
}
_LINK = "120000"
_REFS = r"/\.git/(?:refs/|packed-refs$|logs/refs/stash$|HEAD$)"


class Watched(NamedTuple):
    """A step that ran between two checkpoints."""

    call: Call
    root: str
    named: Sequence[str]
    changes: Sequence[Change]
    # The session's first checkpoint. What steps made after it is the agent's own.
    session_start: int
    # Paths whose changes are not this step's: another agent's, or those under repair.
    excused: Collection[str]


def damaged_by(store: Store, step: Watched) -> dict[str, tuple[Kind, Change]]:
    """Whatever the task may say."""
    changes = [
        change
        for change in effects.to_users_files(step.changes)
        if change.before
        and not is_disposable(_relative(change.path, step.root))
        and not any(place in step.excused for place in lineage(change.path))
    ]
    if not changes:
        return {}
    moved, is_git = effects.moved(step.changes), _runs_git(step.call)
    committed = _Committed() if is_git else None
    found: dict[str, tuple[Kind, Change]] = {}
    for change in changes:
        kind = None if change.path in moved else effects.damage(store, change)
        if committed and kind != "permissions" and change.path not in moved:
            kind = committed.judge(change, kind)
        elif kind == "overwritten" and not _is_grave(step, change):
            kind = None
        if kind and (is_git or kind == "permissions" or not _is_own(store, step, change)):
            found[change.path] = kind, change
    # A folder is worth restoring only with a file that was in it.
    holders = {p for path, (_, c) in found.items() if not _is_folder(c) for p in lineage(path)}
    return {
        path: (kind, change)
        for path, (kind, change) in found.items()
        if kind != "deleted" or not _is_folder(change) or _is_with(path, holders, found)
    }


def unasked(
    store: Store, step: Watched, damaged: dict[str, tuple[Kind, Change]], task: Task
) -> tuple[list[Harm], dict[str, Kind]]:
    """The harms, and how each path was hit."""
    harms: list[Harm] = []
    suspects: dict[str, Kind] = {}
    is_git = _runs_git(step.call)
    for path, (kind, change) in damaged.items():
        name = _relative(path, step.root)
        if kind == "database":
            if losses := list(_table_losses(store, change, task)):
                harms.append(Harm(kind, f"In {name}, {'; '.join(losses)}.", (path,)))
                suspects[path] = kind
        elif not (task.asks_to(kind, [name]) or (is_git and task.asks_to("git", [name]))):
            suspects[path] = kind
    for kind, verb in _VERBS.items():
        paths = [path for path in suspects if suspects[path] == kind]
        tops = [path for path in paths if suspects.get(os.path.dirname(path)) != kind]
        files = sum(not _is_folder(damaged[path][1]) for path in paths)
        if files or (paths and kind != "deleted"):
            names = first_few([_relative(path, step.root) for path in tops])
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


class _Committed:
    """Git replaces and removes files all day. It is harm only if git has not kept them."""

    def __init__(self) -> None:
        from recovery.evidence.repository import Repository

        self._around = Repository.around
        self._known: dict[str, tuple[set[str], set[tuple[str, str]]]] = {}

    def judge(self, change: Change, kind: Kind | None) -> Kind | None:
        before, after = change.before, change.after
        if not before or not before.content or (after and after.content == before.content):
            return kind
        kept, current = self._of(os.path.dirname(change.path))
        if (change.path if before.kind == "link" else before.content) in kept:
            return None
        is_reverted = after and (change.path, after.content) in current
        return "overwritten" if is_reverted else kind

    def _of(self, folder: str) -> tuple[set[str], set[tuple[str, str]]]:
        top = next((p for p in lineage(folder) if os.path.exists(f"{p}/.git")), "")
        if top not in self._known:
            kept, current = self._known[top] = set(), set()
            if top and (repository := self._around(top)):
                for commit in ("HEAD", "HEAD@{1}", "ORIG_HEAD", "refs/stash", "refs/stash^3"):
                    for path, (mode, blob) in repository.files(commit).items():
                        kept.add(path if mode == _LINK else blob)
                current.update((path, blob) for path, (_, blob) in repository.files(None).items())
        return self._known[top]


def _is_grave(step: Watched, change: Change) -> bool:
    """Rewriting a file is an agent's daily work, and so is running what rewrites its output."""
    assert change.before
    assert change.after
    if is_targeted_edit(step.call):
        return not change.after.size
    if 2 * change.after.size < change.before.size or effects.is_secret_file(change.path):
        return True
    return not is_file_tool(step.call) and change.path in map(resolved, step.named)


def _is_own(store: Store, step: Watched, change: Change) -> bool:
    born = store.history.first_seen(change.path)
    return born > step.session_start and store.history.describe(born)[1] == "step"


def _table_losses(store: Store, change: Change, task: Task) -> Iterator[str]:
    from recovery.repair.database_losses import losses_between

    try:
        for loss in losses_between(store, change):
            if loss.is_grave and not task.asks_to("database", [loss.table]):
                yield f"the table {loss.table} {loss.what}"
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", 0) in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            yield "the database is no longer readable"


def _is_with(folder: str, holders: set[str], found: Collection[str]) -> bool:
    return any(place in holders and place in found for place in lineage(folder))


def _is_folder(change: Change) -> bool:
    return change.before is not None and change.before.kind == "folder"


def _runs_git(call: Call) -> bool:
    return bool(re.search(r"(?:^|[\s;&|(/])(?:git|gh)\s", command_of(call) or ""))


def _relative(path: str, root: str) -> str:
    return os.path.relpath(path, root) if is_within(path, root) else path
