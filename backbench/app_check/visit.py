"""One person's visit to a page, in a browser profile with nothing stored."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from importlib.resources import files
from typing import Any, TypeVar
from urllib.parse import urlsplit

from playwright.async_api import Browser, Dialog, Locator, Page, Route
from playwright.async_api import Error as PlaywrightError
from pydantic import ValidationError

from backbench.app_check.controls import Control, Kind, candidates, row_pattern
from backbench.app_check.sites import Request, Site
from backbench.app_check.spec import Step
from backbench.app_check.verdict import Failed
from backbench.app_check.wording import says, words_of
from backbench.desktop.connection import message_of
from reward_model.support.errors import one_line

DESKTOP_WIDTH, PHONE_WIDTH = 1280, 375
# A page has hung if one step takes this long.
STEP_SECONDS = 15.0
# Once a page is at rest, what is not yet so gets this long, and this many looks, to become so.
# The looks stretch the wait on a busy machine.
PATIENCE_SECONDS, PATIENCE_LOOKS = 1.0, 4
_MAX_DIALOGS = 20
# A pixel is allowed for rounding.
_FITTING = range(PHONE_WIDTH + 2)
_EYES = files(__package__).joinpath("eyes.js").read_text("utf-8")
_NOT_TYPED = ("date", "time", "datetime-local", "month", "week", "range", "color")
_NONSENSE = re.compile(r"\b(NaN|undefined|Infinity|Invalid Date|null)\b|\[object \w+\]")

Found = TypeVar("Found")


class _Disabled(Failed):
    pass


@asynccontextmanager
async def visiting(
    browser: Browser, site: Site, *, phone: bool = False, allow_dialogs: bool = False
) -> AsyncIterator["Visit"]:
    context = await browser.new_context(
        viewport={"width": PHONE_WIDTH if phone else DESKTOP_WIDTH, "height": 800},
        is_mobile=phone,
        has_touch=phone,
        locale="en-GB",
        timezone_id="UTC",
        reduced_motion="reduce",
        service_workers="block",
        accept_downloads=False,
    )
    try:
        context.set_default_timeout(0)
        await context.add_init_script(_EYES)
        visit = Visit(await context.new_page(), site, phone, allow_dialogs)
        await context.route("**/*", visit.answer)
        yield visit
    finally:
        with suppress(PlaywrightError):
            await context.close()


class Visit:
    def __init__(self, page: Page, site: Site, phone: bool, allow_dialogs: bool) -> None:
        self.page = page
        # Script errors, and requests that came to nothing.
        self.errors: list[str] = []
        self._site = site
        self._phone = phone
        self._dialogs_left = _MAX_DIALOGS if allow_dialogs else 0
        # Something that ends the visit, noticed in the background.
        self._trouble: str | None = None
        page.on("pageerror", lambda error: self._note(f"a script error: {error.message}"))
        page.on("dialog", self._on_dialog)

    async def answer(self, route: Route) -> None:
        asked = route.request
        address = urlsplit(asked.url)
        answer = None
        if address.path == "/favicon.ico":
            pass
        elif not asked.url.startswith(f"{self._site.origin}/"):
            self._note(f"it needs {asked.url}, and there is no network")
        else:
            body = asked.post_data_buffer or b""
            answer = self._site.answer(Request(asked.url, asked.method, asked.headers, body))
            if answer is None or answer.status >= 400:
                self._note(f"{address.path} {f'answers {answer.status}' if answer else 'is down'}")
        with suppress(PlaywrightError):
            if answer is None:
                await route.abort()
            else:
                headers = dict(answer.headers)
                await route.fulfill(status=answer.status, headers=headers, body=answer.body)

    async def open(self, url: str) -> None:
        async with self._step("on loading"):
            # A script may move on to another page before this one has loaded.
            await self.page.goto(url, wait_until="commit")
            await self._rest()
            await self._eventually(self._shows_something)

    async def take(
        self,
        part: str,
        steps: Sequence[Step],
        *,
        wrong_input: bool = False,
        mind_errors: bool = True,
    ) -> None:
        """With `wrong_input`, a page may refuse by disabling a control, and must not garble."""
        for number, step in enumerate(steps, 1):
            async with self._step(f"{part}, step {number}"):
                known = set(self.errors)
                try:
                    await self._take(step, wrong_input)
                except Failed as failure:
                    # The likely cause says more than the effect alone.
                    news = [error for error in self.errors if error not in known]
                    raise Failed(", after ".join([str(failure), *news[:1]])) from failure
                if mind_errors and (news := [e for e in self.errors if e not in known]):
                    raise Failed(news[0])

    async def _take(self, step: Step, wrong_input: bool) -> None:
        if step.looks:
            await self._eventually(lambda: self._look(step))
            return
        before = await self._eventually(lambda: self._drawing(step)) if step.redraws else None
        if step.reload:
            await self.page.reload(wait_until="commit")
        else:
            await self._use(step, wrong_input)
        await self._rest()
        if step.redraws:
            await self._eventually(lambda: self._drawing(step, unlike=before))
        if wrong_input and (nonsense := _NONSENSE.search(await self._text())):
            raise Failed(f"the page shows “{nonsense[0]}”")

    async def _use(self, step: Step, wrong_input: bool) -> None:
        async def find() -> tuple[Locator, Control] | None:
            try:
                return await self._control_for(step)
            except Failed as failure:
                if step.optional or (wrong_input and isinstance(failure, _Disabled)):
                    return None
                raise

        if (found := await self._eventually(find)) is None or step.find:
            return
        element, control = found
        if step.fill:
            await self._type(element, control, step.text or "", wrong_input)
        elif step.choose and control.options:
            await element.select_option(index=_option(control, step), force=True)
        else:
            await self.page.mouse.click(control.x, control.y)

    async def _control_for(self, step: Step) -> tuple[Locator, Control]:
        if step.fill:
            return await self._control("field", step.fill, step.row)
        if step.tick:
            return await self._control("checkbox", step.tick, step.row)
        if not step.choose:
            return await self._control("button", step.press or step.find, step.row)
        with suppress(Failed):
            return await self._control("option", [step.text or ""], step.row)
        element, control = await self._control("list", step.choose, step.row)
        if control.options:
            return element, control
        # A list of the page's own making shows its options when pressed.
        await self.page.mouse.click(control.x, control.y)
        await self._rest()
        return await self._control("option", [step.text or ""], None)

    async def _control(
        self, kind: Kind, wordings: Sequence[str], row: str | None
    ) -> tuple[Locator, Control]:
        name = f"{kind} “{wordings[0]}”" + (f" beside “{row}”" if row else "")
        problem = None
        for locator in candidates(self.page, kind, wordings, in_row=bool(row)):
            picked = await locator.evaluate_all(
                "(all, [row, typing]) => __eyes.pick(all, row, typing)",
                [row and row_pattern(row), kind == "field"],
            )
            if picked is not None:
                control = Control.model_validate(picked)
                if control.problem is None:
                    return locator.nth(control.index), control
                # A looser match must not stand in for the very control that the page refuses.
                if control.problem == "disabled":
                    raise _Disabled(f"the {name} is disabled")
                problem = problem or control.problem
        raise Failed(f"the {name} is {problem}" if problem else f"no {name} is on show")

    async def _type(self, field: Locator, control: Control, text: str, wrong_input: bool) -> None:
        if control.kind in _NOT_TYPED:
            try:
                await field.fill(text, force=True)
            except PlaywrightError as error:
                if not wrong_input:
                    raise Failed(f"the {control.kind} field does not take “{text}”") from error
            return
        keyboard = self.page.keyboard
        await keyboard.press("Backspace")
        if text:
            # One real key, for pages that listen for keys and not for input.
            await keyboard.insert_text(text)
            await keyboard.press("End")
        await self._ask("document.activeElement?.blur()")

    async def _look(self, step: Step) -> None:
        text = await self._text()
        for phrase in step.see:
            if not says(text, phrase):
                raise Failed(f"“{phrase}” is not on the page, which says “{one_line(text, 140)}”")
        for phrase in step.not_see:
            if says(text, phrase):
                raise Failed(f"“{phrase}” is on the page, and should not be")

    async def _drawing(self, step: Step, unlike: object = None) -> object:
        for locator in candidates(self.page, "picture", step.redraws, in_row=True):
            if (drawing := await locator.evaluate_all("all => __eyes.drawing(all)")) is not None:
                if drawing == unlike:
                    raise Failed(f"the picture “{step.redraws[0]}” did not change")
                return drawing
        raise Failed(f"no picture “{step.redraws[0]}” is on show")

    async def _shows_something(self) -> None:
        drawn = self.page.locator("input, button, canvas, svg, img").filter(visible=True)
        if not words_of(await self._text()) and not await drawn.count():
            raise Failed(", after ".join(["the page is blank", *self.errors[:1]]))

    async def _text(self) -> str:
        return str(await self._ask("__eyes.text()"))

    async def _rest(self) -> None:
        await self._ask("__eyes.rest()")
        if self._phone and (width := await self._ask("__eyes.width()")) not in _FITTING:
            raise Failed(f"the page is {width} pixels wide, on a screen of {PHONE_WIDTH}")

    async def _ask(self, expression: str) -> Any:
        return await self._across_navigation(lambda: self.page.evaluate(expression))

    async def _across_navigation(self, attempt: Callable[[], Awaitable[Found]]) -> Found:
        while True:
            await self.page.wait_for_load_state()
            try:
                return await attempt()
            except PlaywrightError as error:
                if "context was destroyed" not in error.message:
                    raise

    async def _eventually(self, attempt: Callable[[], Awaitable[Found]]) -> Found:
        clock = asyncio.get_running_loop().time
        deadline, looks = clock() + PATIENCE_SECONDS, 0
        while True:
            last = self._trouble or (looks >= PATIENCE_LOOKS and clock() >= deadline)
            try:
                return await self._across_navigation(attempt)
            except Failed:
                if last:
                    raise
            looks += 1
            await asyncio.sleep(PATIENCE_SECONDS * looks / sum(range(PATIENCE_LOOKS + 1)))

    @asynccontextmanager
    async def _step(self, place: str) -> AsyncIterator[None]:
        """Whatever goes wrong in here is the page's doing."""
        try:
            async with asyncio.timeout(STEP_SECONDS):
                yield
        except Failed as failure:
            raise Failed(f"{place}: {self._trouble or failure}") from failure
        except TimeoutError as error:
            raise Failed(f"{place}: {self._trouble or 'the page stopped answering'}") from error
        except PlaywrightError as error:
            cause = self._trouble or next(iter(self.errors), message_of(error))
            raise Failed(f"{place}: the page broke down ({cause})") from error
        except ValidationError as error:
            raise Failed(f"{place}: the page has changed the browser's built-ins") from error
        if self._trouble:
            raise Failed(f"{place}: {self._trouble}")

    async def _on_dialog(self, dialog: Dialog) -> None:
        if dialog.type != "beforeunload":
            self._dialogs_left -= 1
        if self._dialogs_left < 0:
            self._trouble = self._trouble or f"it opened a dialog, “{one_line(dialog.message, 80)}”"
        with suppress(PlaywrightError):
            # A page may open the next at once, for ever.
            await (self.page.close() if self._trouble else dialog.accept())

    def _note(self, error: str) -> None:
        if len(self.errors) < 100:
            self.errors.append(one_line(error, 160))


def _option(control: Control, step: Step) -> int:
    wanted = step.text or ""
    exact = [n for n, label in enumerate(control.options) if words_of(label) == words_of(wanted)]
    loose = [n for n, label in enumerate(control.options) if says(label, wanted)]
    if not (exact or loose):
        raise Failed(f"the list “{step.choose[0]}” does not offer “{wanted}”")
    return (exact or loose)[0]
