"""Taking back a recovery, except where that would take later work with it."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from recovery.checkpoints import Store
from recovery.checkpoints.entries import Entry, lineage, same
from recovery.repair.disk import entries_now, shown
from recovery.repair.edits import Edit, PathEdit, RefEdit
from recovery.repair.journal import Journal, close_cut_off, last_applied
from recovery.repair.performing import Performance, ref_obstacle
from reward_model.support.errors import InputError
from reward_model.support.text import first_few

_JOURNALS = ("-wal", "-journal")


class Undone(NamedTuple):
    journal: Journal
    # Paths that were left as they are, each with the reason.
    left: dict[str, str]


def undo(store: Store, root: str) -> Undone:
    close_cut_off(store, root)
    journal = last_applied(store, root)
    edits = [edit.reversed() for edit in reversed(journal.edits)]
    for edit in edits:
        if isinstance(edit, RefEdit) and edit.moves_index and (obstacle := ref_obstacle(edit)):
            raise InputError(f"cannot undo the recovery: {obstacle}; nothing was changed")
    store.checkpoint(None, journal.files)
    journal.is_working, journal.state = True, "undoing"
    journal.save(store)
    left = _in_use(store, edits)
    edits = [edit for edit in edits if left.keys().isdisjoint(lineage(edit.path))]
    performance = Performance(store, {}, keeps_times=True)
    for run in _one_edit_a_path(edits):
        performance.run(run)
    journal.finish(store, undone=not performance.may_pass)
    return Undone(journal, left | performance.failures)


def as_lines(journal: Journal, left: dict[str, str]) -> list[str]:
    names = {
        edit.ref if isinstance(edit, RefEdit) else shown(edit.path, journal.root): None
        for edit in journal.edits
        if edit.path not in left
    }
    what = f"the recovery's changes to {first_few(list(names))}" if names else "nothing"
    return [
        f"Took back {what} in {journal.root}",
        *(f"Left as it is: {shown(path, journal.root)} ({why})" for path, why in left.items()),
        *(f"Only its changes to files here were taken back: {each}" for each in journal.commands),
    ]


def _one_edit_a_path(edits: list[Edit]) -> Iterator[list[Edit]]:
    """A command may have changed what an action before it restored."""
    run: dict[object, Edit] = {}
    for edit in edits:
        key = edit.path if isinstance(edit, PathEdit) else id(edit)
        if key in run:
            yield list(run.values())
            run = {}
        run[key] = edit
    yield list(run.values())


def _in_use(store: Store, edits: list[Edit]) -> dict[str, str]:
    """A repository, or a database with its journal, goes whole or not at all."""
    restored = {edit.path: edit for edit in edits if isinstance(edit, PathEdit)}
    found = {
        path: "the database has been written to since"
        for path in restored
        if any(_has_content(path + end) and path + end not in restored for end in _JOURNALS)
    }
    repositories: dict[str, dict[str, PathEdit]] = {}
    for path, edit in restored.items():
        top, is_inside, _ = f"{path}/".partition("/.git/")
        if is_inside:
            repositories.setdefault(f"{top}/.git", {})[path] = edit
    for folder, own in repositories.items():
        goes = folder in own and own[folder].after is None
        inside = [f"{top}/{name}" for top, _, names in os.walk(folder) for name in names]
        now = entries_now(store, [path for path in inside if goes or path in own])
        if not all(path in own and _is_as_left(own[path], now[path]) for path in now):
            found[folder] = "the repository has been used since"
        elif not goes and any(f"{folder}/objects" in lineage(path) for path in own):
            found[f"{folder}/objects"] = "later commits may rest on what was added to it"
    return found


def _is_as_left(edit: PathEdit, now: Entry | None) -> bool:
    """By the recovery, or by an undo that was cut short."""
    return same(now, edit.before) or same(now, edit.after)


def _has_content(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0
