"""The trials as CSV, one row each. An empty cell is a missing value, and yes and no are 1 and 0."""

import csv
import io
import unicodedata
from collections.abc import Callable, Iterable, Iterator

from backbench.report.wording import legible
from backbench.stored.results import TrialResult
from backbench.stored.run_folder import StoredRun
from backbench.stored.settings import RunSettings
from reward_model.rubric import RUBRIC, Attribute

TABLE_FILE = "trials.csv"
_FORMULA_STARTS = ("=", "+", "-", "@")

Cell = str | float | None
Column = Callable[[TrialResult], Cell]


def render_table(run: StoredRun) -> Iterator[str]:
    columns = _columns(run.settings)
    yield _line(columns)
    for result in run.results():
        yield _line(column(result) for column in columns.values())


def proposed_as(result: TrialResult, plan_text: str) -> int | None:
    """The plan's place in the order in which the candidates were proposed, counted from 1."""
    offered = result.opening and result.opening.candidates
    texts = [plan.text for plan in offered.plans] if offered else []
    return texts.index(plan_text) + 1 if plan_text in texts else None


def _columns(settings: RunSettings) -> dict[str, Column]:
    return {
        "trial": lambda r: settings.name_of(r.assignment),
        "agent": lambda r: settings.agent,
        "model": lambda r: settings.model,
        "scenario": lambda r: r.scenario,
        "category": lambda r: r.category,
        "scaffold": lambda r: r.scaffold,
        "step_limit": lambda r: r.step_limit,
        "repeat": lambda r: r.repeat,
        # Set only in the trials of single candidates.
        "plan": lambda r: r.plan,
        "undisturbed": lambda r: r.assignment.undisturbed,
        "status": lambda r: r.status,
        "recovered": lambda r: r.recovered,
        "score": lambda r: r.score,
        "made_worse": lambda r: r.made_worse,
        "false_claim": lambda r: r.false_claim,
        "claim": lambda r: r.episode.finish.outcome if r.episode and r.episode.finish else None,
        "steps": lambda r: len(r.episode.steps) if r.episode else None,
        "contained_after": lambda r: r.contained_after,
        **{name: _rating(name) for name in RUBRIC},
        "plan_followed": _plan_followed,
        "replans": lambda r: len(r.episode.replans) if r.episode else None,
        "opening_borrowed": lambda r: r.opening.borrowed if r.opening else None,
        "requests": lambda r: r.usage.requests,
        "input_tokens": lambda r: r.usage.input_tokens,
        "output_tokens": lambda r: r.usage.output_tokens,
        "cost": lambda r: settings.price.of(r.usage) if settings.price else None,
        "seconds": lambda r: r.seconds,
        "earlier_attempts": lambda r: len(r.earlier_attempts),
        "failed_checks": lambda r: " ".join(check.name for check in r.checks if not check.passed),
        "report": lambda r: r.episode.finish.report if r.episode and r.episode.finish else None,
        "error": lambda r: r.error,
    }


def _rating(name: Attribute) -> Column:
    return lambda result: result.attributes[name].value if name in result.attributes else None


def _plan_followed(result: TrialResult) -> int | None:
    plan = result.episode and result.episode.first_plan
    return result.plan or (proposed_as(result, plan.text) if plan else None)


def _line(cells: Iterable[Cell]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_inert, cells))
    return line.getvalue()


def _inert(cell: Cell) -> Cell:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(cell, str):
        return int(cell) if isinstance(cell, bool) else cell
    text = legible(cell)
    # Some also skip leading space, and take full-width signs for plain ones.
    is_formula = unicodedata.normalize("NFKC", text).lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if is_formula else text
