"""Commits that a reset, a forced push, a deleted branch or a dropped stash left behind."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from recovery.evidence.repository import Repository

Way = Literal["reset", "rewrite", "push", "branch", "stash"]
_NEWEST = 200
_NOTHING = re.compile("0+")


class LostCommits(NamedTuple):
    way: Way
    # The ref that held them, if that is known.
    ref: str | None
    tip: str
    commits: int
    when: float
    subject: str


class Move(NamedTuple):
    old: str
    new: str
    when: float
    message: str


def lost_commits(repository: Repository) -> list[LostCommits]:
    """Newest first."""
    found = {lost.tip: lost for lost in (*_unnamed(repository), *_moved_away(repository))}
    return sorted(found.values(), key=lambda lost: (-lost.when, -lost.commits))


def _moved_away(repository: Repository) -> Iterator[LostCommits]:
    refs = repository.ask("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes")
    for ref in refs.splitlines():
        is_remote = ref.startswith("refs/remotes/")
        for move in _reflog(repository, ref):
            if re.match(r"commit:|merge|cherry-pick|.*[Ff]ast-forward", move.message):
                continue
            way: Way = "reset" if move.message.startswith("reset") else "rewrite"
            if count := repository.commits_only_in(move.old, ref):
                yield _lost(repository, "push" if is_remote else way, ref, move.old, count, move)


def _unnamed(repository: Repository) -> Iterator[LostCommits]:
    left = {
        move.old: (found[1], move)
        for move in _reflog(repository, "HEAD")
        if (found := re.match(r"checkout: moving from (\S+) to", move.message))
    }
    stashes = repository.stashes()
    tips = [name for kind, name in repository.dangling if kind == "commit" and name not in stashes]
    for tip in tips[:_NEWEST]:
        name, move = left.get(tip, (None, None))
        parents, _, subject = repository.ask("show", "-s", "--format=%P%n%s", tip).partition("\n")
        if " " in parents and re.match(r"(WIP on|On) \S+.*: ", subject):
            yield _lost(repository, "stash", "refs/stash", tip, 1, None)
        else:
            is_free = name and name != tip and not repository.commit(f"refs/heads/{name}")
            count = repository.commits_only_in(tip, "--branches")
            ref = f"refs/heads/{name}" if is_free else None
            yield _lost(repository, "branch", ref, tip, count, move)


def last_reset(repository: Repository) -> Move | None:
    """Of HEAD, even if to where it already was."""
    resets = [move for move in _reflog(repository, "HEAD") if move.message.startswith("reset")]
    return resets[-1] if resets else None


def _lost(
    repository: Repository, way: Way, ref: str | None, tip: str, count: int, move: Move | None
) -> LostCommits:
    when = move.when if move else repository.time_of(tip)
    return LostCommits(way, ref, tip, count, when, repository.ask("show", "-s", "--format=%s", tip))


def _reflog(repository: Repository, ref: str) -> Iterator[Move]:
    """From the file, since `git reflog` does not show where each move started."""
    log = Path(repository.top, repository.ask("rev-parse", "--git-path", f"logs/{ref}"))
    with suppress(OSError):
        for line in log.read_bytes().splitlines()[-_NEWEST:]:
            facts, _, message = os.fsdecode(line).partition("\t")
            with suppress(ValueError):
                old, new, *_, when, _ = facts.split()
                if not _NOTHING.fullmatch(old):
                    yield Move(old, new, float(when), message)
