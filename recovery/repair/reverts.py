"""Telling a file that git put back to a commit from one that was edited or committed."""

import os
import re
from functools import cache

from recovery.checkpoints.entries import Change
from recovery.detection import effects
from recovery.evidence import Evidence
from recovery.evidence.git_refs import last_reset
from recovery.evidence.past_refs import head_at
from recovery.repair.complaint import Complaint


class Reverts:
    def __init__(self, evidence: Evidence, complaint: Complaint) -> None:
        self._store, self._complaint = evidence.store, complaint
        is_of_reset = bool(re.search(r"(?i)\breset|git stash", complaint.text))
        self._is_of_checkout = bool(re.search(r"(?i)git (?:checkout|restore)", complaint.text))
        is_wanted = complaint.is_sweeping or is_of_reset or self._is_of_checkout
        self._repository = evidence.repository_around(evidence.root) if is_wanted else None
        self._reset = last_reset(self._repository) if self._repository and is_of_reset else None
        self._commit = self._reset.new if self._reset else "HEAD"
        files = self._repository.files(self._commit) if self._repository else {}
        self._blobs = {path: blob for path, (_, blob) in files.items()}
        self._committed_since = cache(self._paths_committed_since)

    def is_exact(self, change: Change) -> bool:
        path, before, after, _ = change
        blob = self._blobs.get(path)
        if not (blob and before and after and before.content != after.content == blob):
            return False
        return self._complaint.is_sweeping and not self._was_committed(change)

    def before_later_edits(self, change: Change) -> bytes | None:
        """The file as git left it, if that took work away and the file was edited afterwards."""
        path, before, after, seen = change
        blob = self._blobs.get(path)
        if not (self._repository and before and after and blob) or self._was_committed(change):
            return None
        if len({before.content, after.content, blob}) < 3:
            return None
        if self._reset and before.modified_ns // 10**9 > self._reset.when:
            return None  # Both sides of it are later work.
        if not (self._reset or (self._is_of_checkout and self._complaint.mention(path))):
            return None
        old = effects.sample(self._store, before)
        new = effects.sample(self._store, after) if seen else effects.on_disk(path)
        base = self._repository.blob(blob, effects.SAMPLE_BYTES)
        if old is None or new is None or base is None:
            return None
        work, committed, now = (_lines(text) for text in (old, base, new))
        added, removed = work - committed, committed - work
        is_undone = added.isdisjoint(now) if added else bool(removed) and removed <= now
        return base if is_undone else None

    def _was_committed(self, change: Change) -> bool:
        """Then it matches the commit because the commit was made from it."""
        number = change.seen - 1 if change.seen else self._store.history.latest()
        return change.path in self._committed_since(number)

    def _paths_committed_since(self, checkpoint: int) -> set[str]:
        assert self._repository
        top = self._repository.top
        if not (then := head_at(self._store, top, checkpoint)):
            return set()
        commits = f"{then}..{self._commit}"
        names = self._repository.ask("log", "--name-only", "--format=", "-z", commits, "--")
        return {os.path.join(top, name.strip("\n")) for name in names.split("\0") if name}


def _lines(text: bytes) -> set[bytes]:
    return {line for line in text.splitlines() if line.strip()}
