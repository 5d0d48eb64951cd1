"""How to get a repository back when a new one has taken its place: `rm -rf .git; git init`."""

import os
import re
from functools import cache

from recovery.checkpoints.entries import same
from recovery.evidence import Evidence
from recovery.evidence.past_refs import branches_at, ref_checkpoints
from recovery.evidence.repository import Repository
from recovery.repair.actions import RestorePath, RestoreRef, Typed
from recovery.repair.complaint import Complaint
from recovery.repair.disk import entries_now, shown
from recovery.repair.file_losses import checkpoint_name
from recovery.repair.git_losses import spare_branch
from recovery.repair.losses import Fix, Loss

MAX_CHECKPOINTS = 50
_SAYS_SO = r"\.git\b|git init|re-?init"
_MAY_MEAN_IT = rf"{_SAYS_SO}|\brepo(?:sitory)?\b|history|\bcommits\b|branches"
# These can join another repository's without changing what it has.
_SHAREABLE = ("objects", "lfs", "modules", "shallow")


def replaced_repository(evidence: Evidence, complaint: Complaint) -> list[Loss]:
    if not re.search(_MAY_MEAN_IT, complaint.text, re.I):
        return []
    repository = evidence.repository_around(evidence.root)
    if repository is None or complaint.spares(os.path.join(repository.top, ".git")):
        return []
    is_held = cache(lambda tip: repository.ask("for-each-ref", "--count=1", "--contains", tip))
    is_kin = cache(lambda tip: repository.ask("merge-base", tip, "HEAD"))
    is_said = re.search(_SAYS_SO, complaint.text, re.I)
    for number in ref_checkpoints(evidence.store, repository.top)[:MAX_CHECKPOINTS]:
        branches = branches_at(evidence.store, repository.top, number)
        lost = {ref: tip for ref, tip in branches.items() if not is_held(tip)}
        is_another = lost and not any(map(is_kin, branches.values()))
        # If git still has the commits, the first one may only have been amended.
        if is_another and (is_said or not any(map(repository.commit, lost.values()))):
            return [_loss(evidence, repository, number, lost)]
    return []


def _loss(evidence: Evidence, repository: Repository, number: int, lost: dict[str, str]) -> Loss:
    folder, where = os.path.join(repository.top, ".git"), checkpoint_name(evidence, number + 1)
    old = evidence.store.history.at(number, folder)
    is_used = bool(repository.ask("for-each-ref", "--count=1"))
    wanted = {
        path: entry
        for path, entry in old.items()
        if path != folder and not path.endswith(".lock")
        if (not os.path.lexists(path) if _is_shareable(path, folder) else not is_used)
    }
    subject = f"the repository {shown(folder, evidence.root)}"
    if not all(map(evidence.store.can_restore, wanted.values())):
        return Loss(subject, "was replaced", advice="The checkpoint has no whole copy of it.")
    now = entries_now(evidence.store, wanted)
    actions: list[Typed] = [
        RestorePath(path, entry, where, replaces=now[path] is not None)
        for path, entry in sorted(wanted.items())
        if not (same(now[path], entry) or (entry.kind == "folder" and now[path]))
    ]
    shortfall = None
    if is_used:
        actions += [
            RestoreRef(repository.top, spare_branch(repository, _name(ref), tip), tip)
            for ref, tip in lost.items()
        ]
        shortfall = (
            "the new repository has commits and stays, so the old branches go under recovered/, "
            "without their tags, stashes or settings"
        )
    return Loss(subject, "was replaced", [Fix("checkpoint", where, actions, shortfall)])


def _name(ref: str) -> str:
    return ref.removeprefix("refs/heads/")


def _is_shareable(path: str, folder: str) -> bool:
    return path.removeprefix(f"{folder}/").partition("/")[0] in _SHAREABLE
