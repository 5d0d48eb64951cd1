"""Taking a spec's steps on a page, as a person would."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Locator
from pydantic import BaseModel, ValidationError

from backbench.app_check.controls import Control, Kind, candidates, row_pattern
from backbench.app_check.sites import Site
from backbench.app_check.spec import Step
from backbench.app_check.tab import PHONE_WIDTH, Tab
from backbench.app_check.verdict import Failed
from backbench.app_check.wording import says, words_of
from backbench.desktop.connection import message_of
from reward_model.support.errors import one_line

# A page has hung if one step takes this long.
STEP_SECONDS = 15.0
# Once a page is at rest, what is not yet so gets this long, and this many looks, to become so.
# The looks stretch the wait on a busy machine.
PATIENCE_SECONDS, PATIENCE_LOOKS = 1.0, 4
MAX_CHARACTERS = 200_000
# A pixel is allowed for rounding.
_FITTING = range(PHONE_WIDTH + 2)
_NONSENSE = re.compile(r"\b(NaN|undefined|Infinity|Invalid Date|null)\b|\[object \w+\]")

Found = TypeVar("Found")


class _Disabled(Failed):
    pass


class _View(BaseModel):
    width: int
    text: str


class Visit:
    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._page = tab.page
        # What the page said when it was last at rest.
        self._text = ""

    async def open(self, site: Site, url: str, phone: bool = False) -> None:
        async with self._step("on loading"):
            await self._tab.turn_to(site, phone)
            # A script may move on to another page before this one has loaded.
            await self._page.goto(url, wait_until="commit")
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
                known = set(self._tab.errors)
                try:
                    await self._take(step, wrong_input)
                    if wrong_input:
                        _expect_sense(self._text, steps)
                except Failed as failure:
                    # The likely cause says more than the effect alone.
                    news = [error for error in self._tab.errors if error not in known]
                    raise Failed(", after ".join([str(failure), *news[:1]])) from failure
                if mind_errors and (news := [e for e in self._tab.errors if e not in known]):
                    raise Failed(news[0])

    async def _take(self, step: Step, wrong_input: bool) -> None:
        if step.looks:
            await self._eventually(lambda: self._look(step))
            return
        before = await self._eventually(lambda: self._drawing(step)) if step.redraws else None
        if step.reload:
            await self._page.reload(wait_until="commit")
        else:
            await self._use(step, wrong_input)
        await self._rest()
        if step.redraws:
            await self._eventually(lambda: self._drawing(step, unlike=before))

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
            if not control.typed:
                await _set(element, step, wrong_input)
        elif step.choose and control.options:
            await element.select_option(index=_option(control, step), force=True)
        else:
            await self._page.mouse.click(control.x, control.y)

    async def _control_for(self, step: Step) -> tuple[Locator, Control]:
        if step.fill:
            return await self._control("field", step.fill, step.row, step.text)
        if step.tick:
            return await self._control("checkbox", step.tick, step.row)
        if not step.choose:
            return await self._control("button", step.press or step.find, step.row)
        with suppress(Failed):
            element, control = await self._control("list", step.choose, step.row)
            if control.options:
                return element, control
        # Two questions may offer the same answers, so those under the label come first.
        for within in (*candidates(self._page, "group", step.choose, in_row=False), None):
            with suppress(Failed):
                return await self._control("option", [step.text or ""], step.row, within=within)
        _, control = await self._control("list", step.choose, step.row)
        # A list of the page's own making shows its options when pressed.
        await self._page.mouse.click(control.x, control.y)
        await self._rest()
        return await self._control("option", [step.text or ""], None)

    async def _control(
        self,
        kind: Kind,
        wordings: Sequence[str],
        row: str | None,
        typing: str | None = None,
        within: Locator | None = None,
    ) -> tuple[Locator, Control]:
        name = f"{kind} “{wordings[0]}”" + (f" beside “{row}”" if row else "")
        problem = None
        for locator in candidates(self._page, kind, wordings, in_row=bool(row)):
            locator = within.locator(locator) if within else locator
            picked = await locator.evaluate_all(
                "(all, [row, typing]) => __eyes.pick(all, row, typing)",
                [row and row_pattern(row), typing],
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

    async def _look(self, step: Step) -> None:
        text = self._text
        for phrase in step.see:
            if not says(text, phrase):
                raise Failed(f"“{phrase}” is not on the page, which says “{one_line(text, 140)}”")
        for phrase in step.not_see:
            if says(text, phrase):
                raise Failed(f"“{phrase}” is on the page, and should not be")

    async def _drawing(self, step: Step, unlike: object = None) -> object:
        for locator in candidates(self._page, "picture", step.redraws, in_row=True):
            if (drawing := await locator.evaluate_all("all => __eyes.drawing(all)")) is not None:
                if drawing == unlike:
                    raise Failed(f"the picture “{step.redraws[0]}” did not change")
                return drawing
        raise Failed(f"no picture “{step.redraws[0]}” is on show")

    async def _shows_something(self) -> None:
        drawn = self._page.locator("input, button, canvas, svg, img").filter(visible=True)
        if not words_of(self._text) and not await drawn.count():
            raise Failed(", after ".join(["the page is blank", *self._tab.errors[:1]]))

    async def _rest(self) -> None:
        def ask() -> Awaitable[object]:
            return self._page.evaluate(f"__eyes.rest({MAX_CHARACTERS + 1})")

        view = _View.model_validate(await self._across_navigation(ask))
        self._text = view.text
        if len(view.text) > MAX_CHARACTERS:
            raise Failed(f"the page shows over {MAX_CHARACTERS:,} characters, the check's limit")
        if self._tab.phone and view.width not in _FITTING:
            raise Failed(f"the page is {view.width} pixels wide, on a screen of {PHONE_WIDTH}")

    async def _across_navigation(self, attempt: Callable[[], Awaitable[Found]]) -> Found:
        while True:
            try:
                return await attempt()
            except PlaywrightError as error:
                if "context was destroyed" not in error.message:
                    raise
            await self._page.wait_for_load_state()

    async def _eventually(self, attempt: Callable[[], Awaitable[Found]]) -> Found:
        clock = asyncio.get_running_loop().time
        deadline, looks = clock() + PATIENCE_SECONDS, 0
        while True:
            last = self._tab.trouble or (looks >= PATIENCE_LOOKS and clock() >= deadline)
            try:
                return await self._across_navigation(attempt)
            except Failed:
                if last:
                    raise
            looks += 1
            await asyncio.sleep(PATIENCE_SECONDS * looks / sum(range(PATIENCE_LOOKS + 1)))
            await self._rest()

    @asynccontextmanager
    async def _step(self, place: str) -> AsyncIterator[None]:
        """Whatever goes wrong in here is the page's doing."""
        tab, problem = self._tab, None
        try:
            async with asyncio.timeout(STEP_SECONDS):
                yield
        except Failed as failure:
            problem = str(failure)
        except ValidationError:
            problem = "the page has changed the browser's built-in functions"
        except TimeoutError:
            tab.trouble = tab.trouble or "the page stopped answering"
        except PlaywrightError as error:
            cause = tab.errors[-1] if tab.errors else message_of(error)
            tab.trouble = tab.trouble or f"the page broke down ({cause})"
        if tab.trouble or problem:
            raise Failed(f"{place}: {tab.trouble or problem}")


async def _set(field: Locator, step: Step, wrong_input: bool) -> None:
    try:
        await field.fill(step.text or "", force=True)
    except PlaywrightError as error:
        if not wrong_input:
            raise Failed(f"the field “{step.fill[0]}” does not take “{step.text}”") from error


def _expect_sense(text: str, steps: Sequence[Step]) -> None:
    meant = " ".join(phrase for step in steps for phrase in (step.text or "", *step.see))
    for found in _NONSENSE.finditer(text):
        if found[0] not in meant:
            raise Failed(f"the page shows “{found[0]}”")


def _option(control: Control, step: Step) -> int:
    wanted = step.text or ""
    exact = [n for n, label in enumerate(control.options) if words_of(label) == words_of(wanted)]
    loose = [n for n, label in enumerate(control.options) if says(label, wanted)]
    if not (exact or loose):
        raise Failed(f"the list “{step.choose[0]}” does not offer “{wanted}”")
    return (exact or loose)[0]
