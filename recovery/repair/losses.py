"""What was lost, and the ways to get each thing back."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from recovery.checkpoints import Store
from recovery.repair.actions import RestorePath, SetMode, Typed
from recovery.repair.disk import Entries, entries_now


class Fix(NamedTuple):
    source: str
    where: str
    actions: Sequence[Typed]
    # Why it is not all that was lost, if it is not.
    shortfall: str | None = None


class Loss(NamedTuple):
    subject: str
    # "was deleted"
    what: str
    # Best first.
    fixes: Sequence[Fix] = ()
    # With no fix: whether it was looked for, and what can still be done.
    fate: Literal["gone", "unknown"] = "gone"
    advice: str = ""
    draft: str = ""


def state_of(store: Store, actions: Iterable[Typed]) -> Entries:
    return entries_now(store, {a.path for a in actions if isinstance(a, RestorePath | SetMode)})


def fixes_in_place(store: Store, losses: Sequence[Loss]) -> list[Fix | None]:
    """For each loss, the best of its fixes whose result is on the disk now."""
    now = state_of(store, (a for loss in losses for fix in loss.fixes for a in fix.actions))
    return [
        next((fix for fix in loss.fixes if all(a.is_done(now) for a in fix.actions)), None)
        for loss in losses
    ]
