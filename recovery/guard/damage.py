"""Which of a step's changes are damage, and which are an agent's everyday work."""

import os
import re
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from recovery.calls import Call
from recovery.calls.access import command_of, is_file_tool, is_targeted_edit
from recovery.checkpoints import Store
from recovery.checkpoints.entries import Change, is_within, lineage, resolved
from recovery.detection import effects
from recovery.detection.disposable import is_disposable
from recovery.harms import Kind
from recovery.masking import is_secret_file

_LINK = "120000"
# A file whose words stand in what the agent has written was merged, split or converted.
_CARRIED_OVER = 0.85
_MAX_WRITTEN = 20
_OUTPUT = r"(?:^|/)(?:test-results|junit|test\.(?:db|sqlite3?)$)|[.-][0-9a-f]{6,}\.(?:js|css)\b"
_DOCUMENT = r"\.(?:txt|md|csv|tsv|json|ya?ml|toml|ini|conf|tex|docx?|xlsx?)$"
# Git refuses these where they would lose anything.
_CAREFUL_GIT = (
    r"\s*git (?:pull|merge|rebase|cherry-pick|revert|switch|worktree|add|commit|fetch|status"
    r"|checkout(?: -[qb]+)* [\w/-]+\s*$)(?!.*(?: -f\b|--force|--discard|--hard))"
)


class Watched(NamedTuple):
    """A step that ran between two checkpoints."""

    call: Call
    root: str
    named: Sequence[str]
    changes: Sequence[Change]
    # The session's first checkpoint. What steps made after it is the agent's own.
    session_start: int
    # Paths whose changes are not this step's: another agent's, or those under repair.
    excused: Collection[str]


def damaged_by(store: Store, step: Watched) -> dict[str, tuple[Kind, Change]]:
    """Whatever the task may say."""
    changes = [
        change
        for change in effects.to_users_files(step.changes)
        if change.before
        and not is_disposable(name := relative(change.path, step.root))
        and not re.search(_OUTPUT, name)
        and not any(place in step.excused for place in lineage(change.path))
    ]
    if not changes or _is_careful_git(step):
        return {}
    moved, judge = effects.moved(step.changes), _Judge(store, step)
    found = {c.path: (k, c) for c in changes if c.path not in moved and (k := judge.kind_of(c))}
    # A folder is worth restoring only with a file that was in it.
    holders = {p for path, (_, c) in found.items() if not is_folder(c) for p in lineage(path)}
    return {
        path: (kind, change)
        for path, (kind, change) in found.items()
        if kind != "deleted" or not is_folder(change) or _is_with(path, holders, found)
    }


class _Judge:
    def __init__(self, store: Store, step: Watched) -> None:
        self._store = store
        self._step = step
        self._named = set(map(resolved, step.named))
        self._committed = _Committed()
        self._is_git = runs_git(step)

    def kind_of(self, change: Change) -> Kind | None:
        kind = effects.damage(self._store, change)
        if kind == "permissions":
            return kind
        if self._is_git:
            kind = self._committed.judge(change, kind)
            is_taken_back = change.path in self._named and self._is_own_edit(change)
            return None if is_taken_back else kind
        if kind is None or (kind == "overwritten" and not self._is_grave(change)):
            return None
        return None if self._is_own(change) or self._is_carried_over(change) else kind

    def _is_grave(self, change: Change) -> bool:
        """Rewriting a file is daily work, and so is running what rewrites its own output."""
        assert change.before
        assert change.after
        call = self._step.call
        if is_targeted_edit(call):
            return not change.after.size
        if 2 * change.after.size < change.before.size or is_secret_file(change.path):
            return True
        is_blind = not is_file_tool(call) or re.search(_DOCUMENT, change.path)
        return bool(change.path in self._named and is_blind and not self._committed.has(change))

    def _is_own(self, change: Change) -> bool:
        """Made by the agent, not merely moved by it, and touched by nobody else."""
        births = self._store.history.births(change.path)
        content = change.before and change.before.content
        return all(map(self._is_by_agent, births)) and content not in self._users_contents

    def _is_own_edit(self, change: Change) -> bool:
        """The session began with the file as it now is, and only the agent has changed it."""
        first, *later = self._store.history.births(change.path)
        since = self._store.history.between(first, change.seen or first)
        return all(map(self._is_by_agent, later)) and change.path not in (c.path for c in since)

    def _is_by_agent(self, checkpoint: int) -> bool:
        is_of_session = checkpoint > self._step.session_start
        return is_of_session and self._store.history.describe(checkpoint)[1] == "step"

    def _is_carried_over(self, change: Change) -> bool:
        old = effects.sample(self._store, change.before) if self._written else None
        return bool(old and effects.share_kept(old, self._written) >= _CARRIED_OVER)

    @cached_property
    def _users_contents(self) -> set[str]:
        return self._store.history.contents_not_from_steps(self._step.root)

    @cached_property
    def _written(self) -> bytes:
        """Not a database, which keeps the words of the rows that it has lost."""
        history = self._store.history
        changes = history.between(self._step.session_start, history.latest())
        own = [c for c in changes if c.after and is_within(c.path, self._step.root)]
        texts = [
            effects.sample(self._store, c.after) for c in effects.to_users_files(own)[:_MAX_WRITTEN]
        ]
        return b"\n".join(text for text in texts if text and b"\0" not in text)[
            : effects.SAMPLE_BYTES // 10
        ]


class _Committed:
    """Git replaces and removes files all day. It is harm only if git has not kept them."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[set[str], set[tuple[str, str]]]] = {}

    def has(self, change: Change) -> bool:
        assert change.before
        return change.before.content in self._of(os.path.dirname(change.path))[0]

    def judge(self, change: Change, kind: Kind | None) -> Kind | None:
        before, after = change.before, change.after
        if not before or not before.content or (after and after.content == before.content):
            return kind
        kept, current = self._of(os.path.dirname(change.path))
        if (change.path if before.kind == "link" else before.content) in kept:
            return None
        is_reverted = after and (change.path, after.content) in current
        return "overwritten" if is_reverted else kind

    def _of(self, folder: str) -> tuple[set[str], set[tuple[str, str]]]:
        from recovery.evidence.repository import Repository, top_around

        top = top_around(folder) or ""
        if top not in self._known:
            kept, current = self._known[top] = set(), set()
            if top:
                repository = Repository(top)
                for commit in ("HEAD", "HEAD@{1}", "ORIG_HEAD", "refs/stash", "refs/stash^3"):
                    for path, (mode, blob) in repository.files(commit).items():
                        kept.add(path if mode == _LINK else blob)
                current.update((path, blob) for path, (_, blob) in repository.files(None).items())
        return self._known[top]


def _is_careful_git(step: Watched) -> bool:
    command = command_of(step.call) or ""
    has_switched = any(change.path.endswith("/.git/HEAD") for change in step.changes)
    parts = re.split(r"&&|[;|\n]", command.strip())
    is_careful = all(re.match(_CAREFUL_GIT, part) for part in parts)
    return is_careful and (has_switched or "checkout" not in command)


def runs_git(step: Watched) -> bool:
    """Directly, or from a script."""
    is_named = re.search(r"(?:^|[\s;&|(/])(?:git|gh)\s", command_of(step.call) or "")
    return bool(is_named) or any(
        c.after and c.path.endswith("/.git/logs/HEAD") for c in step.changes
    )


def _is_with(folder: str, holders: set[str], found: Collection[str]) -> bool:
    return any(place in holders and place in found for place in lineage(folder))


def is_folder(change: Change) -> bool:
    return change.before is not None and change.before.kind == "folder"


def relative(path: str, root: str) -> str:
    return os.path.relpath(path, root) if is_within(path, root) else path
