"""How far raters agree on the pairs that more than one of them judged."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from reward_model.intervals import Array, Estimate, estimate
from reward_model.preferences import Pair


class Rater(BaseModel):
    judgments: int
    # The share of other raters' judgments of the same pairs that match theirs.
    agreement: float | None


class RaterAgreement(BaseModel):
    shared_pairs: int
    # The chance that two raters of one pair give the same answer.
    agreement: Estimate
    # Krippendorff's alpha: 0 is chance, and 1 is perfect.
    alpha: Estimate
    raters: dict[str, Rater]


def rater_agreement(pairs: Sequence[Pair]) -> RaterAgreement | None:
    votes: dict[tuple[str, ...], dict[str, float]] = defaultdict(dict)
    for pair in pairs:
        if pair.rater is not None:
            key = (pair.subject, pair.question, *sorted((pair.a, pair.b)))
            votes[key][pair.rater] = pair.target if pair.a <= pair.b else 1 - pair.target
    shared = {key: given for key, given in votes.items() if len(given) > 1}
    if not shared:
        return None
    tallies = np.array(
        [[[*given.values()].count(v) for v in (0, 0.5, 1)] for given in shared.values()]
    )
    sizes = tallies.sum(axis=1)
    matches = (tallies * (tallies - 1)).sum(axis=1) / (sizes - 1)

    def observed(weights: Array) -> float:
        return float(weights @ matches / (weights @ sizes))

    def alpha(weights: Array) -> float:
        # Which plan of a pair is called first is arbitrary, so chance favours neither.
        total, ties = weights @ sizes, weights @ tallies[:, 1]
        counts = np.array([ties, (total - ties) / 2, (total - ties) / 2])
        by_chance = (counts * (counts - 1)).sum() / (total * (total - 1))
        return float(1 - (1 - observed(weights)) / (1 - by_chance)) if by_chance < 1 else 0.0

    matched, compared = Counter[str](), Counter[str]()
    for given in shared.values():
        tally = Counter(given.values())
        for name, vote in given.items():
            matched[name] += tally[vote] - 1
            compared[name] += len(given) - 1
    subjects = [key[0] for key in shared]
    counts = Counter(pair.rater for pair in pairs if pair.rater is not None)
    return RaterAgreement(
        shared_pairs=len(shared),
        agreement=estimate(observed, subjects),
        alpha=estimate(alpha, subjects),
        raters={
            name: Rater(
                judgments=count,
                agreement=matched[name] / compared[name] if compared[name] else None,
            )
            for name, count in counts.most_common()
        },
    )
