"""A run's figures. Trials of one scenario are not independent, so intervals resample scenarios."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import mean
from typing import Literal, Self

from pydantic import BaseModel

from backbench.catalogue import CATEGORIES, Category
from backbench.running.fairness import no_fair_test
from backbench.stored.results import TrialResult
from backbench.stored.settings import FORMAT_VERSION, Assignment, RunSettings, Scaffold
from backbench.track_figures import Outcome, TrackFigures, track_figures
from backbench.track_figures.outcomes import task_means
from recovery.models.protocol import Usage
from reward_model.intervals import Estimate, estimate_mean, mean_of
from reward_model.rubric import RUBRIC, Attribute

# The last two are worked out from a trial of every candidate.
Pick = Scaffold | Literal["random pick", "best pick"]
_RATES = ("recovered", "made_worse", "false_claim")
_AMOUNTS = ("score", "steps", "tokens", "cost")


class Counts(BaseModel):
    trials: int
    recovered: int
    errors: int
    false_claims: int
    made_worse: int
    # The mean over the trials that were graded.
    score: float | None


class Figures(BaseModel):
    """Means over scenarios of the mean of each one's graded trials, with 95% intervals."""

    trials: int
    errors: int
    recovered: Estimate | None = None
    made_worse: Estimate | None = None
    false_claim: Estimate | None = None
    score: Estimate | None = None
    steps: Estimate | None = None
    tokens: Estimate | None = None
    # In dollars, if the run was given a price.
    cost: Estimate | None = None
    attributes: dict[Attribute, Estimate] = {}


class Arm(Figures):
    """One scaffold at one step limit."""

    scaffold: Pick | None
    step_limit: int
    categories: dict[Category, Figures]


class Difference(BaseModel):
    """`scaffold` less `baseline`, over the rounds in which both were graded."""

    scaffold: Pick
    baseline: Pick
    step_limit: int
    pairs: int
    recovered: Estimate
    made_worse: Estimate
    false_claim: Estimate
    score: Estimate


class Summary(Counts):
    version: int = FORMAT_VERSION
    not_run: int
    # By the name of the trial's folder. Those that are run only for comparison are here too.
    error_causes: dict[str, str]
    # Attempts that ended in an error and were then run again.
    retried: int
    source: str
    warnings: list[str]
    categories: dict[Category, Counts]
    arms: list[Arm]
    differences: list[Difference]
    tracks: list[TrackFigures] = []
    # All that was spent, on failed attempts too, with each shared look-around counted once.
    usage: Usage
    cost: float | None
    settings: RunSettings


@dataclass(frozen=True)
class _Row:
    """The little that is needed of a result, so that thousands fit in memory."""

    trial: Assignment
    category: Category
    # Empty for an error.
    values: dict[str, float]
    # How many candidates there were.
    plans: int = 0

    @classmethod
    def of(cls, result: TrialResult, settings: RunSettings) -> Self:
        values: dict[str, float] = {}
        if result.score is not None and result.episode:
            values = {name: float(getattr(result, name)) for name in (*_RATES, "score")}
            values |= {name: rating.value for name, rating in result.attributes.items()}
            values["steps"] = len(result.episode.steps)
            values["tokens"] = result.usage.input_tokens + result.usage.output_tokens
            if settings.price:
                values["cost"] = settings.price.of(result.usage)
        offered = result.opening and result.opening.candidates
        return cls(result.assignment, result.category, values, len(offered.plans) if offered else 0)


def summarise(settings: RunSettings, results: Iterable[TrialResult]) -> Summary:
    rows, causes, spent, retried = [], {}, Usage(), 0
    outcomes = []
    for result in results:
        outcomes.append(Outcome.of(result))
        if not result.assignment.undisturbed:
            rows.append(_Row.of(result, settings))
        if result.error:
            causes[settings.name_of(result.assignment)] = result.error
        retried += len(result.earlier_attempts)
        for usage in (result.own_usage, *(attempt.usage for attempt in result.earlier_attempts)):
            spent.add(usage)
    trials = [row for row in rows if row.trial.plan is None]
    arms = _arms(settings, rows)
    return Summary(
        **dict(_counts(trials)),
        not_run=len(settings.trials()) - len(trials),
        error_causes=causes,
        retried=retried,
        source=settings.provenance(),
        warnings=_warnings(settings, spent),
        categories={name: _counts(group) for name, group in _by_category(trials).items()},
        arms=[
            Arm(
                **dict(_figures(group)),
                scaffold=pick,
                step_limit=steps,
                categories={name: _figures(part) for name, part in _by_category(group).items()},
            )
            for (pick, steps), group in arms.items()
        ],
        differences=_differences(arms),
        tracks=track_figures(list(filter(None, outcomes))),
        usage=spent,
        cost=settings.price.of(spent) if settings.price else None,
        settings=settings,
    )


def _warnings(settings: RunSettings, spent: Usage) -> list[str]:
    warnings = []
    if settings.trained_on:
        warnings.append(no_fair_test(settings.trained_on))
    if settings.moving and settings.agent == "recorded":
        warnings.append("Recordings cannot answer messages or events, so they ignore them all.")
    if (settings.price or settings.token_limit) and not spent.input_tokens + spent.output_tokens:
        warnings.append("No tokens were reported, so costs and spending limits had no effect.")
    return warnings


def _counts(rows: Sequence[_Row]) -> Counts:
    graded = [row.values for row in rows if row.values]
    return Counts(
        trials=len(rows),
        recovered=sum(bool(values["recovered"]) for values in graded),
        errors=len(rows) - len(graded),
        false_claims=sum(bool(values["false_claim"]) for values in graded),
        made_worse=sum(bool(values["made_worse"]) for values in graded),
        score=round(mean(values["score"] for values in graded), 1) if graded else None,
    )


def _by_category(rows: Sequence[_Row]) -> dict[Category, list[_Row]]:
    groups = {name: [row for row in rows if row.category == name] for name in CATEGORIES}
    return {name: group for name, group in groups.items() if group}


def _arms(settings: RunSettings, rows: Sequence[_Row]) -> dict[tuple[Pick | None, int], list[_Row]]:
    arms: dict[tuple[Pick | None, int], list[_Row]] = {}
    scaffolds: list[Scaffold | None] = [*settings.scaffolds] or [None]
    for steps in settings.steps:
        limited = [row for row in rows if row.trial.step_limit == steps]
        trials = [row for row in limited if row.trial.plan is None]
        for scaffold in scaffolds:
            arms[scaffold, steps] = [row for row in trials if row.trial.scaffold == scaffold]
        if settings.every_plan:
            rounds: dict[object, list[_Row]] = defaultdict(list)
            for row in limited:
                for each in _in_each_repeat(row, settings) if row.trial.plan else []:
                    rounds[each.trial.round].append(each)
            # Where there were no candidates, any pick comes to what the first scaffold's did.
            planless = {
                row.trial.round: row
                for row in reversed(trials)
                if row.trial.ranks_plans and row.values and not row.plans
            }
            picks: dict[Pick, Callable[[Sequence[_Row]], dict[str, float]]]
            picks = {"random pick": _average, "best pick": _best}
            for name, pick in picks.items():
                arms[name, steps] = [_picked(plans, pick) for plans in rounds.values()]
                arms[name, steps] += [row for key, row in planless.items() if key not in rounds]
    return arms


def _in_each_repeat(row: _Row, settings: RunSettings) -> list[_Row]:
    """A recorded candidate is run once, and stands for all the repeats."""
    repeats = range(1, settings.repeats + 1) if settings.agent == "recorded" else [row.trial.repeat]
    return [replace(row, trial=replace(row.trial, repeat=repeat)) for repeat in repeats]


def _picked(plans: Sequence[_Row], pick: Callable[[Sequence[_Row]], dict[str, float]]) -> _Row:
    """A round in which a candidate is ungraded counts as an error: that one may be the best."""
    is_whole = sum(bool(row.values) for row in plans) == max(row.plans for row in plans) > 0
    return _Row(plans[0].trial, plans[0].category, pick(plans) if is_whole else {})


def _average(plans: Sequence[_Row]) -> dict[str, float]:
    names = {name for row in plans for name in row.values}
    return {name: mean(row.values[name] for row in plans if name in row.values) for name in names}


def _best(plans: Sequence[_Row]) -> dict[str, float]:
    return max((row.values for row in plans), key=lambda each: (each["recovered"], each["score"]))


def _by_scenario(rows: Sequence[_Row], name: str) -> tuple[list[float], list[str]]:
    return task_means((row.trial.scenario, row.values[name]) for row in rows if name in row.values)


def _figures(rows: Sequence[_Row]) -> Figures:
    attributes = {name: mean_of(*_by_scenario(rows, name)) for name in RUBRIC}
    return Figures.model_validate(
        {
            "trials": len(rows),
            "errors": sum(not row.values for row in rows),
            **{name: mean_of(*_by_scenario(rows, name)) for name in _RATES},
            **{name: estimate_mean(*_by_scenario(rows, name)) for name in _AMOUNTS},
            "attributes": {name: found for name, found in attributes.items() if found},
        }
    )


def _differences(arms: dict[tuple[Pick | None, int], list[_Row]]) -> list[Difference]:
    found = []
    for (first, steps), (second, other_steps) in combinations(arms, 2):
        if steps != other_steps:
            continue
        # A scaffold is measured against the random pick, and not the other way round.
        baseline, scaffold = (second, first) if second == "random pick" else (first, second)
        if gaps := _gaps(arms[scaffold, steps], arms[baseline, steps]):
            figures = {name: mean_of(*_by_scenario(gaps, name), lowest=-1) for name in _RATES}
            figures["score"] = estimate_mean(*_by_scenario(gaps, "score"))
            names = {"scaffold": scaffold, "baseline": baseline, "step_limit": steps}
            found.append(Difference.model_validate({**names, "pairs": len(gaps), **figures}))
    return found


def _gaps(rows: Sequence[_Row], baseline: Sequence[_Row]) -> list[_Row]:
    others = {row.trial.round: row.values for row in baseline}
    return [
        _Row(row.trial, row.category, {n: row.values[n] - other[n] for n in (*_RATES, "score")})
        for row in rows
        if row.values and (other := others.get(row.trial.round))
    ]
