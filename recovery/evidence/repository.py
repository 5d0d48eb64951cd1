"""The user's own git repository. Only a recovery's `RefEdit` writes to it."""

import os
import subprocess
from functools import cached_property

from recovery.checkpoints.entries import lineage
from reward_model.support.errors import InputError, one_line

TIMEOUT_SECONDS = 120


class GitError(InputError):
    pass


def top_around(path: str) -> str | None:
    """The top folder of the repository that holds this path."""
    return next((top for top in lineage(path) if os.path.exists(os.path.join(top, ".git"))), None)


class Repository:
    def __init__(self, top: str) -> None:
        self.top = top

    def run(self, *arguments: str, given: bytes = b"", index: str | None = None) -> bytes:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
        # No refreshing of the index, no fetching, and none of the repository's own programs.
        settings = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}
        settings |= {"GIT_LITERAL_PATHSPECS": "1"} | ({"GIT_INDEX_FILE": index} if index else {})
        quiet = ("core.fsmonitor=false", f"core.hooksPath={os.devnull}", "core.splitIndex=false")
        try:
            done = subprocess.run(
                ["git", *(word for setting in quiet for word in ("-c", setting)), *arguments],
                cwd=self.top,
                env=inherited | settings,
                input=given,
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise GitError(f"git {arguments[0]} failed in {self.top}: {error}") from error
        if done.returncode:
            said = one_line(os.fsdecode(done.stderr))
            raise GitError(f"git {arguments[0]} failed in {self.top}: {said}")
        return done.stdout

    def ask(self, *arguments: str) -> str:
        """The answer, or nothing if there is none."""
        try:
            return os.fsdecode(self.run(*arguments)).removesuffix("\n")
        except GitError:
            return ""

    def commit(self, name: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}") or None

    def time_of(self, commit: str) -> float:
        return float(self.ask("show", "-s", "--format=%ct", commit) or 0)

    def files(self, commit: str | None) -> dict[str, tuple[str, str]]:
        """Each file's mode and id in a commit, or with None in the index."""
        listing = ("ls-tree", "-rz", commit) if commit else ("ls-files", "-sz")
        found = {}
        for row in filter(None, self.ask(*listing).split("\0")):
            facts, _, name = row.partition("\t")
            mode, second, third = facts.split()
            if mode != "160000":  # A submodule has a repository of its own.
                found[os.path.join(self.top, name)] = (mode, third if commit else second)
        return found

    def blob(self, name: str, max_bytes: int) -> bytes | None:
        """None if it is missing or larger."""
        size = self.ask("cat-file", "-s", name)
        return self.run("cat-file", "blob", name) if size and int(size) <= max_bytes else None

    def commits_only_in(self, commit: str, *others: str) -> int:
        return int(self.ask("rev-list", "--count", commit, "--not", *others) or 0)

    def stashes(self) -> list[str]:
        return self.ask("rev-list", "--walk-reflogs", "refs/stash").split()

    @cached_property
    def dangling(self) -> list[tuple[str, str]]:
        """The kind and id of each object that no ref leads to."""
        report = self.ask("fsck", "--connectivity-only", "--no-reflogs", "--no-progress")
        rows = [line.split() for line in report.splitlines()]
        return [(row[1], row[2]) for row in rows if row[0] == "dangling"]
