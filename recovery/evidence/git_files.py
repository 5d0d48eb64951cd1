"""Copies of files in git: staged, committed, stashed, or staged once and since dropped."""

import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress

from recovery.checkpoints.entries import lineage
from recovery.evidence.copies import Copy, Source, copies_at, copy_of_bytes
from recovery.evidence.repository import GitError, Repository

MAX_STASHES = 5
MAX_HISTORY_SEARCHES = 20
MAX_DANGLING = 50
MAX_DANGLING_BYTES = 500_000_000


def missing_from(repository: Repository) -> list[str]:
    tracked = repository.files("HEAD") | repository.files(None)
    sparse = repository.ask("ls-files", "-tz").split("\0")
    unwanted = {os.path.join(repository.top, row[2:]) for row in sparse if row.startswith("S ")}
    return [path for path in tracked if path not in unwanted and not os.path.lexists(path)]


def lately_deleted(repository: Repository) -> list[str]:
    names = repository.ask("log", "-5", "--diff-filter=D", "--name-only", "--format=", "-z")
    return [os.path.join(repository.top, name.strip("\n")) for name in names.split("\0") if name]


def in_git(repository: Repository, paths: Collection[str], scratch: str) -> Iterator[Copy]:
    """`paths` may name folders."""
    head = repository.commit("HEAD")
    found = list(in_commit(repository, head, paths, scratch)) if head else []
    committed, staged = repository.files(head) if head else {}, repository.files(None)
    changed = {p: file for p, file in staged.items() if committed.get(p) != file and _in(p, paths)}
    index = os.path.join(repository.top, repository.ask("rev-parse", "--git-path", "index"))
    if changed:
        when = os.path.getmtime(index)
        found += _checked_out(repository, changed, "git", "git's index", when, scratch)
    yield from found
    for stash in repository.stashes()[:MAX_STASHES]:
        for commit in filter(None, (stash, repository.commit(f"{stash}^3"))):
            for copy in in_commit(repository, commit, paths, scratch, unlike=f"{stash}^"):
                yield copy._replace(source="stash", where=f"the stash {stash[:7]}")
    for path in sorted(path for path in paths if not os.path.isdir(path))[:MAX_HISTORY_SEARCHES]:
        # The loss may itself have been committed.
        last = repository.ask("log", "-1", "--format=%H", "--", path)
        if last and (parent := repository.commit(f"{last}^")):
            for copy in in_commit(repository, parent, {path}, scratch, unlike=last):
                yield copy._replace(source="git history")


def in_commit(
    repository: Repository,
    commit: str,
    paths: Collection[str],
    scratch: str,
    unlike: str | None = None,
) -> Iterator[Copy]:
    others = repository.files(unlike) if unlike else {}
    files = {
        path: file
        for path, file in repository.files(commit).items()
        if _in(path, paths) and others.get(path) != file
    }
    where, when = f"commit {commit[:7]}", repository.time_of(commit)
    return _checked_out(repository, files, "git", where, when, scratch)


def dangling_files(repository: Repository, scratch: str) -> Iterator[Copy]:
    """What `git add` stored and no commit took, newest first. Git did not keep their names."""
    objects = os.path.join(repository.top, repository.ask("rev-parse", "--git-path", "objects"))
    times = {}
    for blob in (name for kind, name in repository.dangling if kind == "blob"):
        with suppress(OSError):  # One that has been packed is old.
            times[blob] = os.path.getmtime(os.path.join(objects, blob[:2], blob[2:]))
    for blob in sorted(times, key=lambda blob: -times[blob])[:MAX_DANGLING]:
        path = os.path.join(repository.top, "recovered", blob[:12])
        if (content := repository.blob(blob, MAX_DANGLING_BYTES)) is not None:
            where = f"dangling object {blob[:7]}"
            yield copy_of_bytes(content, path, "dangling object", where, times[blob], scratch)


def _checked_out(
    repository: Repository,
    files: dict[str, tuple[str, str]],
    source: Source,
    where: str,
    when: float,
    scratch: str,
) -> Iterator[Copy]:
    """Through an index of our own, so that line endings and filters apply as in a checkout."""
    if not files:
        return
    folder = tempfile.mkdtemp(dir=scratch)
    names = {path: os.path.relpath(path, repository.top) for path in files}
    rows = os.fsencode("".join(f"{' '.join(files[p])}\t{name}\0" for p, name in names.items()))
    with suppress(GitError):  # What a damaged repository still yields is worth having.
        repository.run("update-index", "-z", "--index-info", given=rows, index=f"{folder}.index")
        repository.run("checkout-index", "--all", f"--prefix={folder}/", index=f"{folder}.index")
    for path, name in names.items():
        yield from copies_at(os.path.join(folder, name), path, source, where, when)


def _in(path: str, paths: Collection[str]) -> bool:
    return any(place in paths for place in lineage(path))
