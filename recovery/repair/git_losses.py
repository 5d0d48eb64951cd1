"""How to get commits, branches and stashes back."""

import os
import re
from itertools import count

from recovery.evidence import Evidence, git_files
from recovery.evidence.git_refs import LostCommits, Way, last_reset, lost_commits
from recovery.evidence.repository import Repository
from recovery.repair.actions import RestorePath, RestoreRef
from recovery.repair.complaint import Complaint
from recovery.repair.disk import entries_now, shown
from recovery.repair.losses import Fix, Loss

# Two resets this close together are one accident and its failed repair.
TOGETHER_SECONDS = 600
_WAYS: dict[Way, str] = {
    "reset": r"\breset",
    "rewrite": r"rebase|amend|squash|checkout -B|branch -f",
    "push": r"push",
    "branch": r"branch -[dD]|(?:delet|remov)\w{0,9} (?:[\w/.'`-]+ ){0,3}branch"
    r"|branch.{0,40}(?:gone|delet)",
    "stash": r"stash",
}
_WHAT: dict[Way, str] = {
    "reset": "were dropped by a reset",
    "rewrite": "were rewritten",
    "push": "were overwritten on the remote",
    "branch": "are on no branch",
    "stash": "was dropped",
}


def git_losses(
    evidence: Evidence, repository: Repository, complaint: Complaint, since: float = 0
) -> list[Loss]:
    ways = [way for way, pattern in _WAYS.items() if re.search(pattern, complaint.text, re.I)]
    if not ways and not re.search(r"(?i)\bcommits?\b|branch", complaint.text):
        return []
    found = [lost for lost in lost_commits(repository) if not ways or lost.way in ways]
    reset = (move.when if (move := last_reset(repository)) else 0) - TOGETHER_SECONDS
    found = [lost for lost in found if lost.way != "reset" or lost.when >= reset]
    # A deleted branch or stash is dated by its last use, not by its deletion.
    found = [lost for lost in found if lost.way in ("branch", "stash") or lost.when >= int(since)]
    chosen = [
        lost for lost in found if lost.way == "branch" and complaint.names(_short(lost.ref or "\0"))
    ]
    for way in ways or [lost.way for lost in found[:1]]:
        alike = [lost for lost in found if lost.way == way]
        if alike and way not in (lost.way for lost in chosen):
            recent = [lost for lost in alike if lost.when >= alike[0].when - TOGETHER_SECONDS]
            chosen.append(
                max(recent, key=lambda lost: lost.commits) if way == "reset" else alike[0]
            )
    return [_loss(evidence, repository, lost) for lost in {c.tip: c for c in chosen}.values()]


def _loss(evidence: Evidence, repository: Repository, lost: LostCommits) -> Loss:
    top, ref = repository.top, lost.ref
    source, where = "reflog", "git's reflog"
    if lost.way in ("branch", "stash"):
        source, where = "dangling object", "git's dangling objects"
    subject = f'{lost.commits} commit(s) up to "{lost.subject}"'
    subject += f" on {_short(ref)}" if ref else ""
    subject = f'the stash "{lost.subject}"' if lost.way == "stash" else subject
    subject += "" if top == evidence.root else f" in {shown(top, evidence.root)}"
    fixes, draft = [], ""
    if ref and lost.way in ("branch", "stash"):
        fixes.append(Fix(source, where, [RestoreRef(top, ref, lost.tip)]))
    elif ref and lost.way != "push" and (moves := _moved_back(evidence, repository, ref, lost.tip)):
        fixes.append(Fix(source, where, moves))
    if not fixes or lost.way == "reset":
        spare = spare_branch(repository, os.path.basename(ref or lost.tip[:7]), lost.tip)
        shortfall = f"the commits go on the new branch {_short(spare)}, for you to merge"
        if lost.way == "push":
            shortfall += ", and the remote stays as it is until you push"
        is_whole = ref is None
        action = RestoreRef(top, spare, lost.tip)
        fixes.append(Fix("new branch", where, [action], None if is_whole else shortfall))
    if lost.way == "push" and ref:
        draft = (
            f"My agent force-pushed {_short(ref)} and overwrote {lost.commits} commit(s). They are "
            f"safe ({lost.tip[:7]}). Please do not push or pull until I have merged them back."
        )
    return Loss(subject, _WHAT[lost.way], fixes, draft=draft)


def _moved_back(
    evidence: Evidence, repository: Repository, ref: str, tip: str
) -> list[RestorePath | RestoreRef]:
    """Nothing, if that would drop a later commit or an uncommitted edit."""
    at = repository.commit(ref)
    if at is None or repository.commits_only_in(at, tip):
        return []
    is_checked_out = repository.ask("symbolic-ref", "-q", "HEAD") == ref
    move = RestoreRef(repository.top, ref, tip, at, is_checked_out)
    if not is_checked_out:
        is_elsewhere = f"branch {ref}" in repository.ask("worktree", "list", "--porcelain").split(
            "\n"
        )
        return [] if is_elsewhere else [move]
    old, new, staged = repository.files(at), repository.files(tip), repository.files(None)
    paths = {path for path in old.keys() | new.keys() if old.get(path) != new.get(path)}
    sides = [
        {c.path: c for c in evidence.identified(list(copies))}
        for copies in (
            git_files.in_commit(repository, c, paths, evidence.scratch) for c in (at, tip)
        )
    ]
    actions: list[RestorePath | RestoreRef] = []
    for path, now in sorted(entries_now(evidence.store, paths).items()):
        was, wanted = (side.get(path) for side in sides)
        contents = [copy and copy.entry.content for copy in (was, wanted)]
        if staged.get(path) not in (old.get(path), new.get(path)):
            return []
        if (now and now.content) == contents[1] and (now is None) == (wanted is None):
            continue
        if (now and (now.content or "")) != contents[0]:
            return []
        where = f"commit {tip[:7]}"
        entry, file = (wanted.entry, wanted.file) if wanted else (None, None)
        actions.append(RestorePath(path, entry, where, file, replaces=now is not None))
    return [*actions, move]


def spare_branch(repository: Repository, name: str, tip: str) -> str:
    stem = f"refs/heads/recovered/{name}"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(ref for ref in names if repository.commit(ref) in (None, tip))


def _short(ref: str) -> str:
    return ref.removeprefix("refs/heads/").removeprefix("refs/remotes/")
