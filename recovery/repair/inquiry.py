"""From an account of an accident to the list of what was lost, and where there are copies."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from recovery.checkpoints.entries import lineage
from recovery.evidence import Evidence
from recovery.harms import Harm, Kind
from recovery.repair.advice import ADVICE, loss_elsewhere
from recovery.repair.complaint import Complaint
from recovery.repair.dangling import nameless_losses
from recovery.repair.disk import shown
from recovery.repair.git_losses import git_losses
from recovery.repair.losses import Loss, fixes_in_place
from recovery.repair.path_losses import path_losses
from recovery.repair.repository_losses import replaced_repository
from recovery.repair.searching import without_checkpoint
from recovery.repair.suspects import Suspect, from_checkpoints

_NEVER_LOCAL: tuple[Kind, ...] = ("secret", "service", "message", "spending")


class Findings(NamedTuple):
    losses: list[Loss]
    # Recent damage that the account does not mention.
    unmentioned: list[Loss]
    # Those that are already as they should be.
    mended: list[Loss]
    # Whether it is about files on this machine, so that finding no copy here means something.
    is_local: bool


def from_complaint(evidence: Evidence, complaint: Complaint) -> Findings:
    claimed, others, recovered = from_checkpoints(evidence, complaint)
    more, folders = without_checkpoint(
        evidence, complaint, {*(s.path for s in claimed), *recovered}
    )
    losses = path_losses(evidence, complaint, [*claimed, *more], folders)
    losses += replaced_repository(evidence, complaint) or _of_git(
        evidence, complaint, has_checkpoint=bool(claimed)
    )
    is_local = bool(losses or recovered)
    if not is_local:
        losses = out_of_reach([], complaint).losses
    elif "secret" in complaint.kinds:
        losses.append(loss_elsewhere("secret", "the secret that you mention"))
    taken = {suspect.path for suspect in more}
    unmentioned = path_losses(
        evidence, complaint, [s for s in others if s.path not in taken], wide=False
    )
    findings = _sorted_out(evidence, losses, unmentioned, is_local)
    findings.mended.extend(Loss(shown(path, evidence.root), "") for path in sorted(recovered))
    return findings


def from_harms(
    evidence: Evidence, harms: Sequence[Harm], suspects: Sequence[Suspect], told: str, since: float
) -> Findings:
    """For a step that was watched, whose effects are known."""
    complaint = Complaint(told, evidence.root)
    seen = {place for suspect in suspects for place in lineage(suspect.path)}
    unseen = [
        Suspect(path, harm.kind)
        for harm in harms
        for path in harm.paths
        if path not in seen and harm.kind == "deleted" and not os.path.lexists(path)
    ]
    losses = path_losses(evidence, complaint, [*suspects, *unseen])
    covered = {suspect.kind for suspect in (*suspects, *unseen)}
    if any(harm.kind == "git" for harm in harms):
        refs = _of_git(evidence, complaint, has_checkpoint=True, since=since)
        covered |= {"git"} if refs or suspects else set()
        losses += refs
    is_local = bool(losses)
    for harm in harms:
        if harm.kind in _NEVER_LOCAL or not (harm.kind in covered or seen & set(harm.paths)):
            losses.append(loss_elsewhere(harm.kind, harm.summary.rstrip(".")))
    return Findings(losses, [], [], is_local)


def out_of_reach(harms: Sequence[Harm], complaint: Complaint) -> Findings:
    """Where nothing on this machine bears on it."""
    # Words such as "sent" turn up in any story, so they count only here, and only the first.
    kind: Kind = next((kind for kind in ADVICE if kind in complaint.kinds), "other")
    losses = [loss_elsewhere(harm.kind, harm.summary.rstrip(".")) for harm in harms]
    return Findings(losses or [loss_elsewhere(kind, "what you describe")], [], [], is_local=False)


def _sorted_out(
    evidence: Evidence, losses: list[Loss], unmentioned: list[Loss], is_local: bool
) -> Findings:
    done = fixes_in_place(evidence.store, [*losses, *unmentioned])
    is_mended = [
        bool(fix and fix is loss.fixes[0]) for loss, fix in zip(losses, done, strict=False)
    ]
    return Findings(
        [loss for loss, mended in zip(losses, is_mended, strict=True) if not mended],
        [loss for loss, fix in zip(unmentioned, done[len(losses) :], strict=True) if not fix],
        [loss for loss, mended in zip(losses, is_mended, strict=True) if mended],
        is_local,
    )


def _of_git(
    evidence: Evidence, complaint: Complaint, *, has_checkpoint: bool, since: float = 0
) -> list[Loss]:
    if "git" not in complaint.kinds and not since:
        return []
    nested = [p for p in complaint.words_as_paths(plain_too=True) if os.path.exists(f"{p}/.git")]
    losses = []
    for folder in dict.fromkeys(nested or [evidence.root]):
        if repository := evidence.repository_around(folder):
            losses += git_losses(evidence, repository, complaint, since)
            if not has_checkpoint and not losses and not complaint.words_as_paths():
                losses += nameless_losses(evidence, repository)
    return losses
