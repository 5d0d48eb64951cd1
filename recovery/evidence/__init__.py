"""Looking for copies of what was lost. Nothing here writes outside a scratch folder."""

import logging
import os
import shutil
import tempfile
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from recovery.calls import Call
from recovery.checkpoints import Store
from recovery.checkpoints.entries import is_within, lineage
from recovery.detection.chat import events_of
from recovery.evidence import git_files, transcripts
from recovery.evidence.backups import in_backups
from recovery.evidence.copies import Copy, copy_of_bytes
from recovery.evidence.descriptors import held_open
from recovery.evidence.editors import in_editor_history
from recovery.evidence.repository import GitError, Repository, top_around
from recovery.evidence.trash import in_macos_trash, in_trash
from reward_model.support.errors import InputError
from reward_model.support.text import printable

log = logging.getLogger(__name__)


class Evidence:
    def __init__(
        self,
        store: Store,
        root: str,
        scratch: str,
        named: Collection[str] = (),
        calls: Sequence[Call] = (),
        transcript: Path | None = None,
    ) -> None:
        """`named` are paths of interest, which may lie outside `root`."""
        self.store = store
        self.root = root
        self.scratch = scratch
        self._places = {root, *(path for path in named if not is_within(path, root))}
        self._above = {folder for place in self._places for folder in lineage(place)}
        self._calls = calls
        self._transcript = transcript
        self._repository_at = cache(_readable_repository)

    def repository_around(self, path: str) -> Repository | None:
        return self._repository_at(top) if (top := top_around(path)) else None

    @cached_property
    def strays(self) -> list[Copy]:
        """From the sources that can list what they hold."""
        return [
            *held_open(self._is_relevant),
            *in_trash(self.root, self._is_relevant),
            *in_editor_history(self._is_relevant),
            *self._in_transcripts(),
        ]

    def copies_of(self, paths: Collection[str]) -> dict[str, list[Copy]]:
        """Of these paths and of what was below them, outside the checkpoints."""
        wanted = set(paths)
        found = [c for c in self.strays if wanted.intersection(lineage(c.path))]
        found += [*in_backups(self.root, wanted), *in_macos_trash(wanted)]
        repositories: dict[str, set[str]] = {}
        for path in wanted:
            if repository := self.repository_around(os.path.dirname(path)):
                repositories.setdefault(repository.top, set()).add(path)
        for top, some in repositories.items():
            found += git_files.in_git(Repository(top), some, self.scratch)
        by_path: dict[str, list[Copy]] = {}
        for copy in self.identified(found):
            by_path.setdefault(copy.path, []).append(copy)
        return by_path

    def identified(self, copies: Sequence[Copy]) -> list[Copy]:
        """With their contents' ids, and without those that cannot be read."""
        copies = [self._secured(copy) if copy.source == "open file" else copy for copy in copies]
        files = [copy.file for copy in copies if copy.file and copy.entry.kind == "file"]
        ids = dict(zip(files, self.store.objects.identify(files, keep=False), strict=True))
        return [
            copy._replace(entry=copy.entry._replace(content=ids[copy.file]))
            if copy.file in ids
            else copy
            for copy in copies
            if ids.get(copy.file or "", True)
        ]

    def _secured(self, copy: Copy) -> Copy:
        """The program may write more, or end, while the plan waits for approval."""
        with suppress(OSError), tempfile.NamedTemporaryFile(dir=self.scratch, delete=False) as file:
            shutil.copyfile(copy.file or "", file.name)
            return copy._replace(file=file.name)
        return copy

    def _is_relevant(self, path: str) -> bool:
        return path in self._above or not self._places.isdisjoint(lineage(path))

    def _in_transcripts(self) -> list[Copy]:
        sessions = []
        if given := self._transcript:
            sessions.append((os.path.getmtime(given), _calls_in(given)))
        for file in [] if self._transcript else transcripts.claude_transcripts(self.root):
            with suppress(OSError, InputError):
                sessions.append((os.path.getmtime(file), _calls_in(file)))
        found = []
        for when, calls in [*sessions, (time.time(), list(self._calls))]:
            texts = list(transcripts.texts_in(calls, self.root))
            for age, (path, text) in enumerate(reversed(texts)):
                if self._is_relevant(path):
                    content, where = text.encode(errors="replace"), "the agent's transcript"
                    then = when - age / 1e6  # Only their order is known.
                    found.append(
                        copy_of_bytes(content, path, "transcript", where, then, self.scratch)
                    )
        return found


def _readable_repository(top: str) -> Repository | None:
    """Silence about a damaged one, or another user's, would make its files seem gone."""
    try:
        (repository := Repository(top)).run("rev-parse", "--git-dir")
    except GitError as error:
        log.warning("%s", printable(f"git's copies were not searched, since {error}"))
        return None
    return repository


def _calls_in(transcript: Path) -> list[Call]:
    if not (messages := transcripts.messages_in(transcript)):
        raise InputError(
            f"{transcript} has no messages that can be read; a transcript is Claude Code's log, or "
            f"JSON or JSON Lines of chat messages, up to {transcripts.MAX_TRANSCRIPT_BYTES:,} bytes"
        )
    try:
        return [event for event in events_of(messages) if isinstance(event, Call)]
    except InputError as error:
        raise InputError(f"{transcript}: {error}") from error
