"""The two checkpoints around a step, and the harms between them."""

import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from recovery.calls import Call
from recovery.calls.access import command_of, is_file_tool, is_targeted_edit, named_paths
from recovery.checkpoints import Store
from recovery.checkpoints.entries import Change, is_within, resolved
from recovery.guard import records
from recovery.guard.records import Session, StepRecord
from recovery.harms import Harm, Kind
from recovery.masking import is_secret_file, mask
from reward_model.support.text import clip_middle

if TYPE_CHECKING:
    from recovery.detection.task import Task

# Well within the time that a hook is given.
CHECKPOINT_SECONDS = 15
MAX_STEPS = 20
# A step that has not ended after this long was cancelled.
_LONGEST_STEP = 900
_SMALLEST_PAGE = 512
_MASKED_CHARACTERS = 100_000


class Ending(NamedTuple):
    name: str
    session: Session
    root: str
    call: Call
    step: str


class Verdict(NamedTuple):
    harms: list[Harm]
    suspects: dict[str, Kind]
    checkpoints: tuple[int, int] = (0, 0)
    since: float = 0


def begin(store: Store, session: Session, root: str, call: Call, step: str) -> dict[str, str]:
    """Returns what the checkpoint could not cover."""
    paths = named_paths(call)
    number, not_covered = store.checkpoint(root, paths, seconds=CHECKPOINT_SECONDS)
    if session["first_checkpoint"] is None:
        session["first_checkpoint"] = number
    steps = dict(list(session["steps"].items())[-MAX_STEPS:])
    steps[step] = StepRecord(
        checkpoint=number, paths=paths, started=time.time(), ended=None, harmed=[]
    )
    session["steps"] = steps
    return not_covered


def end(store: Store, ending: Ending, suggested: list[Harm], task: "Callable[[], Task]") -> Verdict:
    """`suggested` are the harms that the call's text shows."""
    name, session, root, call, step = ending
    record = session["steps"].get(step)
    if record is None or record["ended"]:
        return Verdict(suggested, {}, since=time.time() - _LONGEST_STEP)
    record["ended"] = time.time()
    first, named = record["checkpoint"], record["paths"]
    workspace = None if is_file_tool(call) and named else root
    last, not_covered = store.checkpoint(workspace, named, "step", CHECKPOINT_SECONDS)
    places = {root, *map(resolved, named), *map(os.path.realpath, named)}
    changes = [
        change
        for change in (store.history.between(first, last) if last > first else ())
        if any(is_within(change.path, place) for place in places)
    ]
    if not suggested and all(_is_everyday(change, call, places) for change in changes):
        return Verdict([], {})

    from recovery.guard import damage, judging

    excused = _excused(store, name, session, record, last)
    excused |= _under_repair(store, session, changes, first)
    watched = damage.Watched(call, root, named, changes, session["first_checkpoint"] or 0, excused)
    damaged = damage.damaged_by(store, watched)
    harms, suspects = judging.unasked(store, watched, damaged, task()) if damaged else ([], {})
    record["harmed"] = [path for harm in harms for path in harm.paths]
    has_rows = any(harm.kind == "database" for harm in harms)
    harms += [
        harm
        for harm in suggested
        if (harm.kind == "git" and suspects)
        or (
            judging.is_borne_out(harm, watched, not_covered)
            and not (has_rows and harm.kind == "database")
        )
    ]
    if harms:
        store.budget.pin(c.before.content for c in changes if c.before and c.before.content)
    return Verdict(harms, suspects, (first, last), record["started"])


def masked_command(call: Call) -> str:
    return masked_ends(command_of(call) or f"{call.tool} {dict(call.arguments)}")


def masked_ends(text: str) -> str:
    """Far more than is shown, since half a secret has no shape. All of it would take too long."""
    return mask(clip_middle(text, _MASKED_CHARACTERS))


def _is_everyday(change: Change, call: Call, named: set[str]) -> bool:
    """Told from sizes and names alone, which spares most steps the reading of any file."""
    path, before, after, _ = change
    if before is None:
        return True
    if after is None or (before.kind, before.mode) != (after.kind, after.mode):
        return False
    if is_targeted_edit(call):
        return after.size > 0
    may_be_database = before.size % _SMALLEST_PAGE == 0
    may_be_reverted = "git" in (command_of(call) or "") or "/.git/" in path
    has_shrunk = 2 * after.size < before.size
    is_special = may_be_database or may_be_reverted or is_secret_file(path)
    return not (has_shrunk or is_special or path in named)


def _excused(store: Store, name: str, session: Session, own: StepRecord, last: int) -> set[str]:
    excused = {
        resolved(path)
        for other in records.other_sessions(store, name)
        for step in other["steps"].values()
        if (step["ended"] or step["started"] + _LONGEST_STEP) > own["started"]
        for path in step["paths"]
    } - set(map(resolved, own["paths"]))
    # Calls made together see the same harm, and the first to end may still be waiting for plans.
    for step in session["steps"].values():
        excused.update(step["harmed"] if (step["ended"] or 0) > own["started"] else ())
    for number in range(own["checkpoint"] + 1, last + 1):
        if store.history.describe(number)[1] in ("recovery", "undo"):
            excused.update(change.path for change in store.history.between(number - 1, number))
    return excused


def _under_repair(store: Store, session: Session, changes: list[Change], first: int) -> set[str]:
    paths: set[str] = set()
    for incident in (records.read_incident(store, each) for each in session["incidents"]):
        if incident["state"] == "closed":
            continue
        if not incident["messages"]:
            paths.update(path for path in incident["suspects"] if not os.path.isdir(path))
        elif any(change.path in incident["suspects"] for change in changes):
            from recovery.guard.repairs import under_repair

            paths.update(under_repair(store, incident, changes, first))
    return paths
