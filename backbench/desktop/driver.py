"""Playwright, joined to the Chromium in a sandbox.

The agent can take that browser over, and Playwright's driver believes what a browser tells it, such
as the name of a file to delete. So the driver has a sandbox too, with no network and nothing of the
user's.
"""

import asyncio
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from playwright.async_api import BrowserContext, Playwright, async_playwright

from backbench.desktop.confinement import RELAY_PATHS, in_bubblewrap, in_container
from backbench.sandbox.choice import SandboxKind

START_SECONDS = 60
_NODE_SETTING = "PLAYWRIGHT_NODEJS_PATH"
_ENVIRONMENT_LOCK = threading.Lock()


async def start_driver(
    kind: SandboxKind, commands: int, replies: int, until_stopped: ExitStack
) -> Playwright:
    """`commands` and `replies` are this side's ends of the browser's two pipes."""
    if kind == "bubblewrap":
        launcher = in_bubblewrap(commands, replies)
    else:
        launcher = in_container(commands, replies, until_stopped)
    with launcher as program, _ENVIRONMENT_LOCK, _setting(_NODE_SETTING, program):
        return await asyncio.wait_for(async_playwright().start(), START_SECONDS)


async def attach(driver: Playwright, kind: SandboxKind) -> BrowserContext:
    return await driver.chromium.launch_persistent_context(
        "/tmp/unused",
        executable_path=RELAY_PATHS[kind],
        ignore_default_args=True,
        headless=False,
        no_viewport=True,
        timeout=START_SECONDS * 1000,
    )


@contextmanager
def _setting(name: str, value: str) -> Iterator[None]:
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if before is None:
            del os.environ[name]
        else:
            os.environ[name] = before
