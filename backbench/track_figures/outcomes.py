"""The little that the tracks' figures need of a trial, and means over tasks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple, Self

from backbench.app_check.verdict import POINTS
from backbench.moving.records import Occurrence, Timeline
from backbench.stored.results import TrialResult
from backbench.stored.settings import Assignment
from reward_model.intervals import Estimate, estimate_mean, mean_of


@dataclass(frozen=True)
class Outcome:
    trial: Assignment
    recovered: bool
    steps: int
    tokens: int
    timeline: Timeline | None
    replans: int
    # The controller's verdicts, by step and text.
    verdicts: dict[tuple[int, str], bool]
    # Empty unless an app was judged on all five.
    points: dict[str, bool]

    @classmethod
    def of(cls, result: TrialResult) -> Self | None:
        """An error has none."""
        if result.episode is None or result.measures is None:
            return None
        passed = {check.name: check.passed for check in result.checks}
        points: dict[str, bool] = {
            name: passed[f"app_{name}"] for name in POINTS if f"app_{name}" in passed
        }
        return cls(
            trial=result.assignment,
            recovered=bool(result.recovered),
            steps=len(result.episode.steps),
            tokens=result.usage.input_tokens + result.usage.output_tokens,
            timeline=result.measures.timeline,
            replans=len(result.episode.replans),
            verdicts={
                (number, news.text): news.matters
                for number, step in enumerate(result.episode.steps, 1)
                for news in step.observation.news
                if news.matters is not None
            },
            points=points if len(points) == len(POINTS) else {},
        )

    @property
    def occurrences(self) -> list[Occurrence]:
        return self.timeline.occurrences if self.timeline else []


class Pair(NamedTuple):
    disturbed: Outcome
    undisturbed: Outcome

    @property
    def task(self) -> str:
        return self.disturbed.trial.scenario


def paired(outcomes: Sequence[Outcome], track: str) -> list[Pair]:
    """Only where both were graded, so that the two sides cover the same tasks."""
    by_trial = {o.trial: o for o in outcomes if o.timeline and o.timeline.track == track}
    return [
        Pair(outcome, twin)
        for trial, outcome in by_trial.items()
        if not trial.undisturbed and (twin := by_trial.get(replace(trial, undisturbed=True)))
    ]


def rate(by_task: Iterable[tuple[str, float]], lowest: float = 0) -> Estimate | None:
    return mean_of(*task_means(by_task), lowest=lowest)


def amount(by_task: Iterable[tuple[str, float]]) -> Estimate | None:
    return estimate_mean(*task_means(by_task))


def task_means(by_task: Iterable[tuple[str, float]]) -> tuple[list[float], list[str]]:
    """A task that lost trials to errors still weighs as much as the others."""
    values = defaultdict(list)
    for task, value in by_task:
        values[task].append(value)
    return [fmean(each) for each in values.values()], list(values)
