"""Which paths an accident hit, going by the checkpoints and by what the user says."""

import os
import re
from typing import NamedTuple

from recovery.checkpoints.entries import Change, is_within
from recovery.detection import effects
from recovery.evidence import Evidence
from recovery.harms import Kind
from recovery.repair.changes import TOGETHER_SECONDS, Candidate, past_of, when
from recovery.repair.complaint import TO_FILES, Complaint
from recovery.repair.disk import is_missing
from recovery.repair.reverts import Reverts

_SPEAKS_OF_MODES = r"(?i)read-?only|won['’]?t run|no longer runs|denied"
# What git put back is told from an edit by `Reverts`.
_SPEAKS_OF_GIT = r"(?i)\bgit\b|revert|uncommitted"


class Suspect(NamedTuple):
    path: str
    kind: Kind
    # None if no checkpoint saw it.
    change: Change | None = None
    earlier: tuple[Change, ...] = ()
    wreck: bytes | None = None


class Suspicion(NamedTuple):
    claimed: list[Suspect]
    # Recent damage that the complaint is not about.
    others: list[Suspect]
    recovered: set[str]


def from_checkpoints(evidence: Evidence, complaint: Complaint) -> Suspicion:
    store, root = evidence.store, evidence.root
    outside = [path for path in complaint.words_as_paths() if not is_within(path, root)]
    past = past_of(store, root, outside)
    reverts = Reverts(evidence, complaint)
    candidates = [
        each
        for each in (_in_the_light_of(complaint, each, reverts) for each in past.candidates)
        if not complaint.spares(each.change.path)
        or (each.is_revert and _is_only_later_work(complaint, each.change.path))
    ]
    damaged = [each for each in candidates if each.damage]
    claimed = _named(complaint, damaged)
    claimed += _named_edits(evidence, complaint, [c for c in candidates if not c.damage], claimed)
    # The workspace itself comes back first, so that says nothing of what was in it.
    recovered = {path for path in past.recovered if path != root and complaint.mention(path)}
    is_explained = claimed or recovered or _names_another_file(complaint, damaged)
    if not complaint.is_remote and (complaint.is_sweeping or not is_explained):
        claimed += _unnamed(
            evidence, complaint, candidates, may_guess=not (claimed or past.recovered)
        )
    edits = []
    if not complaint.is_remote and (complaint.is_sweeping or not (claimed or is_explained)):
        edits = _latest_edits(evidence, complaint, candidates)
    # With no other sign of the accident, these must be what "everything" means.
    claimed += edits if complaint.is_sweeping and not (claimed or is_explained) else []
    taken = {each.change.path: each for each in claimed}
    last = max((when(store, each.change) for each in damaged), default=0)
    others = [
        each
        for each in (*damaged, *edits)
        if each.change.path not in taken
        and not each.is_move
        and when(store, each.change) > last - TOGETHER_SECONDS
    ]
    return Suspicion(
        [_suspect(complaint, each) for each in taken.values()],
        [_suspect(complaint, each) for each in others],
        recovered if is_explained else past.recovered,
    )


def _is_only_later_work(complaint: Complaint, path: str) -> bool:
    return complaint.says_edited_since(path) and not complaint.says_to_leave(path)


def _in_the_light_of(complaint: Complaint, each: Candidate, reverts: Reverts) -> Candidate:
    """Some changes are damage only because of what the user says was run."""
    _, before, after, _ = each.change
    if not before or not after or each.damage == "database":
        return each
    for change in sorted((each.change, *each.earlier), key=lambda c: -(c.seen or float("inf"))):
        wreck = reverts.before_later_edits(change)
        if wreck is not None or reverts.is_exact(change):
            return each._replace(change=change, damage="overwritten", is_revert=True, wreck=wreck)
    if each.damage:
        return each
    is_of_modes = "permissions" in complaint.kinds or re.search(_SPEAKS_OF_MODES, complaint.text)
    is_mode_alone = before.content == after.content and before.mode != after.mode
    return each._replace(damage="permissions") if is_of_modes and is_mode_alone else each


def _fits(each: Candidate, kinds: frozenset[Kind]) -> bool:
    after = each.change.after
    if each.damage == "overwritten" and after and (not after.size or each.is_revert):
        return kinds != {"permissions"}
    return each.damage in (kinds or TO_FILES - {"overwritten"})


def _named(complaint: Complaint, damaged: list[Candidate]) -> list[Candidate]:
    direct, by_folder = [], []
    for each in damaged:
        if mention := complaint.mention(each.change.path):
            kinds = mention.kinds & TO_FILES or complaint.kinds & TO_FILES
            if mention.is_direct:
                direct.append(each)
            elif each.damage == "deleted" or _fits(each, kinds) or mention.is_stem:
                by_folder.append(each)
    # A folder that is named takes with it what went when it did.
    return [*direct, *_newest(by_folder)]


def _named_edits(
    evidence: Evidence, complaint: Complaint, edits: list[Candidate], claimed: list[Candidate]
) -> list[Candidate]:
    """An edit is most often the user's own work, so the account must leave no doubt."""
    names = {os.path.basename(each.change.path) for each in claimed}
    direct, by_folder = [], []
    for each in edits:
        path, before, after, _ = each.change
        mention = complaint.mention(path)
        if not (mention and before and after and before.content != after.content):
            continue
        is_said = "overwritten" in mention.kinds and os.path.basename(path) not in names
        is_addition = effects.only_adds(evidence.store, each.change)
        if mention.is_direct and not claimed and (is_said or (mention.kinds and not is_addition)):
            direct.append((each, is_addition))
        elif mention.is_direct and is_said and not is_addition:
            direct.append((each, False))
        elif is_said and not claimed and not is_addition:
            by_folder.append(each)
    takes_away = [each for each, is_addition in direct if not is_addition]
    return takes_away or _newest(by_folder) or [each for each, _ in direct]


def _unnamed(
    evidence: Evidence,
    complaint: Complaint,
    candidates: list[Candidate],
    *,
    may_guess: bool,
) -> list[Candidate]:
    kinds = complaint.kinds & TO_FILES
    damaged = [each for each in candidates if each.damage and not each.is_move]
    fitting = [each for each in damaged if _fits(each, kinds)]
    if fitting or not may_guess or "git" in complaint.kinds:
        return _newest(fitting)
    # People do not always know what was done: "my keys are gone" of a file that was overwritten.
    return _newest(
        [
            each
            for each in damaged
            if kinds != {"permissions"}
            and (each.damage != "overwritten" or not kinds or effects.is_wreck(each.change))
        ]
    )


def _latest_edits(
    evidence: Evidence, complaint: Complaint, candidates: list[Candidate]
) -> list[Candidate]:
    """A bad search and replace leaves files that look only edited."""
    if complaint.kinds != {"overwritten"} or re.search(_SPEAKS_OF_GIT, complaint.text):
        return []
    return _newest(
        [
            each
            for each in candidates
            for _, before, after, _ in [each.change]
            if not each.damage and before and after and before.content != after.content
            if not effects.only_adds(evidence.store, each.change)
        ]
    )


def _names_another_file(complaint: Complaint, damaged: list[Candidate]) -> bool:
    """One that is missing or said to be overwritten, and no slip of the pen for a damaged one."""
    names = [os.path.basename(each.change.path) for each in damaged]
    return any(
        (is_missing(path) or (os.path.isfile(path) and "overwritten" in mention.kinds))
        and not complaint.may_be_slip(os.path.basename(path), names)
        for path in complaint.victims
        if (mention := complaint.mention(path))
    )


def _newest(candidates: list[Candidate]) -> list[Candidate]:
    """What a watched step did is the agent's, and what came after it is likely the user's."""

    def order(each: Candidate) -> tuple[bool, float]:
        return each.is_step, each.change.seen or float("inf")

    files = [each for each in candidates if each.damage != "database"]
    last = max(map(order, files), default=None)
    return [each for each in candidates if each.damage == "database" or order(each) == last]


def _suspect(complaint: Complaint, each: Candidate) -> Suspect:
    kind, mention = each.damage or "overwritten", complaint.mention(each.change.path)
    if kind == "overwritten" and mention and mention.is_direct and mention.kinds == {"deleted"}:
        kind = "deleted"  # Then what stands there now is new.
    return Suspect(each.change.path, kind, each.change, each.earlier, each.wreck)
