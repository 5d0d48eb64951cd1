"""From the paths that an accident hit to their losses, each with the copies that it has."""

import os
import re
from collections.abc import Sequence

from recovery.checkpoints.entries import lineage
from recovery.evidence import Evidence
from recovery.repair.advice import OTHERWISE
from recovery.repair.complaint import Complaint
from recovery.repair.dangling import match_dangling
from recovery.repair.database_losses import database_losses
from recovery.repair.disk import is_missing
from recovery.repair.file_losses import FileLosses
from recovery.repair.losses import Loss
from recovery.repair.suspects import Suspect


def path_losses(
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
    match_dangling(evidence, complaint, by_path, copies)
    # A folder with no copy of its own comes back with what is in it.
    holders = {above for path in by_path for above in lineage(path)[1:]}
    files, losses = FileLosses(evidence, complaint, list(by_path.values()), copies), []
    for path, suspect in sorted(by_path.items()):
        if suspect.kind == "database":
            losses += database_losses(
                evidence, complaint, suspect, copies.get(path, []), files, wide=wide
            )
        elif (loss := files.of(suspect)) and (loss.fixes or path not in holders):
            losses.append(loss if loss.fixes else loss._replace(advice=loss.advice or OTHERWISE))
    return losses


def _lacks_copy(suspect: Suspect) -> bool:
    before = suspect.change and suspect.change.before
    return bool(before and before.kind == "file" and before.content is None)
