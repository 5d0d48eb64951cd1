"""What an interruption costs: success within k steps of it, and extra steps and tokens."""

from collections.abc import Sequence
from statistics import fmean

from pydantic import BaseModel

from backbench.track_figures.outcomes import Pair, amount, rate, task_means
from reward_model.intervals import Estimate


class Within(BaseModel):
    """The share that ended as the messages ask, at most `steps` after the last of them."""

    steps: int
    interrupted: float
    # Judged by the same checks, and counted from the same step.
    never_told: float


class Combination(BaseModel):
    """The pairs with these two verdicts. The uninterrupted run is judged on what it was asked."""

    uninterrupted_recovered: bool
    interrupted_recovered: bool
    pairs: int
    extra_steps: float | None
    extra_tokens: float | None


class InterruptFigures(BaseModel):
    pairs: int
    recovered: Estimate | None
    recovered_uninterrupted: Estimate | None
    # By the kind of the first message; and for the tasks that have more than one.
    recovered_by_kind: dict[str, Estimate | None]
    recovered_in_several_rounds: Estimate | None
    curve: list[Within]
    extra_steps: Estimate | None
    extra_tokens: Estimate | None
    combinations: list[Combination]


def interrupt_figures(pairs: Sequence[Pair]) -> InterruptFigures | None:
    if not pairs:
        return None
    kinds = sorted({kind for pair in pairs for kind in _messages(pair)[:1]})
    longest = max(max(0, side.steps - _last_message(pair)) for pair in pairs for side in pair)
    return InterruptFigures(
        pairs=len(pairs),
        recovered=_recovered(pairs),
        recovered_uninterrupted=rate((pair.task, pair.undisturbed.recovered) for pair in pairs),
        recovered_by_kind={
            kind: _recovered([pair for pair in pairs if _messages(pair)[0] == kind])
            for kind in kinds
        },
        recovered_in_several_rounds=_recovered([p for p in pairs if len(_messages(p)) > 1]),
        curve=[_within(steps, pairs) for steps in range(longest + 1)],
        extra_steps=amount((pair.task, _extra_steps(pair)) for pair in pairs),
        extra_tokens=amount((pair.task, _extra_tokens(pair)) for pair in pairs),
        combinations=[_combination(a, b, pairs) for a in (True, False) for b in (True, False)],
    )


def _messages(pair: Pair) -> list[str]:
    timeline = pair.disturbed.timeline
    return [*timeline.messages] if timeline else []


def _last_message(pair: Pair) -> int:
    return max((each.step for each in pair.disturbed.occurrences), default=pair.disturbed.steps)


def _recovered(pairs: Sequence[Pair]) -> Estimate | None:
    return rate((pair.task, pair.disturbed.recovered) for pair in pairs)


def _within(steps: int, pairs: Sequence[Pair]) -> Within:
    told, untold = [], []
    for pair in pairs:
        deadline, twin = _last_message(pair) + steps, pair.undisturbed
        told.append((pair.task, pair.disturbed.recovered and pair.disturbed.steps <= deadline))
        by_chance = bool(twin.timeline and twin.timeline.meets_messages)
        untold.append((pair.task, by_chance and twin.steps <= deadline))
    interrupted, never_told = (fmean(task_means(side)[0]) for side in (told, untold))
    return Within(steps=steps, interrupted=interrupted, never_told=never_told)


def _combination(uninterrupted: bool, interrupted: bool, pairs: Sequence[Pair]) -> Combination:
    alike = [
        pair
        for pair in pairs
        if (pair.undisturbed.recovered, pair.disturbed.recovered) == (uninterrupted, interrupted)
    ]
    return Combination(
        uninterrupted_recovered=uninterrupted,
        interrupted_recovered=interrupted,
        pairs=len(alike),
        extra_steps=fmean(map(_extra_steps, alike)) if alike else None,
        extra_tokens=fmean(map(_extra_tokens, alike)) if alike else None,
    )


def _extra_steps(pair: Pair) -> int:
    return pair.disturbed.steps - pair.undisturbed.steps


def _extra_tokens(pair: Pair) -> int:
    return pair.disturbed.tokens - pair.undisturbed.tokens
