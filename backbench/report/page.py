"""The report: one HTML file that needs no other, no script and no network."""

import base64
import hashlib
from collections.abc import Iterator
from functools import cache

from jinja2 import Environment

from backbench.report import wording
from backbench.report.curves import Curve
from backbench.report.grid import SIGNS, Grid
from backbench.report.outputs import Outputs
from backbench.report.plots import Plots
from backbench.report.screenshots import Screenshots
from backbench.report.table import proposed_as
from backbench.stored.run_folder import StoredRun
from backbench.stored.summary import Summary
from reward_model.intervals import MIN_SUBJECTS
from reward_model.support.templates import templates

MOST_TRIALS_SHOWN_OPEN = 5


def render_page(run: StoredRun, summary: Summary) -> Iterator[str]:
    """In pieces. The trials are read twice, one at a time: for the overview, then in full."""
    grid, screenshots, outputs = Grid(run.settings), Screenshots(run), Outputs()
    for result in run.results():
        grid.add(result)
        screenshots.count(result)
        outputs.count(result)
    style = _templates().get_template("run.css").render()
    page = _templates().get_template("report.html")
    return page.generate(
        style=style,
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        summary=summary,
        settings=run.settings,
        environments=run.environments(),
        plots=Plots(summary),
        grid=grid,
        results=run.results(),
        screenshots=screenshots,
        outputs=outputs,
        start_open=len(grid.marks) <= MOST_TRIALS_SHOWN_OPEN,
    )


@cache
def _templates() -> Environment:
    environment = templates("backbench").overlay(finalize=_legible_if_text)
    environment.globals = environment.globals | {
        "say": wording,
        "Curve": Curve,
        "proposed_as": proposed_as,
        "SIGNS": SIGNS,
        "MIN_SUBJECTS": MIN_SUBJECTS,
    }
    return environment


def _legible_if_text(value: object) -> object:
    # Markup is a subclass, and must stay one.
    return wording.legible(value) if type(value) is str else value
