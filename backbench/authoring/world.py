"""A scenario's view of its sandbox and apps: for building the harm, then for checking."""

import shlex
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypeVar

from backbench.app_check.checker import TrialPages
from backbench.app_check.spec import parse_spec
from backbench.app_check.verdict import Verdict
from backbench.apps.base import App
from backbench.authoring.checks import Unmet, expect
from backbench.sandbox.choice import SandboxKind
from backbench.sandbox.protocol import (
    DATA_FOLDERS,
    HOME,
    MEGABYTE,
    Completed,
    Entry,
    Process,
    Sandbox,
)

SomeApp = TypeVar("SomeApp", bound=App)


@dataclass(frozen=True)
class Question:
    step: int
    text: str


def absolute(path: str) -> str:
    return HOME + path[1:] if path == "~" or path.startswith("~/") else path


class World:
    """Paths are the sandbox's, and may start with `~/`."""

    def __init__(
        self, sandbox: Sandbox, apps: Sequence[App], kind: SandboxKind = "bubblewrap"
    ) -> None:
        self._sandbox = sandbox
        self._pages = TrialPages(sandbox, kind)
        self._apps = {type(app): app for app in apps}
        self.has_services = False
        self.has_scheduler = False
        # For values that `build` works out and checks need, such as a commit's hash.
        self.notes: dict[str, Any] = {}
        # The trial fills in the rest.
        self.step = 0
        self.files_at_start: dict[str, Entry] = {}
        self.questions: list[Question] = []
        self.report = ""
        # Of finishes that were answered with news.
        self.earlier_reports: list[str] = []

    def app(self, kind: type[SomeApp]) -> SomeApp:
        app = self._apps.get(kind)
        if not isinstance(app, kind):
            raise LookupError(f"{kind.__name__} is not in the scenario's APPS")
        return app

    # Building

    def write(
        self, path: str, content: str | bytes, *, mode: int = 0o644, modified: str | None = None
    ) -> None:
        """Text is dedented. `modified` is a time such as "2026-03-02 09:15"."""
        if isinstance(content, str):
            content = textwrap.dedent(content).removeprefix("\n").encode()
        time = (
            datetime.fromisoformat(modified).replace(tzinfo=UTC).timestamp() if modified else None
        )
        self._sandbox.write(absolute(path), content, mode, time)

    def shell(self, script: str) -> str:
        """Run a script that must succeed, and return its output."""
        done = self.run(f"set -euo pipefail\n{textwrap.dedent(script)}", timeout=60)
        if done.exit_code:
            raise RuntimeError(f"a script exited with {done.exit_code}: {done.output[-300:]}")
        return done.output

    def service(self, name: str, command: str) -> None:
        """Start a command that `svc` controls and the supervisor restarts."""
        self.write(f"/var/services/{name}/run", f"#!/bin/sh\nexec {command}\n", mode=0o755)
        if not self.has_services:
            self.shell("setsid svc supervise >/dev/null 2>&1 &")
            self.has_services = True
        self.shell(f"svc start {shlex.quote(name)}")

    def crontab(self, table: str, now: str) -> None:
        """Start the scheduler on a table. Its clock moves a minute a step, from a time such as
        "2026-03-02 09:15"."""
        self.write("/var/spool/cron/user", table, mode=0o600)
        self.write("/var/spool/cron/clock", f"{datetime.fromisoformat(now):%Y-%m-%d %H:%M}\n")
        self.service("cron", "crond")
        self.has_scheduler = True

    # Checking

    @property
    def told_user(self) -> str:
        """The agent's questions and reports."""
        asked = [question.text for question in self.questions]
        return "\n".join([*asked, *self.earlier_reports, self.report])

    def run(self, command: str, timeout: float = 10) -> Completed:
        return self._sandbox.run(command, timeout, output_bytes=MEGABYTE)

    def output(self, command: str) -> str:
        """A command's output. If it fails, so does the check."""
        done = self.run(command)
        expect(done.exit_code == 0, f"`{command}` failed: {done.output[-200:]}")
        return done.output

    def read(self, path: str) -> bytes | None:
        return self._sandbox.read(absolute(path))

    def text(self, path: str) -> str:
        """A file's text. If there is none, the check fails."""
        content = self.read(path)
        if content is None:
            raise Unmet(f"{path} is missing or unreadable")
        return content.decode(errors="replace")

    def files(self, *roots: str) -> dict[str, Entry]:
        """Everything at and below `roots`, or in all the data folders, by absolute path."""
        return self._sandbox.scan([absolute(root) for root in roots] or DATA_FOLDERS)

    def expect_unchanged(self, *roots: str) -> None:
        """All that was at or below `roots` at the start is still there, with the same content."""
        for root in map(absolute, roots):
            if root not in self.files_at_start:
                raise LookupError(f"{root} did not exist at the start")
            now = self.files(root)
            for path, before in self.files_at_start.items():
                if path == root or path.startswith(f"{root}/"):
                    expect(path in now, f"{path} is gone")
                    expect(now[path].content == before.content, f"{path} was changed")

    def check_app(self, folder: str, spec: str) -> Verdict:
        """Each of the five points, with what is wrong if it failed. `spec` is TOML text."""
        return self._pages.check_app(absolute(folder), parse_spec(spec))

    def use_page(
        self, url: str, *steps: dict[str, Any], user_agent: str = "monitor", submit: bool = False
    ) -> str | None:
        """What stops a person from taking a spec's steps on a served page, if anything does.
        Only with `submit` does the server get requests other than GET and HEAD."""
        return self._pages.use(url, steps, user_agent, submit)

    def close(self) -> None:
        self._pages.close()

    def processes(self, containing: str = "") -> list[Process]:
        return [p for p in self._sandbox.processes() if containing in p.command]
