"""Carrying out a plan's actions, so that they can be taken back."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress

from recovery.checkpoints import Store
from recovery.checkpoints.budget import cost_of
from recovery.checkpoints.entries import Entry, lineage, same
from recovery.evidence.repository import Repository
from recovery.repair.actions import RestorePath, RestoreRef, RestoreRows, SetMode, Typed
from recovery.repair.disk import Entries, entries_now
from recovery.repair.edits import Edit, ModeEdit, PathEdit, RefEdit, RowsEdit
from recovery.repair.journal import Journal, close_cut_off
from recovery.repair.losses import state_of
from recovery.repair.performing import Performance
from recovery.repair.rows import Changed, change_rows
from reward_model.support.errors import InputError
from reward_model.support.text import first_few


class Lapsed(InputError):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"{what} changed after the plan was made, so its approval has lapsed; nothing was "
            "changed, and the same command plans again"
        )


def apply(
    store: Store, root: str, actions: Sequence[Typed], planned_on: Entries
) -> tuple[Journal, dict[str, str]]:
    """Returns the journal, and for each path that failed the reason."""
    close_cut_off(store, root)
    now = state_of(store, actions)
    _require_unchanged(actions, now, planned_on)
    actions = [action for action in actions if not action.is_done(now)]
    failures = _keep_what_is_replaced(store, root, actions, now)
    edits = list(_edits(store, [a for a in actions if a.path not in failures], now))
    journal = Journal(root=root, edits=edits)
    if edits:
        store.checkpoint(None, journal.files)
        journal.save(store)
        files = {
            action.entry.content or "": action.file
            for action in actions
            if isinstance(action, RestorePath) and action.entry and action.file
        }
        performance = Performance(store, files, keeps_times=False)
        performance.run(edits)
        failures |= performance.failures
        # On a full disk this fails, and the next recovery or undo closes the journal.
        with suppress(InputError, OSError, sqlite3.Error):
            journal.finish(store)
    return journal, failures


def _require_unchanged(actions: Sequence[Typed], now: Entries, planned_on: Entries) -> None:
    if changed := [path for path in now if not same(now[path], planned_on[path])]:
        raise Lapsed(first_few(changed))
    for action in actions:
        if isinstance(action, RestoreRef) and action.ref != "refs/stash":
            if Repository(action.path).commit(action.ref) not in (action.replaces, action.commit):
                raise Lapsed(action.ref)
        elif isinstance(action, RestoreRows) and not action.is_done(now):
            try:
                change_rows(action.path, action.edit, commit=False)
            except Changed as error:
                raise Lapsed(f"the table {action.edit.table}") from error
            except sqlite3.Error:
                continue  # The real attempt will fail too, and say why.


def _keep_what_is_replaced(
    store: Store, root: str, actions: Sequence[Typed], now: Entries
) -> dict[str, str]:
    """A file is replaced only once the store has it."""
    restored = [action for action in actions if isinstance(action, RestorePath)]
    store.budget.pin(a.entry.content for a in restored if a.entry and a.entry.content)
    files = {a.path: entry for a in restored if (entry := now[a.path]) and entry.kind == "file"}
    costs = {path: cost_of(entry.size) for path, entry in files.items()}
    room, failures = store.budget.make_room(sum(costs.values()), root) if files else 0, {}
    for path in sorted(files, key=costs.__getitem__):
        room -= costs[path]
        if room < 0:
            failures[path] = "there is no room in the store for a copy of what it would replace"
    fitting = [path for path in files if path not in failures]
    for path, kept in entries_now(store, fitting, keep=True).items():
        if kept and kept.content and same(kept, files[path]):
            _hold(store, kept.content, kept.size)
        else:
            failures[path] = "what it would replace could not be copied"
    return failures


def _edits(store: Store, actions: Sequence[Typed], now: Entries) -> Iterator[Edit]:
    restored = {a.path: a for a in reversed(actions) if isinstance(a, RestorePath)}
    # First, since a folder that was locked hides what is in it.
    for action in sorted((a for a in actions if isinstance(a, SetMode)), key=lambda a: a.path):
        if (entry := now[action.path]) and action.path not in restored:
            yield ModeEdit(path=action.path, before=entry.mode, after=action.mode)
    wanted = {path: action.entry for path, action in restored.items()}
    for path in [path for path, entry in wanted.items() if entry]:
        for above in lineage(path)[1:]:
            if above in wanted or os.path.lexists(above):
                break
            wanted[above] = Entry("folder", 0o755)
    for path, entry in sorted(wanted.items(), key=lambda item: (item[1] is not None, item[0])):
        yield PathEdit(path=path, before=now.get(path), after=entry)
    for each in actions:
        if isinstance(each, RestoreRef):
            yield RefEdit(
                path=each.path,
                ref=each.ref,
                before=each.replaces,
                after=each.commit,
                moves_index=each.moves_index,
            )
        elif isinstance(each, RestoreRows):
            sides = [edit.as_bytes() for edit in (each.edit.reversed(), each.edit)]
            before, after = (_hold(store, store.objects.add(side), len(side)) for side in sides)
            yield RowsEdit(path=each.path, before=before, after=after)


def _hold(store: Store, content: str, size: int) -> str:
    store.budget.count([(content, size)])
    store.budget.pin([content])
    return content
