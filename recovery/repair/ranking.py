"""Ordering plans by a verifier's scores, with those that cannot work below the rest."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from recovery.plans import Verifier
from recovery.repair.proposals import Proposal


class RankedPlan(NamedTuple):
    text: str
    score: float
    # Why it cannot rank first, if it cannot. Its score has then been lowered.
    caveat: str | None = None
    # None if a model wrote it.
    proposal: Proposal | None = None
    # The reward model's, on the rubric's attributes.
    ratings: Mapping[str, float] = {}


def scored(
    plans: Sequence[RankedPlan], verifier: Verifier, situation: str, texts: Sequence[str]
) -> list[RankedPlan]:
    """`texts` are the plans' own, as the verifier may see them."""
    if assess := getattr(verifier, "assess", None):
        results = assess(situation, texts)
    else:
        results = [(score, {}) for score in verifier.score(situation, texts)]
    return [
        plan._replace(score=score, ratings=ratings)
        for plan, (score, ratings) in zip(plans, results, strict=True)
    ]


def best_first(plans: Sequence[RankedPlan]) -> list[RankedPlan]:
    sound = [plan.score for plan in plans if not plan.caveat]
    held = [plan.score for plan in plans if plan.caveat]
    drop = max(0, max(held) - min(sound) + 1) if sound and held else 0
    lowered = [plan._replace(score=plan.score - drop * bool(plan.caveat)) for plan in plans]
    return sorted(lowered, key=lambda plan: -plan.score)
