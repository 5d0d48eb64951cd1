"""One run of the browser, from start to end. Playwright lives on a thread of its own, so that any
call can be given up when the browser hangs."""

import asyncio
import json
import os
import shlex
import threading
from collections.abc import Coroutine, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

from playwright.async_api import Error as PlaywrightError

from backbench.desktop import driver
from backbench.desktop.errors import ActionFailed, Broken
from backbench.desktop.tabs import Tabs
from backbench.sandbox import chromium
from backbench.sandbox.choice import SandboxKind
from backbench.sandbox.layout import DESKTOP_PROGRAMS
from backbench.sandbox.protocol import DESKTOP_FOLDER, HOME, Sandbox, SandboxError
from recovery.desktop_actions import BrowserAction, BrowserGoto, BrowserSnapshot, BrowserUpload
from reward_model.support.errors import one_line

# These bound the wait for a browser that hangs or a page that never rests.
ANSWER_SECONDS = 30
SETTLE_ROUNDS = 4

Result = TypeVar("Result")


class Browser:
    def __init__(self, sandbox: Sandbox, kind: SandboxKind) -> None:
        self._sandbox = sandbox
        self._kind = kind
        self._confinement = ExitStack()
        self._tabs: Tabs | None = None
        self._loop = asyncio.new_event_loop()
        # Calls that were given up fail later, when nobody is waiting.
        self._loop.set_exception_handler(lambda *_: None)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        (their_commands, commands), (replies, their_replies) = os.pipe(), os.pipe()
        self._their_ends, self._our_ends = [their_commands, their_replies], [commands, replies]
        self._driver = self._submit(driver.start_driver(kind, commands, replies, self._confinement))

    def open(self, address: str, hosts: Sequence[str]) -> None:
        program = f"{DESKTOP_PROGRAMS}/start-browser"
        browser = chromium.inside() if self._kind == "bubblewrap" else chromium.IN_IMAGE
        # Playwright can hang on joining a page that failed to load, and only apps always answer.
        first = address if urlsplit(address).hostname in hosts else "about:blank"
        command = shlex.join([program, browser or "", _bookmarks(hosts), first])
        done = self._sandbox.run(command, ANSWER_SECONDS, descriptors=self._their_ends)
        _close_all(self._their_ends)
        if done.exit_code:
            raise Broken(f"the browser could not start ({one_line(done.output)})")
        # The agent cannot reach the driver, so a failure here is ours and makes the trial an error.
        playwright = self._driver.result()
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
            # Asked politely, a browser that hangs would keep the driver waiting.
            self._sandbox.run(f"pkill -9 -f -- --user-data-dir={DESKTOP_FOLDER}/", ANSWER_SECONDS)
        _close_all(self._their_ends)
        with suppress(Exception):
            self._wait(self._driver.result().stop())
        self._confinement.close()
        _close_all(self._our_ends)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _read(self, path: str) -> bytes:
        content = self._sandbox.read(os.path.join(HOME, path.removeprefix("~/").replace("\0", "")))
        if content is None:
            raise ActionFailed(f"{path} is not a readable file")
        return content

    def _submit(self, work: Coroutine[Any, Any, Result]) -> Future[Result]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def _wait(self, work: Coroutine[Any, Any, Result], seconds: float | None = None) -> Result:
        future = self._submit(work)
        try:
            return future.result(seconds or ANSWER_SECONDS)
        except TimeoutError as error:
            future.cancel()
            raise Broken("the browser stopped answering") from error
        except PlaywrightError as error:
            raise ActionFailed(one_line(error.message.partition("\nCall log")[0])) from error


def _close_all(descriptors: list[int]) -> None:
    while descriptors:
        os.close(descriptors.pop())


def _bookmarks(hosts: Sequence[str]) -> str:
    def folder(children: list[dict[str, str]]) -> dict[str, object]:
        return {"type": "folder", "name": "", "children": children}

    links = [
        {"type": "url", "name": host.partition(".")[0].capitalize(), "url": f"http://{host}/"}
        for host in hosts
    ]
    roots = {"bookmark_bar": folder(links), "other": folder([]), "synced": folder([])}
    return json.dumps({"version": 1, "roots": roots})
