"""Files that were staged and then dropped. Git keeps their contents, and not their names."""

import os
import re

from recovery.detection import effects
from recovery.evidence import Evidence, git_files
from recovery.evidence.copies import Copy
from recovery.evidence.repository import Repository
from recovery.repair.actions import RestorePath
from recovery.repair.changes import TOGETHER_SECONDS
from recovery.repair.complaint import Complaint
from recovery.repair.losses import Fix, Loss
from recovery.repair.suspects import Suspect


def nameless_losses(evidence: Evidence, repository: Repository) -> list[Loss]:
    found = evidence.identified(list(git_files.dangling_files(repository, evidence.scratch)))
    return [_nameless(copy) for copy in found if copy.when > found[0].when - TOGETHER_SECONDS]


def _nameless(copy: Copy) -> Loss:
    action = RestorePath(copy.path, copy.entry._replace(mode=0o600), copy.where, copy.file)
    shortfall = f"git kept no name for it, so it goes to recovered/{os.path.basename(copy.path)}"
    return Loss("a staged file", "was dropped", [Fix(copy.source, copy.where, [action], shortfall)])


def match_dangling(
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
