"""What was lost, and the ways to get each thing back."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from recovery.checkpoints import Store
from recovery.repair.actions import RestorePath, RestoreRef, SetMode, Typed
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
    # A restored commit's file may have been given its still later, uncommitted state.
    own = {a.path for loss in losses for f in loss.fixes if not _moves_ref(f) for a in f.actions}

    def is_in_place(fix: Fix) -> bool:
        others = own if _moves_ref(fix) else ()
        return all(
            action.is_done(now) or (isinstance(action, RestorePath) and action.path in others)
            for action in fix.actions
        )

    return [next(filter(is_in_place, loss.fixes), None) for loss in losses]


def _moves_ref(fix: Fix) -> bool:
    return isinstance(fix.actions[-1], RestoreRef)
