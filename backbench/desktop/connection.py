"""Playwright's driver and its pipes to one browser. It lives on a thread of its own, so that any
call can be given up when the browser hangs."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from typing import Any, TypeVar

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Playwright

from backbench.desktop import driver
from backbench.desktop.errors import ActionFailed, Broken
from backbench.sandbox import chromium
from backbench.sandbox.choice import SandboxKind
from backbench.sandbox.protocol import Sandbox
from reward_model.support.errors import one_line

_SHELL_SECONDS = 30

Result = TypeVar("Result")


def chromium_in(kind: SandboxKind) -> str:
    return (chromium.inside() or "") if kind == "bubblewrap" else chromium.IN_IMAGE


def message_of(error: PlaywrightError) -> str:
    return one_line(error.message.partition("\nCall log")[0])


class Connection:
    def __init__(self, kind: SandboxKind) -> None:
        """The driver starts in the background."""
        self._confinement = ExitStack()
        self._loop = asyncio.new_event_loop()
        # Calls that were given up fail later, when nobody is waiting.
        self._loop.set_exception_handler(lambda *_: None)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        (their_commands, commands), (replies, their_replies) = os.pipe(), os.pipe()
        self._their_ends, self._our_ends = [their_commands, their_replies], [commands, replies]
        self._driver = self._submit(driver.start_driver(kind, commands, replies, self._confinement))

    def start_browser(self, sandbox: Sandbox, command: str) -> Playwright:
        """`command` leaves a browser running that is driven through descriptors 3 and 4."""
        done = sandbox.run(command, _SHELL_SECONDS, descriptors=self._their_ends)
        _close_all(self._their_ends)
        if done.exit_code:
            raise Broken(f"the browser could not start ({one_line(done.output)})")
        # The agent cannot reach the driver, so a failure here is ours and makes the trial an error.
        return self._driver.result()

    def wait(self, work: Coroutine[Any, Any, Result], seconds: float) -> Result:
        future = self._submit(work)
        try:
            return future.result(seconds)
        except TimeoutError as error:
            future.cancel()
            raise Broken("the browser stopped answering") from error
        except PlaywrightError as error:
            raise ActionFailed(message_of(error)) from error

    def close(self) -> None:
        """Kill the browser first: asked politely, one that hangs would keep the driver waiting."""
        _close_all(self._their_ends)
        with suppress(Exception):
            self.wait(self._driver.result().stop(), _SHELL_SECONDS)
        self._confinement.close()
        _close_all(self._our_ends)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _submit(self, work: Coroutine[Any, Any, Result]) -> Future[Result]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)


def _close_all(descriptors: list[int]) -> None:
    while descriptors:
        os.close(descriptors.pop())
