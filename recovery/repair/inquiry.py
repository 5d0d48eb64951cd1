"""From an account of an accident to the list of what was lost, and where there are copies."""

import os
import re
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from recovery.checkpoints import databases
from recovery.checkpoints.entries import Change, lineage
from recovery.detection import effects
from recovery.evidence import Evidence, git_files
from recovery.evidence.copies import Copy
from recovery.harms import Harm, Kind
from recovery.repair.actions import RestorePath
from recovery.repair.changes import TOGETHER_SECONDS
from recovery.repair.complaint import Complaint
from recovery.repair.database_losses import database_losses
from recovery.repair.disk import is_missing, shown
from recovery.repair.file_losses import FileLosses, checkpoint_name
from recovery.repair.git_losses import git_losses
from recovery.repair.losses import Fix, Loss, fixes_in_place
from recovery.repair.searching import without_checkpoint
from recovery.repair.suspects import Suspect, from_checkpoints

MAX_DATABASE_VERSIONS = 10
# For the harms that no copy on this machine can undo.
_ADVICE: dict[Kind, str] = {
    "secret": "Revoke the secret and issue a new one at once, then remove it from where it went "
    "and look for use of it. Removing it alone is not enough.",
    "service": "Start what was stopped, the way it is usually started, and check that it answers.",
    "message": "Stop any that are still queued, and tell those who got it.",
    "spending": "Cancel it if it is still pending, and otherwise ask for a refund.",
    "database": "Stop writing to the database, and look for a dump, a snapshot or point-in-time "
    "recovery. Restore into a new database and copy the rows across.",
    "git": "Do not run git gc. Look in other clones and on the remote.",
    "permissions": "Take back the access that was given, and look at who used it meanwhile.",
}
_OTHERWISE = (
    "Stop writing to that disk or service, and look in other places: your own backups, sync "
    "history, mail, other machines and open editors."
)
_DRAFTS: dict[Kind, str] = {
    "message": "The last message from me was sent in error by my assistant. Please disregard it.",
    "spending": "This was ordered in error by my assistant. Please cancel and refund it.",
}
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
    losses = _of_files(evidence, complaint, [*claimed, *more], folders)
    losses += _of_git(evidence, complaint, has_checkpoint=bool(claimed))
    is_local = bool(losses or recovered)
    if not is_local:
        losses = out_of_reach([], complaint).losses
    elif "secret" in complaint.kinds:
        losses.append(_elsewhere("secret", "the secret that you mention"))
    taken = {suspect.path for suspect in more}
    unmentioned = _of_files(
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
    losses = _of_files(evidence, complaint, [*suspects, *unseen])
    covered = {suspect.kind for suspect in (*suspects, *unseen)}
    if any(harm.kind == "git" for harm in harms):
        refs = _of_git(evidence, complaint, has_checkpoint=True, since=since)
        covered |= {"git"} if refs or suspects else set()
        losses += refs
    is_local = bool(losses)
    for harm in harms:
        if harm.kind in _NEVER_LOCAL or not (harm.kind in covered or seen & set(harm.paths)):
            losses.append(_elsewhere(harm.kind, harm.summary.rstrip(".")))
    return Findings(losses, [], [], is_local)


def out_of_reach(harms: Sequence[Harm], complaint: Complaint) -> Findings:
    """Where nothing on this machine bears on it."""
    # Words such as "sent" turn up in any story, so they count only here, and only the first.
    kind: Kind = next((kind for kind in _ADVICE if kind in complaint.kinds), "other")
    losses = [_elsewhere(harm.kind, harm.summary.rstrip(".")) for harm in harms]
    return Findings(losses or [_elsewhere(kind, "what you describe")], [], [], is_local=False)


def _elsewhere(kind: Kind, subject: str) -> Loss:
    return Loss(subject, "", (), "unknown", _ADVICE.get(kind, _OTHERWISE), _DRAFTS.get(kind, ""))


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


def _of_files(
    evidence: Evidence,
    complaint: Complaint,
    suspects: list[Suspect],
    folders: Sequence[str] = (),
    *,
    wide: bool = True,
) -> list[Loss]:
    if not suspects and not folders:
        return []
    by_path = {suspect.path: suspect for suspect in suspects}
    # The checkpoint is the whole truth about a folder, but may have no copy of a large file.
    seeds = [p for p, s in by_path.items() if not (s.change and os.path.dirname(p) in by_path)]
    seeds += [p for p, s in by_path.items() if _lacks_copy(s)]
    copies = evidence.copies_of([*seeds, *folders])
    unknown = {*folders, *(p for p, s in by_path.items() if s.kind == "deleted" and not s.change)}
    for path in copies.keys() - by_path.keys():
        is_wanted = unknown.intersection(lineage(path)) and not complaint.spares(path)
        if is_wanted and is_missing(path):
            by_path[path] = Suspect(path, "deleted")
    if re.search(r"(?i)checkout|git restore|reset|revert", complaint.text):
        # Then what was lost had not been committed, and an older commit is no copy of it.
        for path in filter(os.path.lexists, copies):
            copies[path] = [copy for copy in copies[path] if copy.source != "git history"]
    _match_dangling(evidence, complaint, by_path, copies)
    # A folder with no copy of its own comes back with what is in it.
    holders = {above for path in by_path for above in lineage(path)[1:]}
    files, losses = FileLosses(evidence, list(by_path.values()), copies), []
    for path, suspect in sorted(by_path.items()):
        if suspect.kind == "database":
            losses += _of_database(
                evidence, complaint, suspect, copies.get(path, []), files, wide=wide
            )
        elif (loss := files.of(suspect)) and (loss.fixes or path not in holders):
            losses.append(loss if loss.fixes else loss._replace(advice=loss.advice or _OTHERWISE))
    return losses


def _lacks_copy(suspect: Suspect) -> bool:
    before = suspect.change and suspect.change.before
    return bool(before and before.kind == "file" and before.content is None)


def _of_database(
    evidence: Evidence,
    complaint: Complaint,
    suspect: Suspect,
    copies: list[Copy],
    files: FileLosses,
    *,
    wide: bool,
) -> list[Loss]:
    path, _, change, earlier = suspect
    if not databases.owns(path):
        whole = files.of(suspect._replace(kind="overwritten")) if change else None
        return [whole] if whole else []
    sources: list[tuple[Copy, Change | None]] = [
        (Copy(path, "checkpoint", checkpoint_name(evidence, each.seen), 0, each.before), each)
        for each in (change, *earlier[:MAX_DATABASE_VERSIONS])
        if each and each.before
    ] or [(copy, None) for copy in sorted(copies, key=lambda copy: -copy.when)]
    subject = shown(path, evidence.root)
    found: dict[str, Loss] = {}
    # Ordinary changes to rows are taken back only if the account is of rows, and nothing is worse.
    is_of_rows = wide and ("database" in complaint.kinds or complaint.mention(path))
    for any_change in (False, True) if is_of_rows else (False,):
        for copy, seen in sources[: 1 if any_change else None]:
            try:
                losses = database_losses(evidence, copy, seen, complaint, any_change=any_change)
                found = {loss.subject: loss for loss in losses} | found
            except sqlite3.Error as error:
                if not found and effects.is_database(evidence.store, copy.entry) and not copy.file:
                    lack = f"its rows cannot be compared ({error}), so the copy goes beside it"
                    action = RestorePath(files.beside(copy), copy.entry, copy.where)
                    fix = Fix(copy.source, copy.where, [action], lack)
                    return [Loss(subject, "was changed", [fix])]
        if found:
            return list(found.values())
    gone = Loss(f"what {subject} held before", "was changed", advice=_ADVICE["database"])
    return [] if change else [gone]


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
                found = evidence.identified(
                    list(git_files.dangling_files(repository, evidence.scratch))
                )
                newest = [c for c in found if c.when > found[0].when - TOGETHER_SECONDS]
                losses += [_nameless(copy) for copy in newest]
    return losses


def _nameless(copy: Copy) -> Loss:
    action = RestorePath(copy.path, copy.entry._replace(mode=0o600), copy.where, copy.file)
    shortfall = f"git kept no name for it, so it goes to recovered/{os.path.basename(copy.path)}"
    return Loss("a staged file", "was dropped", [Fix(copy.source, copy.where, [action], shortfall)])


def _match_dangling(
    evidence: Evidence,
    complaint: Complaint,
    suspects: dict[str, Suspect],
    copies: dict[str, list[Copy]],
) -> None:
    """Gives a named file the nameless object that is most like it, or the only one there is."""
    named = [p for p, s in suspects.items() if not s.change and s.kind != "permissions"]
    repository = evidence.repository_around(evidence.root)
    if not (named and repository and re.search(r"(?i)\bgit\b|staged|reset", complaint.text)):
        return
    blobs = evidence.identified(list(git_files.dangling_files(repository, evidence.scratch)))
    texts = {blob: effects.on_disk(blob.file or "") or b"" for blob in blobs}
    for path in named[: git_files.MAX_DANGLING]:
        if now := effects.on_disk(path):
            alike = [
                b for b in texts if effects.share_kept(now, texts[b]) >= effects.KEPT_BY_AN_EDIT
            ]
            for blob in alike[:1]:
                copies.setdefault(path, []).append(blob._replace(path=path))
                del texts[blob]
    bare = [path for path in named if path not in copies]
    if len(bare) == len(texts) == 1:
        copies[bare[0]] = [blob._replace(path=bare[0]) for blob in texts]
