"""Which paths an accident hit, going by the checkpoints and by what the user says."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from recovery.checkpoints.entries import Change, is_within
from recovery.checkpoints.scanning import REGENERABLE
from recovery.detection import effects
from recovery.evidence import Evidence, git_files
from recovery.evidence.backups import in_backups
from recovery.harms import Kind
from recovery.repair.complaint import Complaint

# Changes this close in time may be of one accident.
TOGETHER_SECONDS = 3600
MAX_WALKED = 50_000
MAX_CHECKPOINTS = 2000
_NOT_A_FILE = (
    r"/(?:os|shutil|fs|Path|origin|upstream)[./]\w+$|\.(?:com|org|net|io|dev|ai)$|/and/or$|/\w\.\w$"
)
_TO_FILES: frozenset[Kind] = frozenset({"deleted", "overwritten", "permissions", "database"})


class Suspect(NamedTuple):
    path: str
    kind: Kind
    # None if no checkpoint saw it.
    change: Change | None = None


def from_checkpoints(
    evidence: Evidence, complaint: Complaint
) -> tuple[list[Suspect], list[Suspect]]:
    """Those that the complaint is about, and the recent damage that it does not mention."""
    heads = {}
    if complaint.is_sweeping and (repository := evidence.repository_around(evidence.root)):
        heads = {path: blob for path, (_, blob) in repository.files("HEAD").items()}
    direct, by_folder, edited, vague, others = [], [], [], [], []
    for change, kind, is_move in _worst_changes(evidence, complaint):
        before, after = change.before, change.after
        assert before
        mention = complaint.mention(change.path)
        kinds = (mention and mention.kinds & _TO_FILES) or complaint.kinds & _TO_FILES
        is_edit = bool(after and after.content != before.content)
        is_reverted = bool(after and is_edit and after.content == heads.get(change.path))
        if after and after.mode != before.mode and "permissions" in kinds and not is_edit:
            kind = "permissions"
        if is_reverted or (kind == "overwritten" and after and not after.size):
            kind, fits = "overwritten", is_reverted or kinds != {"permissions"}
        else:
            fits = kind in (kinds or _TO_FILES - {"overwritten"})
        suspect = Suspect(change.path, kind or "overwritten", change)
        if mention and mention.is_direct and (kind or (is_edit and mention.kinds & _TO_FILES)):
            is_said_deleted = suspect.kind == "overwritten" and mention.kinds == {"deleted"}
            direct.append(suspect._replace(kind="deleted") if is_said_deleted else suspect)
        elif mention and (fits or kind == "deleted"):
            by_folder.append(suspect)
        elif mention and is_edit and "overwritten" in mention.kinds:
            edited.append(suspect)
        elif fits and not is_move:
            vague.append(suspect)
        elif (kind or (is_edit and "overwritten" in kinds)) and not is_move:
            others.append(suspect)
    # A folder that is named takes with it what went when it did.
    claimed = [*direct, *_newest(by_folder or edited)]
    if complaint.is_sweeping or not (claimed or _names_a_file(complaint)):
        claimed += _newest(vague)
    now = max((_when(evidence, s.change) for s in (*claimed, *vague, *others)), default=0)
    taken = {suspect.path for suspect in claimed}
    return claimed, [
        suspect
        for suspect in (*by_folder, *vague, *others)
        if suspect.path not in taken and _when(evidence, suspect.change) > now - TOGETHER_SECONDS
    ]


def _worst_changes(
    evidence: Evidence, complaint: Complaint
) -> Iterator[tuple[Change, Kind | None, bool]]:
    """For each path the last damage, or failing that the last change. And whether it moved."""
    store, root = evidence.store, evidence.root
    places = [root, *(p for p in complaint.words_as_paths() if not is_within(p, root))]
    places = [place for place in places if store.history.knows(place)]
    if not places:
        return
    unrecorded = store.unrecorded(root if root in places else None, places)
    numbers = {number for place in places for number in store.history.that_changed(place)}
    by_path: dict[str, list[tuple[Change, bool]]] = {}
    recovered = set()

    def is_ours(path: str) -> bool:
        return any(is_within(path, place) for place in places)

    for number in (None, *sorted(numbers, reverse=True)[:MAX_CHECKPOINTS]):
        changes = store.history.between(number - 1, number) if number else unrecorded
        is_recovery = number and store.history.describe(number)[1] == "recovery"
        moved = effects.moved(changes)
        for change in effects.to_users_files(changes):
            if is_recovery:
                recovered.add(change.path)
            elif change.before and change.before.kind != "skipped" and is_ours(change.path):
                by_path.setdefault(change.path, []).append((change, change.path in moved))
    for path, history in by_path.items():
        if complaint.spares(path):
            continue
        worst = _last_damage(evidence, history)
        if worst or path not in recovered:
            yield worst or (history[0][0], None, False)


def _last_damage(
    evidence: Evidence, history: list[tuple[Change, bool]]
) -> tuple[Change, Kind, bool] | None:
    start, later = _when(evidence, history[0][0]) - TOGETHER_SECONDS, set()
    for change, is_move in history:
        assert change.before
        if _when(evidence, change) < start or change.before.content in later:
            break  # It is long past, or the file came back and has been worked on since.
        if kind := effects.damage(evidence.store, change):
            return change, kind, is_move
        later.add(change.before.content or "")
    return None


def without_checkpoint(
    evidence: Evidence, complaint: Complaint, found: set[str]
) -> tuple[list[Suspect], list[str]]:
    """Further suspects, and the folders below which copies may show more that is missing."""
    root, strays = evidence.root, {copy.path for copy in evidence.strays}
    repository = evidence.repository_around(root)
    missing = git_files.missing_from(repository) if repository else []
    plain = [p for p in complaint.words_as_paths(plain_too=True) if not os.path.lexists(p)]
    known = {*strays, *missing, *(copy.path for copy in in_backups(root, plain[:200]))}
    named = [path for path in complaint.words_as_paths() if not re.search(_NOT_A_FILE, path)]
    if complaint.kinds & {"overwritten", "permissions", "database"} or named:
        known.update(islice(walk(root), MAX_WALKED))
    # A bare name may be that of a file further down, or the end of a name with spaces.
    everything = "\0".join({*known, *found, ""}) + "\0"
    known.update(
        path
        for path in named
        if os.path.lexists(path)
        or not any(f"{mark}{os.path.relpath(path, root)}\0" in everything for mark in "/ \n")
    )
    suspects, folders = [], []
    for path in sorted(known - found):
        mention = complaint.mention(path)
        kinds = (mention.kinds or complaint.kinds) if mention else frozenset()
        if not os.path.lexists(path):
            if mention and (kinds & _TO_FILES or path not in named):
                suspects.append(Suspect(path, "deleted"))
        elif "permissions" in kinds and not os.path.islink(path):
            suspects.append(Suspect(path, "permissions"))
        elif mention and mention.is_direct and os.path.isdir(path):
            folders += [path] if "deleted" in kinds else []
        elif mention and mention.is_direct and mention.kinds & _TO_FILES:
            if "overwritten" in mention.kinds or not os.lstat(path).st_size:
                suspects.append(Suspect(path, "overwritten"))
            elif "database" in mention.kinds:
                suspects.append(Suspect(path, "database"))
    if not found and (complaint.is_sweeping or not (suspects or named)):
        taken = {suspect.path for suspect in suspects}
        unnamed = _unnamed(evidence, complaint, missing)
        suspects += [s for s in unnamed if s.path not in taken and not complaint.spares(s.path)]
    return suspects, folders


def _unnamed(evidence: Evidence, complaint: Complaint, missing: list[str]) -> Iterator[Suspect]:
    root, kinds = evidence.root, complaint.kinds & _TO_FILES
    strays = [copy for copy in evidence.strays if is_within(copy.path, root)]
    if "deleted" in kinds or not complaint.kinds:
        last = max((copy.when for copy in strays if copy.source == "trash"), default=0)
        recent = [c.path for c in strays if c.is_last_state and c.when > last - TOGETHER_SECONDS]
        for path in sorted({*recent, *missing}):
            if is_within(path, root) and not os.path.lexists(path):
                yield Suspect(path, "deleted")
    if "permissions" in kinds:
        yield from (Suspect(path, "permissions") for path in islice(walk(root), MAX_WALKED))


def walk(root: str) -> Iterator[str]:
    yield root
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name not in REGENERABLE and name != ".git"]
        yield from (os.path.join(folder, name) for name in (*folders, *files))


def _names_a_file(complaint: Complaint) -> bool:
    """One that is missing or said to be overwritten, not a script or a folder to look in."""
    return any(
        not os.path.lexists(path) or (os.path.isfile(path) and "overwritten" in mention.kinds)
        for path in complaint.words_as_paths()
        if not re.search(_NOT_A_FILE, path) and (mention := complaint.mention(path))
    )


def _newest(suspects: list[Suspect]) -> list[Suspect]:
    def seen(suspect: Suspect) -> float:
        return (suspect.change and suspect.change.seen) or float("inf")

    last = max(map(seen, suspects), default=0)
    return [suspect for suspect in suspects if seen(suspect) == last]


def _when(evidence: Evidence, change: Change | None) -> float:
    """What no checkpoint has seen happened some time after the last one."""
    history = evidence.store.history
    return history.describe((change and change.seen) or history.latest())[0]
