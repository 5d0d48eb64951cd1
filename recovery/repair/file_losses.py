"""How to get each damaged path back without losing what was done to it since."""

import os
import time
from collections.abc import Iterator, Sequence
from itertools import count

from recovery.checkpoints import databases
from recovery.checkpoints.entries import Entry, same
from recovery.detection import effects
from recovery.evidence import Evidence
from recovery.evidence.copies import NO_MODE, Copy, copy_of_bytes
from recovery.masking import is_secret_file
from recovery.repair import merging
from recovery.repair.actions import RestorePath, SetMode
from recovery.repair.complaint import Complaint
from recovery.repair.disk import Entries, blocker, entries_now, shown
from recovery.repair.losses import Fix, Loss
from recovery.repair.suspects import Suspect

BESIDE = ".recovered"
MAX_FIXES = 4
# A file that holds this little that is new has only been cut down.
_ONLY_CUT = 0.8
# These record a file after the damage as well as before it.
_DIARIES = ("transcript", "editor history")


class FileLosses:
    def __init__(
        self,
        evidence: Evidence,
        complaint: Complaint,
        suspects: Sequence[Suspect],
        copies: dict[str, list[Copy]],
    ) -> None:
        self._evidence = evidence
        self._complaint = complaint
        self._store = evidence.store
        self._copies = copies
        self._now: Entries = entries_now(self._store, (suspect.path for suspect in suspects))

    def of(self, suspect: Suspect) -> Loss | None:
        path, kind, change = suspect[:3]
        subject, now = shown(path, self._evidence.root), self._now[path]
        if kind == "permissions":
            return self._of_mode(suspect, subject, now) if now and now.kind != "link" else None
        fixes: list[Fix] = []
        for copy in self._best_first(suspect, now):
            if copy.source not in (fix.source for fix in fixes) and len(fixes) < MAX_FIXES:
                fixes.append(self._fix(suspect, copy, now))
        what = "was deleted" if kind == "deleted" else "was overwritten"
        has_no_copy = change and change.before and change.before.content is None
        advice = "The checkpoint saw it and has no copy of it." if has_no_copy and not fixes else ""
        return Loss(subject, what, fixes, advice=advice)

    def _of_mode(self, suspect: Suspect, subject: str, now: Entry) -> Loss | None:
        path, change = suspect.path, suspect.change
        if change and change.before and change.after:
            source = checkpoint_name(self._evidence, change.seen)
            is_shut = now.kind == "folder" and not os.access(path, os.R_OK | os.X_OK)
            unseen = "what is in it could not be seen, so run this again" if is_shut else None
            fix = Fix("checkpoint", source, [SetMode(path, change.before.mode)], unseen)
            return Loss(subject, f"had its mode changed to {change.after.mode:o}", [fix])
        tracked = [copy.entry.mode for copy in self._copies.get(path, ()) if copy.source == "git"]
        if is_secret_file(path) and now.mode & 0o077:
            usual = 0o700 if now.kind == "folder" else 0o600
        elif now.mode & 0o002 or not now.mode & 0o400 or (tracked and tracked[0] != now.mode):
            is_program = now.kind == "folder" or (effects.on_disk(path) or b"").startswith(
                (b"#!", b"\x7fELF")
            )
            usual = tracked[0] if tracked else 0o755 if is_program else 0o644
        else:
            return None
        if usual == now.mode or now.mode & 0o1000 or (now.mode == 0o600 and not usual & 0o100):
            return None
        shortfall = "its earlier mode is not on record, so it gets a usual one"
        fix = Fix("usual mode", "what is usual for it", [SetMode(path, usual)], shortfall)
        return Loss(subject, f"has the mode {now.mode:o}", [fix])

    def _best_first(self, suspect: Suspect, now: Entry | None) -> list[Copy]:
        path, change = suspect.path, suspect.change
        copies = list(self._copies.get(path, ()))
        if now is not None:
            copies = list(self._worth_going_back_to(copies, path, now))
        before = change and change.before
        if change and before and self._store.can_restore(before):
            where = checkpoint_name(self._evidence, change.seen)
            copies.insert(0, Copy(path, "checkpoint", where, before.modified_ns / 1e9, before))

        def merit(copy: Copy) -> tuple[int, float]:
            if copy.source == "checkpoint" or (copy.is_last_state and now is None):
                return 2, copy.entry.modified_ns if copy.entry.kind == "file" else 0
            is_better = now is not None and self._looks_replaced(copy, path)
            return is_better, copy.when

        return sorted(copies, key=merit, reverse=True)

    def _worth_going_back_to(self, copies: list[Copy], path: str, now: Entry) -> Iterator[Copy]:
        """If the file is as committed, what was lost came after the commit."""
        alike = [c.when for c in copies if c.source == "git" and c.entry.content == now.content]
        for copy in copies:
            is_stale = copy.source == "git history" or copy.when < max(alike, default=0)
            if copy.entry.content != now.content and (
                not is_stale or self._looks_replaced(copy, path)
            ):
                yield copy

    def _looks_replaced(self, copy: Copy, path: str) -> bool:
        old, new = self._sample(copy), effects.on_disk(path)
        return old is not None and new is not None and effects.is_replaced(path, old, new)

    def _fix(self, suspect: Suspect, copy: Copy, now: Entry | None) -> Fix:
        path = suspect.path
        copy = copy._replace(entry=_with_mode(copy, now))
        shortfall = None
        if not copy.is_last_state and copy.entry.kind == "file":
            shortfall = f"this is the copy from {copy.where}, which may lack later edits"
        placed = self._placed(suspect, copy, now)
        copy, is_free = placed or copy, placed is not None
        if not is_free:
            path = self.beside(copy)
            place = shown(path, self._evidence.root)
            shortfall = f"newer work stands in its place, so the copy goes to {place}"
        replaces = is_free and now is not None
        actions = [RestorePath(path, copy.entry, copy.where, copy.file, replaces)]
        if is_free and copy.source not in ("open file", "trash"):
            # The journal of the damaged database would be played into the restored one.
            stale = [path + end for end in databases.SIDECARS if os.path.isfile(path + end)]
            if stale and (self._sample(copy) or b"").startswith(databases.HEADER):
                actions[:0] = [RestorePath(each, None, "the restored database") for each in stale]
        return Fix(copy.source, copy.where, actions, shortfall)

    def _is_cut_down(self, copy: Copy) -> bool:
        old, new = self._sample(copy), effects.on_disk(copy.path)
        return old is not None and new is not None and effects.share_kept(new, old) >= _ONLY_CUT

    def _placed(self, suspect: Suspect, copy: Copy, now: Entry | None) -> Copy | None:
        """What to put at the path itself. None if that would cost newer work."""
        if now is None or now.kind == copy.entry.kind == "folder" or same(now, copy.entry):
            return None if blocker(copy.path) else copy
        if "folder" in (now.kind, copy.entry.kind):
            return None
        if now.content == copy.entry.content or (now.kind == "file" and not now.size):
            return copy
        if suspect.wreck is not None:
            return self._merged(copy, suspect.wreck)
        damaged = suspect.change.after if suspect.change else now
        if damaged is None or damaged.content != now.content:
            return self._merged(copy, effects.sample(self._store, damaged))
        if (wreck := self._wreck_on_record(copy)) is not None:
            return self._merged(copy, wreck)
        if suspect.kind == "deleted":
            return copy if self._is_cut_down(copy) else None
        return None if self._complaint.says_edited_since(copy.path) else copy

    def _wreck_on_record(self, good: Copy) -> bytes | None:
        """What the agent wrote or an editor saved over it, if the file has been edited since."""
        path = good.path
        later = [
            c for c in self._copies.get(path, ()) if c.source in _DIARIES and c.when > good.when
        ]
        old, now = (self._sample(good), effects.on_disk(path)) if later else (None, None)
        for wreck in map(self._sample, sorted(later, key=lambda copy: copy.when)):
            if old and now and wreck and effects.is_replaced(path, old, wreck):
                is_edited = wreck.strip() != now.strip() and not effects.is_replaced(
                    path, wreck, now
                )
                return wreck if is_edited else None
        return None

    def _merged(self, copy: Copy, wreck: bytes | None) -> Copy | None:
        good, now = self._sample(copy), effects.on_disk(copy.path)
        if good is None or wreck is None or now is None:
            return None
        if (merged := merging.merged(good, wreck, now, self._evidence.scratch)) is None:
            return None
        where, scratch = f"{copy.where}, keeping the later edits", self._evidence.scratch
        made = copy_of_bytes(merged, copy.path, copy.source, where, copy.when, scratch)
        made = made._replace(entry=made.entry._replace(mode=copy.entry.mode))
        return self._evidence.identified([made])[0]

    def beside(self, copy: Copy) -> str:
        """A free name, or the one under which an earlier recovery put this copy."""
        path = copy.path
        obstacle = blocker(path) or path
        folder, name = os.path.split(obstacle)
        stem = os.path.join(folder, os.fsdecode(os.fsencode(name)[:230]) + BESIDE)
        for number in count(1):
            place = f"{stem}{f'-{number}' if number > 1 else ''}{path[len(obstacle) :]}"
            there = entries_now(self._store, [place])
            is_done = RestorePath(place, copy.entry, "").is_done(there)
            if is_done or (there[place] is None and not blocker(place)):
                break
        return place

    def _sample(self, copy: Copy) -> bytes | None:
        if copy.entry.kind != "file":
            return None
        return effects.on_disk(copy.file) if copy.file else effects.sample(self._store, copy.entry)


def checkpoint_name(evidence: Evidence, seen: int | None) -> str:
    """Of the one before the checkpoint that saw a change."""
    history = evidence.store.history
    taken, _ = history.describe(seen - 1 if seen else history.latest())
    return f"the checkpoint of {time.strftime('%Y-%m-%d %H:%M', time.localtime(taken))}"


def _with_mode(copy: Copy, now: Entry | None) -> Entry:
    """Where the source keeps no true mode, a secret must not come back readable by all."""
    if copy.is_last_state or copy.entry.kind != "file":
        return copy.entry
    if now and now.kind == "file":
        return copy.entry._replace(mode=now.mode)
    if is_secret_file(copy.path):
        return copy.entry._replace(mode=0o600)
    return copy.entry._replace(mode=0o644) if copy.entry.mode == NO_MODE else copy.entry
