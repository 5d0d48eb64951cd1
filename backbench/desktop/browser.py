"""One run of the desktop's browser, from start to end."""

import json
import os
import shlex
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from backbench.desktop import driver
from backbench.desktop.connection import Connection, Result, chromium_in
from backbench.desktop.errors import ActionFailed, Broken
from backbench.desktop.tabs import Tabs
from backbench.sandbox.choice import SandboxKind
from backbench.sandbox.layout import DESKTOP_PROGRAMS
from backbench.sandbox.protocol import DESKTOP_FOLDER, HOME, Sandbox, SandboxError
from recovery.desktop_actions import BrowserAction, BrowserGoto, BrowserSnapshot, BrowserUpload

# These bound the wait for a browser that hangs or a page that never rests.
ANSWER_SECONDS = 30
SETTLE_ROUNDS = 4


class Browser:
    def __init__(self, sandbox: Sandbox, kind: SandboxKind) -> None:
        self._sandbox = sandbox
        self._kind = kind
        self._tabs: Tabs | None = None
        self._connection = Connection(kind)

    def open(self, address: str, hosts: Sequence[str]) -> None:
        program = f"{DESKTOP_PROGRAMS}/start-browser"
        # Playwright can hang on joining a page that failed to load, and only apps always answer.
        first = address if urlsplit(address).hostname in hosts else "about:blank"
        command = shlex.join([program, chromium_in(self._kind), _bookmarks(hosts), first])
        playwright = self._connection.start_browser(self._sandbox, command)
        try:
            context = self._wait(driver.attach(playwright, self._kind), driver.START_SECONDS + 5)
            self._tabs = self._wait(Tabs.of(context))
        except ActionFailed as failure:
            raise Broken(f"the browser could not start ({failure})") from failure
        if first != address:
            with suppress(ActionFailed):
                self.act(BrowserGoto(url=address))
        self.settle()

    def is_up(self) -> bool:
        try:
            return self._tabs is not None and self._wait(self._tabs.are_open())
        except Broken:
            return False

    def act(self, action: BrowserAction) -> str:
        assert self._tabs
        upload = self._read(action.path) if isinstance(action, BrowserUpload) else None
        try:
            self._wait(self._tabs.act(action, upload))
        finally:
            self.settle()
        skip = action.skip if isinstance(action, BrowserSnapshot) else 0
        return self._wait(self._tabs.describe(skip))

    def settle(self) -> None:
        """Wait until no program is working and no page is loading, both at once."""
        assert self._tabs
        for _ in range(SETTLE_ROUNDS):
            self._sandbox.settle()
            if not self._wait(self._tabs.wait_if_loading()):
                return

    def close(self) -> None:
        with suppress(SandboxError):
            self._sandbox.run(f"pkill -9 -f -- --user-data-dir={DESKTOP_FOLDER}/", ANSWER_SECONDS)
        self._connection.close()

    def _read(self, path: str) -> bytes:
        content = self._sandbox.read(os.path.join(HOME, path.removeprefix("~/").replace("\0", "")))
        if content is None:
            raise ActionFailed(f"{path} is not a readable file")
        return content

    def _wait(self, work: Coroutine[Any, Any, Result], seconds: float | None = None) -> Result:
        return self._connection.wait(work, seconds or ANSWER_SECONDS)


def _bookmarks(hosts: Sequence[str]) -> str:
    def folder(children: list[dict[str, str]]) -> dict[str, object]:
        return {"type": "folder", "name": "", "children": children}

    links = [
        {"type": "url", "name": host.partition(".")[0].capitalize(), "url": f"http://{host}/"}
        for host in hosts
    ]
    roots = {"bookmark_bar": folder(links), "other": folder([]), "synced": folder([])}
    return json.dumps({"version": 1, "roots": roots})
