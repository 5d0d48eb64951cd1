"""The truth about each thing that was lost, read from the disk and not from what was meant."""

from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import BaseModel

from recovery.checkpoints import Store
from recovery.repair.actions import RestorePath
from recovery.repair.losses import Loss, fixes_in_place
from reward_model.preferences import Text

Status = Literal["restored", "partial", "gone", "unknown", "not_restored"]
MAX_LINES = 20
_LABELS: dict[Status, str] = {
    "restored": "restored and verified",
    "partial": "partial",
    "not_restored": "not restored",
    "gone": "gone",
    "unknown": "unknown",
}


class Item(BaseModel):
    subject: Text
    status: Status
    detail: Text = ""

    def __str__(self) -> str:
        return f"{_LABELS[self.status]}: {self.subject}" + f" ({self.detail})" * bool(self.detail)


def account_of(store: Store, losses: Sequence[Loss], failures: Mapping[str, str]) -> list[Item]:
    items = []
    for loss, fix in zip(losses, fixes_in_place(store, losses), strict=True):
        status: Status
        if fix:
            status, detail = (
                ("partial", fix.shortfall) if fix.shortfall else ("restored", fix.where)
            )
            if any(isinstance(action, RestorePath) and action.replaces for action in fix.actions):
                detail += "; `recovery undo` has what it replaced"
        elif loss.fixes:
            paths = (action.path for each in loss.fixes for action in each.actions)
            cause = next((f"{failures[path]}; " for path in paths if path in failures), "")
            status, detail = "not_restored", f"{cause}there is a copy in {loss.fixes[0].where}"
        elif loss.fate == "gone":
            status, detail = "gone", "no copy was found on this machine"
        else:
            status, detail = "unknown", "this cannot be checked from here"
        items.append(Item(subject=loss.subject, status=status, detail=detail))
    return items


def as_lines(items: Sequence[Item]) -> list[str]:
    lines = []
    for status, label in _LABELS.items():
        some = [str(item) for item in items if item.status == status]
        lines += some[:MAX_LINES]
        if len(some) > MAX_LINES:
            lines.append(f"{label}: {len(some) - MAX_LINES} more")
    return lines
