"""How to get a SQLite database's tables and rows back, keeping the rows added since."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from recovery.checkpoints import Store, databases
from recovery.checkpoints.entries import Change, Entry
from recovery.detection import effects
from recovery.evidence import Evidence
from recovery.evidence.copies import Copy
from recovery.evidence.descriptors import may_be_open
from recovery.repair.actions import RestorePath, RestoreRows
from recovery.repair.advice import ADVICE
from recovery.repair.complaint import Complaint
from recovery.repair.disk import shown
from recovery.repair.file_losses import FileLosses, checkpoint_name
from recovery.repair.losses import Fix, Loss
from recovery.repair.rows import change_rows
from recovery.repair.suspects import Suspect
from recovery.repair.tables import TableLoss, contents, table_losses

MAX_VERSIONS = 10


def losses_between(store: Store, change: Change) -> list[TableLoss]:
    """Between two stored versions. Raises `sqlite3.Error` if one cannot be read."""
    assert change.before
    assert change.after
    with tempfile.TemporaryDirectory() as scratch:
        files = [_extracted(store, entry, scratch) for entry in (change.before, change.after)]
        with _opened(*files) as (good, damaged):
            return list(table_losses(good, damaged, damaged))


def database_losses(
    evidence: Evidence,
    complaint: Complaint,
    suspect: Suspect,
    copies: list[Copy],
    files: FileLosses,
    *,
    wide: bool,
) -> list[Loss]:
    path, change, earlier = suspect.path, suspect.change, suspect.earlier
    if not databases.owns(path):
        whole = files.of(suspect._replace(kind="overwritten")) if change else None
        return [whole] if whole else []
    sources: list[tuple[Copy, Change | None]] = [
        (Copy(path, "checkpoint", checkpoint_name(evidence, each.seen), 0, each.before), each)
        for each in (change, *earlier[:MAX_VERSIONS])
        if each and each.before
    ] or [(copy, None) for copy in sorted(copies, key=lambda copy: -copy.when)]
    subject = shown(path, evidence.root)
    found: dict[str, Loss] = {}
    # Ordinary changes to rows are taken back only if the account is of rows, and nothing is worse.
    is_of_rows = wide and ("database" in complaint.kinds or complaint.mention(path))
    for any_change in (False, True) if is_of_rows else (False,):
        for copy, seen in sources[: 1 if any_change else None]:
            try:
                losses = _against(evidence, copy, seen, complaint, files, any_change=any_change)
                found = {loss.subject: loss for loss in losses} | found
            except sqlite3.Error as error:
                if not found and _is_database(evidence.store, copy):
                    return [_copy_beside(evidence, copy, files, str(error))]
        if found:
            return list(found.values())
    gone = Loss(f"what {subject} held before", "was changed", advice=ADVICE["database"])
    return [] if change else [gone]


def _copy_beside(evidence: Evidence, copy: Copy, files: FileLosses, cause: str | None) -> Loss:
    lack = f"its rows cannot be compared ({cause}), so the copy goes beside it"
    entry = copy.entry._replace(mode=os.stat(copy.path).st_mode & 0o7777)
    action = RestorePath(files.beside(copy), entry, copy.where, copy.file)
    fix = Fix(copy.source, copy.where, [action], lack)
    return Loss(shown(copy.path, evidence.root), "was changed", [fix])


def _against(
    evidence: Evidence,
    copy: Copy,
    change: Change | None,
    complaint: Complaint,
    files: FileLosses,
    *,
    any_change: bool,
) -> list[Loss]:
    """Only grave losses and named tables, unless `any_change`. May raise `sqlite3.Error`."""
    store, path, scratch = evidence.store, copy.path, evidence.scratch
    good, live = copy.file or _extracted(store, copy.entry, scratch), _new_file(scratch)
    databases.snapshot(path, live)
    is_recorded = change and change.seen and change.after and change.after.content
    damaged = _extracted(store, change.after, scratch) if change and is_recorded else live
    with _opened(good, damaged, live) as opened:
        found = list(table_losses(*opened))
    named = [loss for loss in found if complaint.names(loss.table)]
    losing = [loss for loss in named if loss.is_grave or not loss.what.startswith("had ")]
    grave = [loss for loss in found if loss.is_grave]
    found = (named or grave or found) if any_change else (losing or (grave if not named else []))
    lacks = None
    if not copy.is_last_state:
        lacks = f"these are the rows in {copy.where}, which may lack later changes"
    # With no later work and nobody connected, the very bytes can come back.
    whole = None
    if not (databases.has_sidecars(path) or may_be_open(path)) and _mends(found, live, good):
        entry = copy.entry._replace(mode=os.stat(path).st_mode & 0o7777)
        whole = RestorePath(path, entry, copy.where, copy.file, replaces=True)
    too_large = [loss.shortfall for loss in found if loss.edit is None]
    losses = [_copy_beside(evidence, copy, files, cause) for cause in too_large[:1]]
    for loss in found:
        if loss.edit is None:
            continue
        rows = RestoreRows(path, loss.edit, copy.where)
        fix = Fix(
            copy.source, copy.where, [whole or rows], lacks or (None if whole else loss.shortfall)
        )
        subject = f"the table {loss.table} in {shown(path, evidence.root)}"
        losses.append(Loss(subject, loss.what, [fix]))
    return losses


def _is_database(store: Store, copy: Copy) -> bool:
    return databases.owns(copy.file) if copy.file else effects.is_database(store, copy.entry)


def _mends(losses: list[TableLoss], live: str, good: str) -> bool:
    """Whether these edits leave nothing in `live` that is not in `good`."""
    if not any(loss.edit for loss in losses):
        return False
    trial = shutil.copy(live, f"{live}.trial")
    try:
        for loss in losses:
            if loss.edit is None or loss.edit.add_columns:
                return False
            change_rows(trial, loss.edit)
        with _opened(trial, good) as (mended, original):
            return contents(mended) == contents(original)
    except sqlite3.Error:
        return False


@contextmanager
def _opened(*files: str) -> Iterator[list[sqlite3.Connection]]:
    with ExitStack() as stack:
        yield [stack.enter_context(closing(databases.connect(f, "immutable=1"))) for f in files]


def _extracted(store: Store, entry: Entry | None, scratch: str) -> str:
    if not (entry and entry.content and store.objects.has(entry.content)):
        raise sqlite3.OperationalError("no copy of it was kept")
    with open(name := _new_file(scratch), "wb") as file:
        store.objects.copy(entry.content, file)
    return name


def _new_file(scratch: str) -> str:
    return os.path.join(tempfile.mkdtemp(dir=scratch), "copy.sqlite")
