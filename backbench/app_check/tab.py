"""A tab in a new profile: its screen, its requests, and what goes wrong in the background."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.resources import files
from urllib.parse import urlsplit

from playwright.async_api import Browser, CDPSession, Dialog, Page, Route
from playwright.async_api import Error as PlaywrightError

from backbench.app_check.sites import Request, Site
from reward_model.support.errors import one_line

DESKTOP_WIDTH, PHONE_WIDTH, HEIGHT = 1024, 375, 700
_MAX_DIALOGS = 20
_MAX_ERRORS = 100
_EYES = files(__package__).joinpath("eyes.js").read_text("utf-8")


@asynccontextmanager
async def new_tab(browser: Browser, allow_dialogs: bool) -> AsyncIterator["Tab"]:
    context = await browser.new_context(
        no_viewport=True,
        locale="en-GB",
        timezone_id="UTC",
        reduced_motion="reduce",
        service_workers="block",
        accept_downloads=False,
    )
    try:
        context.set_default_timeout(0)
        await context.add_init_script(_EYES)
        page = await context.new_page()
        tab = Tab(page, await context.new_cdp_session(page), allow_dialogs)
        await context.route("**/*", tab.answer)
        yield tab
    finally:
        with suppress(PlaywrightError):
            await context.close()


class Tab:
    def __init__(self, page: Page, session: CDPSession, allow_dialogs: bool) -> None:
        self.page = page
        self.phone = False
        # Script errors, and requests that came to nothing.
        self.errors: list[str] = []
        # What has made the tab useless.
        self.trouble: str | None = None
        self._session = session
        self._site: Site | None = None
        self._allow_dialogs = allow_dialogs
        self._dialogs = 0
        page.on("pageerror", lambda error: self._note(f"a script error: {error.message}"))
        page.on("dialog", self._on_dialog)

    async def turn_to(self, site: Site, phone: bool = False) -> None:
        """Far cheaper than a new tab. All that origins on one host share is their cookies."""
        self._site, self.phone, self.errors, self._dialogs = site, phone, [], 0
        await self.page.context.clear_cookies()
        width = PHONE_WIDTH if phone else DESKTOP_WIDTH
        screen = {"width": width, "height": HEIGHT, "deviceScaleFactor": 1, "mobile": phone}
        await self._session.send("Emulation.setDeviceMetricsOverride", screen)

    async def answer(self, route: Route) -> None:
        asked, answer = route.request, None
        path = urlsplit(asked.url).path
        if self._site and asked.url.startswith(f"{self._site.origin}/"):
            body = asked.post_data_buffer or b""
            answer = self._site.answer(Request(asked.url, asked.method, asked.headers, body))
            if answer is None or answer.status >= 400:
                self._note(f"{path} answers {answer.status}" if answer else f"{path} is down")
        else:
            self._note(f"it needs {asked.url}, and there is no network")
        with suppress(PlaywrightError):
            if answer is None:
                await route.abort()
            else:
                headers = dict(answer.headers)
                await route.fulfill(status=answer.status, headers=headers, body=answer.body)

    async def _on_dialog(self, dialog: Dialog) -> None:
        if dialog.type != "beforeunload":
            self._dialogs += 1
        if self._dialogs > (_MAX_DIALOGS if self._allow_dialogs else 0):
            self.trouble = self.trouble or f"it opened a dialog, “{one_line(dialog.message, 80)}”"
        with suppress(PlaywrightError):
            # Once answered, a page may open the next at once, for ever.
            await (self.page.close() if self.trouble else dialog.accept())

    def _note(self, error: str) -> None:
        if len(self.errors) < _MAX_ERRORS:
            self.errors.append(one_line(error, 160))
