"""Where a repository's branches stood at a checkpoint, read from the copy of its `.git`."""

import os
import re

from recovery.checkpoints import Store
from recovery.detection.effects import sample

_ID = r"[0-9a-f]{40}(?:[0-9a-f]{24})?"


def ref_checkpoints(store: Store, top: str) -> list[int]:
    """The last checkpoint, and the last one before each change to a branch. Newest first."""
    if not store.history.knows(f"{top}/.git"):
        return []
    changed = [store.history.that_changed(f"{top}/.git/{n}") for n in ("refs/heads", "packed-refs")]
    numbers = {store.history.latest(), *(number - 1 for some in changed for number in some)}
    return sorted(numbers, reverse=True)


def branches_at(store: Store, top: str, number: int) -> dict[str, str]:
    """Each branch's full name and its commit."""
    packed = _texts_at(store, top, number, "packed-refs").get("packed-refs", "")
    found = {ref: tip for tip, ref in re.findall(rf"(?m)^({_ID}) (refs/heads/\S+)$", packed)}
    loose = _texts_at(store, top, number, "refs/heads")
    return found | {ref: tip for ref, tip in loose.items() if re.fullmatch(_ID, tip)}


def head_at(store: Store, top: str, number: int) -> str | None:
    head = _texts_at(store, top, number, "HEAD").get("HEAD", "")
    if re.fullmatch(_ID, head):
        return head
    return branches_at(store, top, number).get(head.removeprefix("ref: "))


def _texts_at(store: Store, top: str, number: int, name: str) -> dict[str, str]:
    return {
        path.removeprefix(f"{top}/.git/"): os.fsdecode(sample(store, entry) or b"").strip()
        for path, entry in store.history.at(number, f"{top}/.git/{name}").items()
    }
