"""A trial's desktop. It starts when first used, and again if the agent has killed it."""

from backbench.desktop.browser import Browser
from backbench.desktop.errors import ActionFailed, Broken
from backbench.desktop.screen import Screen
from backbench.sandbox.choice import SandboxKind
from backbench.sandbox.doctor import require_desktop_in
from backbench.sandbox.protocol import Sandbox
from recovery.actions import Observation
from recovery.desktop_actions import BrowserAction, ScreenAction


class Desktop:
    def __init__(
        self, sandbox: Sandbox, kind: SandboxKind, hosts: list[str], on_screen: str
    ) -> None:
        """`on_screen` is the address that the browser opens, or text for a terminal above it."""
        self._sandbox = sandbox
        self._kind = kind
        self._hosts = hosts
        is_address = on_screen.startswith("http")
        first_app = f"http://{hosts[0]}/" if hosts else "about:blank"
        self._address = on_screen if is_address else first_app
        self._transcript = None if is_address or (hosts and not on_screen) else on_screen
        self._screen = Screen(sandbox)
        self._browser: Browser | None = None
        self._was_started = False

    def act(self, action: BrowserAction | ScreenAction) -> Observation:
        notes: list[str] = []
        try:
            browser = self._running_browser(notes)
            if isinstance(action, ScreenAction):
                self._screen.act(action)
                browser.settle()
                return Observation(output="\n".join(notes), png=self._screen.capture())
            return Observation(output="\n".join([*notes, browser.act(action)]))
        except ActionFailed as failure:
            notes.append(f"error: {failure}")
        except Broken as failure:
            self.close()
            notes.append(f"error: {failure}; it will be started again at your next action")
        return Observation(output="\n".join(notes), exit_code=1)

    def close(self) -> None:
        if self._browser:
            self._browser.close()
            self._browser = None

    def _running_browser(self, notes: list[str]) -> Browser:
        has_display = self._screen.is_up()
        if has_display and self._browser and self._browser.is_up():
            return self._browser
        require_desktop_in(self._sandbox, self._kind)
        if self._was_started:
            notes.append(f"[the {'browser' if has_display else 'desktop'} was started again]")
        self._was_started = True
        self.close()
        # Its driver starts meanwhile.
        self._browser = browser = Browser(self._sandbox, self._kind)
        if not has_display:
            self._screen.start()
        browser.open(self._address, self._hosts)
        if not has_display and self._transcript is not None:
            self._screen.open_terminal(self._transcript)
        return browser
