"""Noticing that a file with no copy here is known in another folder, which may be the one meant."""

import os
from collections.abc import Iterator, Sequence

from recovery.checkpoints.entries import is_within
from recovery.evidence import Evidence
from recovery.repair.disk import is_missing
from recovery.repair.losses import Loss

MAX_NAMES = 20


def other_folders(evidence: Evidence, losses: Sequence[Loss]) -> Iterator[tuple[str, str]]:
    """Names, each with a folder that lost it: one above, or a workspace that has been renamed."""
    gone = [loss.subject for loss in losses if loss.fate == "gone" and not loss.fixes]
    names = [name for name in gone[:MAX_NAMES] if not os.path.isabs(name)]
    if not names:
        return
    root, history = evidence.root, evidence.store.history
    folders = [
        folder
        for folder in history.roots()
        if is_within(root, folder) or (is_missing(folder) and not history.knows(root))
    ]
    repository = evidence.repository_around(root)
    tracked = repository.files("HEAD") if repository and repository.top != root else {}
    folders += [repository.top] if repository and tracked else []
    for name in names:
        for folder in folders:
            path = os.path.normpath(os.path.join(folder, name))
            if folder != root and (path in tracked or history.knows(path)) and is_missing(path):
                yield name, folder
                break
