"""Judging an app on the five points. Each starts afresh, so that one fault fails one point."""

from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from urllib.parse import quote

from playwright.async_api import Browser

from backbench.app_check.sites import FolderSite, Site
from backbench.app_check.spec import Spec, Step
from backbench.app_check.tab import Tab, new_tab
from backbench.app_check.verdict import POINTS, Failed, Point, Verdict
from backbench.app_check.visit import Visit

_FIRST_PORT = 8001


async def judge(browser: Browser, files: Mapping[str, bytes], spec: Spec, verdict: Verdict) -> None:
    """Fills `verdict` point by point. Raises what fails all the remaining points."""
    verdict.clear()
    async with AsyncExitStack() as opened:
        tab: Tab | None = None
        for port, point in enumerate(POINTS[1:], _FIRST_PORT):
            if tab is None:
                tab = await opened.enter_async_context(new_tab(browser, spec.allow_dialogs))
            site, visit, started = FolderSite(files, port), Visit(tab), False
            try:
                await visit.open(site, f"{site.origin}/{quote(spec.page)}", phone=point == "fits")
                verdict.setdefault("loads", next(iter(tab.errors), None))
                await visit.take("start", spec.start)
                started = True
                await visit.take(*_part(point, spec, verdict), wrong_input=point == "survives")
                verdict[point] = None
            except Failed as failure:
                if point == "responds" and not started:
                    raise
                verdict[point] = str(failure)
                if tab.trouble:
                    await opened.aclose()
                    tab = None


def _part(point: Point, spec: Spec, verdict: Verdict) -> tuple[str, Sequence[Step]]:
    if point == "fits":
        # What fails on any screen is no fault of the layout.
        return "responds", [] if verdict["responds"] else spec.responds
    return point, getattr(spec, point)


async def use(browser: Browser, site: Site, url: str, steps: Sequence[Step]) -> None:
    """A site may ask "are you sure?", and its errors matter only if they stop a step."""
    async with new_tab(browser, allow_dialogs=True) as tab:
        visit = Visit(tab)
        await visit.open(site, url)
        await visit.take("using the page", steps, mind_errors=False)
