"""Judging an app on the five points. Each starts afresh, so that one fault fails one point."""

from collections.abc import Sequence
from urllib.parse import quote

from playwright.async_api import Browser

from backbench.app_check.sites import Site
from backbench.app_check.spec import Spec, Step
from backbench.app_check.verdict import Failed, Point, Verdict
from backbench.app_check.visit import Visit, visiting


async def judge(browser: Browser, site: Site, spec: Spec, verdict: Verdict) -> None:
    """Fills `verdict` point by point. Raises what stops all the remaining points."""
    url = f"{site.origin}/{quote(spec.page)}"

    async def begin(visit: Visit) -> None:
        await visit.open(url)
        verdict.setdefault("loads", next(iter(visit.errors), None))
        await visit.take("start", spec.start)

    async with visiting(browser, site, allow_dialogs=spec.allow_dialogs) as visit:
        await begin(visit)
        try:
            await visit.take("responds", spec.responds)
            verdict["responds"] = None
        except Failed as failure:
            verdict["responds"] = str(failure)

    parts: dict[Point, tuple[str, list[Step]]] = {
        "persists": ("persists", spec.persists),
        "survives": ("survives", spec.survives),
        # What fails on any screen is no fault of the layout.
        "fits": ("responds", [] if verdict["responds"] else spec.responds),
    }
    for point, (part, steps) in parts.items():
        phone = point == "fits"
        async with visiting(browser, site, phone=phone, allow_dialogs=spec.allow_dialogs) as visit:
            try:
                await begin(visit)
                await visit.take(part, steps, wrong_input=point == "survives")
                verdict[point] = None
            except Failed as failure:
                verdict[point] = str(failure)


async def use(browser: Browser, site: Site, url: str, steps: Sequence[Step]) -> None:
    """A site that people already use may ask "are you sure?", and its errors are judged by their
    effect."""
    async with visiting(browser, site, allow_dialogs=True) as visit:
        await visit.open(url)
        await visit.take("using the page", steps, mind_errors=False)
