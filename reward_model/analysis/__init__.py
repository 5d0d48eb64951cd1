"""What a file of judgments says about the people, or the model, that made them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from reward_model.analysis.raters import RaterAgreement, rater_agreement
from reward_model.analysis.topics import topics_of
from reward_model.analysis.weights import Weights, fit_weights
from reward_model.baselines import length_gaps
from reward_model.intervals import Array, Estimate, mean_of
from reward_model.preferences import Pair
from reward_model.reading import Judgments


class Analysis(BaseModel):
    files: list[str]
    notes: list[str]
    pairs: int
    ties: int
    situations: int
    sources: dict[str, int]
    # None without enough ratings.
    weights: Weights | None
    grouped_by: str
    # None unless two raters judged the same pair.
    agreement: RaterAgreement | None
    # Shares of the decided pairs. The first leaves out files that always list the winner first.
    first_wins: Estimate | None
    longer_wins: Estimate | None


def analyze(data: Sequence[Judgments], topics: int | None = None) -> Analysis:
    """Weights are compared across the file's categories or, with `topics`, that many topics."""
    pairs = [pair for file in data for pair in file.pairs]
    decided = [pair for pair in pairs if pair.winner != "tie"]
    groups = topics_of(pairs, topics) if topics else [pair.category for pair in pairs]
    notes = [f"{file.name}: {note}" for file in data for note in file.notes]
    if inferred := sum(pair.inferred for pair in pairs):
        notes.append(f"{inferred} pairs were decided by their ratings, so they cannot weigh them")
    unsorted = [file.pairs for file in data if any(pair.winner == "b" for pair in file.pairs)]
    as_shown = [pair for some in unsorted for pair in some if pair.winner != "tie"]
    return Analysis(
        files=[file.name for file in data],
        notes=notes,
        pairs=len(pairs),
        ties=len(pairs) - len(decided),
        situations=len({pair.question for pair in pairs}),
        sources=Counter(pair.source for pair in pairs),
        weights=fit_weights(pairs, groups),
        grouped_by="topic" if topics else "category",
        agreement=rater_agreement(pairs),
        first_wins=_share_won(np.ones(len(as_shown)), as_shown),
        longer_wins=_share_won(np.sign(length_gaps(decided)), decided),
    )


def _share_won(sides: Array, decided: Sequence[Pair]) -> Estimate | None:
    """How often the side wins that is marked: 1 for a, -1 for b, and 0 for neither."""
    marked = [(side > 0, pair) for side, pair in zip(sides, decided, strict=True) if side]
    won = [is_a == (pair.winner == "a") for is_a, pair in marked]
    return mean_of(won, [pair.subject for _, pair in marked])
