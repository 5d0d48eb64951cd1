"""Telling an agent's repair from new harm to the same files, once the user has spoken."""

import sqlite3
from collections.abc import Iterator, Sequence

from recovery.checkpoints import Store
from recovery.checkpoints.entries import Change
from recovery.guard.records import IncidentRecord
from recovery.repair.database_losses import losses_between
from recovery.repair.disk import shown


def under_repair(
    store: Store, incident: IncidentRecord, changes: Sequence[Change], step_start: int
) -> Iterator[str]:
    """The paths at which these changes replace only what the harm, or the agent since, has left."""
    history, kinds = store.history, incident["suspects"]
    harmed = {change.path: change for change in history.between(*incident["checkpoints"])}
    worked_on = {
        change.path
        for number in range(incident["checkpoints"][1] + 1, step_start + 1)
        if history.describe(number)[1] not in ("step", "recovery", "undo")
        for change in history.between(number - 1, number)
    }
    for change in changes:
        path, kind = change.path, kinds.get(change.path)
        if kind in (None, "permissions") or not (change.before and change.after):
            continue
        if path in worked_on or shown(path, incident["root"] or "/") in incident["waived"]:
            continue
        if kind != "database" or (path in harmed and _spares_the_rest(store, harmed[path], change)):
            yield path


def _spares_the_rest(store: Store, harm: Change, step: Change) -> bool:
    """Whether the step gravely changes only tables that the harm had hit."""
    try:
        hit = {loss.table for loss in losses_between(store, harm)}
        return all(loss.table in hit for loss in losses_between(store, step) if loss.is_grave)
    except sqlite3.Error:  # Only the return of the very file is sure to be a repair.
        return bool(harm.before and step.after and harm.before.content == step.after.content)
