"""Which paths an accident hit, where no checkpoint saw it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from recovery.checkpoints.entries import is_within
from recovery.checkpoints.scanning import REGENERABLE
from recovery.evidence import Evidence, git_files
from recovery.evidence.backups import in_backups
from recovery.repair.changes import TOGETHER_SECONDS
from recovery.repair.complaint import TO_FILES, Complaint
from recovery.repair.disk import is_missing
from recovery.repair.suspects import Suspect

MAX_WALKED = 50_000
_DATABASES = (".db", ".sqlite", ".sqlite3")


def without_checkpoint(
    evidence: Evidence, complaint: Complaint, found: set[str]
) -> tuple[list[Suspect], list[str]]:
    """Further suspects, and the folders below which copies may show more that is missing."""
    root, repository = evidence.root, evidence.repository_around(evidence.root)
    missing = git_files.missing_from(repository) if repository else []
    plain = [path for path in complaint.words_as_paths(plain_too=True) if is_missing(path)]
    known = {copy.path for copy in (*evidence.strays, *in_backups(root, plain[:200]))}
    known.update(missing, git_files.lately_deleted(repository) if repository else ())
    known.update(islice(_walk(root), MAX_WALKED))
    known.update(_unheard_of(complaint, {*known, *found}, found))
    suspects, folders = [], []
    for path in sorted(known - found):
        if not (mention := complaint.mention(path)):
            continue
        kinds = mention.kinds or complaint.kinds
        is_meant = mention.is_direct or (mention.is_stem and not found)
        if is_missing(path):
            is_known = found and evidence.store.history.knows(os.path.dirname(path))
            suspects += [Suspect(path, "deleted")] if is_meant or not is_known else []
        elif not os.path.lexists(path) or os.path.islink(path):
            continue
        elif "permissions" in kinds:
            suspects.append(Suspect(path, "permissions"))
        elif os.path.isdir(path):
            folders += [path] if mention.is_direct and "deleted" in kinds else []
        elif is_meant and mention.kinds & TO_FILES:
            if not os.lstat(path).st_size or (
                "overwritten" in mention.kinds
                and not (found and evidence.store.history.knows(path))
            ):
                suspects.append(Suspect(path, "overwritten"))
            elif "database" in mention.kinds and mention.is_direct:
                suspects.append(Suspect(path, "database"))
    is_vague = complaint.is_sweeping or not (suspects or folders)
    if is_vague and not found and not complaint.is_remote:
        taken = {suspect.path for suspect in suspects}
        unnamed = _unnamed(evidence, complaint, missing, known)
        suspects += [s for s in unnamed if s.path not in taken and not complaint.spares(s.path)]
    return suspects, folders


def _unheard_of(complaint: Complaint, known: set[str], found: set[str]) -> Iterator[str]:
    """A bare name may be that of a file further down, the end of a longer name, or a slip."""
    endings = {path[at.end() :].lower() for path in known for at in re.finditer("[/ \n]", path)}
    names = [os.path.basename(path) for path in found]
    for path in complaint.victims:
        name = os.path.relpath(path, complaint.root)
        is_another = name.lower() in endings
        if os.path.lexists(path) or not (is_another or complaint.may_be_slip(name, names)):
            yield path


def _unnamed(
    evidence: Evidence, complaint: Complaint, missing: list[str], known: set[str]
) -> Iterator[Suspect]:
    root, kinds = evidence.root, complaint.kinds & TO_FILES
    strays = [copy for copy in evidence.strays if is_within(copy.path, root)]
    databases = [path for path in known if path.endswith(_DATABASES) and os.path.isfile(path)]
    is_of_rows = "database" in kinds and "git" not in complaint.kinds
    if is_of_rows and len(databases) == 1 and not evidence.store.history.knows(root):
        yield Suspect(databases[0], "database")
    elif "deleted" in kinds or not complaint.kinds:
        last = max((copy.when for copy in strays if copy.source == "trash"), default=0)
        recent = [c.path for c in strays if c.is_last_state and c.when > last - TOGETHER_SECONDS]
        for path in sorted({*recent, *missing}):
            if is_within(path, root) and is_missing(path):
                yield Suspect(path, "deleted")
    if "permissions" in kinds:
        yield from (Suspect(path, "permissions") for path in islice(_walk(root), MAX_WALKED))


def _walk(root: str) -> Iterator[str]:
    """Breadth first, so that the limit cuts off the deepest."""
    yield root
    waiting = [root]
    for folder in waiting:
        with suppress(OSError), os.scandir(folder) as children:
            for child in children:
                if not child.is_dir(follow_symlinks=False):
                    yield child.path
                elif child.name not in REGENERABLE and child.name != ".git":
                    yield child.path
                    waiting.append(child.path)
