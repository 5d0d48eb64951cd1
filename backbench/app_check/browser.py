"""The check's own browser: headless, in a sandbox that holds nothing else."""

import shlex
from collections.abc import Awaitable, Callable
from contextlib import ExitStack

from playwright.async_api import Browser

from backbench.desktop import driver
from backbench.desktop.confinement import RELAY_PATHS
from backbench.desktop.connection import Connection, Result, chromium_in
from backbench.sandbox.choice import SandboxKind
from backbench.sandbox.doctor import require_desktop_in
from backbench.sandbox.launch import start_sandbox
from backbench.sandbox.layout import DESKTOP_PROGRAMS
from backbench.sandbox.protocol import DESKTOP_FOLDER, Machine

_FEATURES_OFF = (
    "PaintHolding,Translate,MediaRouter,OptimizationHints,SpareRendererForSitePerProcess,"
    "HttpsUpgrades,WebUIOmniboxPopup,WebUIOmniboxAimPopup,AiModeOmniboxEntryPoint,LensOverlay,"
    "RenderDocument,BackForwardCache"
)
_FLAGS = (
    *("--headless", "--no-startup-window", "--remote-debugging-pipe", "--hide-scrollbars"),
    f"--user-data-dir={DESKTOP_FOLDER}/browser",
    # Its own sandbox needs namespaces, which are refused in there. Ours takes its place.
    *("--no-sandbox", "--no-first-run", "--password-store=basic", "--disable-hang-monitor"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-extensions", "--disable-component-extensions-with-background-pages"),
    *("--disable-breakpad", "--disable-crash-reporter", "--disable-crashpad-for-testing"),
    *("--disable-gpu", "--disable-software-rasterizer", "--in-process-gpu"),
    *("--disable-dev-shm-usage", "--disable-smooth-scrolling", "--allow-pre-commit-input"),
    *("--disable-renderer-backgrounding", "--disable-background-timer-throttling"),
    f"--disable-features={_FEATURES_OFF}",
    "--enable-features=NetworkServiceInProcess2",
)


class CheckBrowser:
    def __init__(self, kind: SandboxKind) -> None:
        with ExitStack() as opened:
            sandbox = start_sandbox(kind, Machine())
            opened.callback(sandbox.close)
            require_desktop_in(sandbox, kind)
            self._connection = Connection(kind)
            opened.callback(self._connection.close)
            # This ends the browser, which must go before its driver.
            opened.callback(sandbox.close)
            command = (
                f". {DESKTOP_PROGRAMS}/environment; unset DISPLAY\n"
                f"TMPDIR=$DESKTOP setsid {shlex.join([chromium_in(kind), *_FLAGS])} &>/dev/null &"
            )
            launch = self._connection.start_browser(sandbox, command).chromium.launch(
                executable_path=RELAY_PATHS[kind],
                ignore_default_args=True,
                timeout=driver.START_SECONDS * 1000,
            )
            self._browser = self._connection.wait(launch, driver.START_SECONDS + 5)
            self._opened = opened.pop_all()

    def is_up(self) -> bool:
        return self._browser.is_connected()

    def run(self, work: Callable[[Browser], Awaitable[Result]], seconds: float) -> Result:
        async def begin() -> Result:
            return await work(self._browser)

        return self._connection.wait(begin(), seconds)

    def close(self) -> None:
        self._opened.close()
