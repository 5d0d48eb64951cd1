"""How often a scorer agrees with a set of judgments."""

from collections.abc import Callable, Sequence

from pydantic import BaseModel

from reward_model.groups import group_by_situation
from reward_model.preferences import Pair
from reward_model.support.errors import InputError

Scorer = Callable[[str, Sequence[str]], Sequence[float]]


class Evaluation(BaseModel):
    pairs: int
    ties: int
    accuracy: float
    length_accuracy: float


def evaluate(score: Scorer, pairs: Sequence[Pair]) -> Evaluation:
    """Ties are counted in `pairs` and left out of the accuracies."""
    decided = [pair for pair in pairs if pair.winner != "tie"]
    if not decided:
        raise InputError("every judgment is a tie, so there is no accuracy to measure")
    return Evaluation(
        pairs=len(pairs),
        ties=len(pairs) - len(decided),
        accuracy=_accuracy(score, decided),
        length_accuracy=_accuracy(lambda _, plans: [len(plan) for plan in plans], decided),
    )


def _accuracy(score: Scorer, decided: Sequence[Pair]) -> float:
    right = 0.0
    for group in group_by_situation(decided):
        scores = score(group.situation, group.plans)
        for first, second, first_wins in group.pairs:
            if scores[first] == scores[second]:
                right += 0.5
            else:
                right += (scores[first] > scores[second]) == bool(first_wins)
    return right / len(decided)
