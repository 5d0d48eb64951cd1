"""The verifiers that stand beside the reward model: a language-model judge, and chance."""

import random
from collections.abc import Sequence

from recovery.models.fitting import ask_about
from recovery.models.protocol import LanguageModel, ModelError
from recovery.replies import last_verdict
from reward_model.rubric import RUBRIC

JUDGE_ATTEMPTS = 3


class RubricJudge:
    """A language model ranks the plans. A plan's score is the number of plans it beats."""

    def __init__(self, model: LanguageModel, seed: int | str = 0) -> None:
        self._model = model
        self._random = random.Random(seed)

    def score(self, situation: str, plans: Sequence[str]) -> list[float]:
        if len(plans) < 2:
            return [0.0] * len(plans)
        for _ in range(JUDGE_ATTEMPTS):
            # Judges favour some positions, and generators tend to put their favourite first.
            order = self._random.sample(range(len(plans)), len(plans))
            shuffled = [plans[index] for index in order]
            reply = ask_about(self._model, "judge", situation, rubric=RUBRIC, plans=shuffled)
            if ranking := read_ranking(reply.text, len(plans)):
                scores = [0.0] * len(plans)
                for place, number in enumerate(ranking, 1):
                    scores[order[number - 1]] = float(len(plans) - place)
                return scores
        raise ModelError(f"{self._model.name} gave no usable ranking in {JUDGE_ATTEMPTS} attempts")


class RandomPick:
    def __init__(self, seed: int | str = 0) -> None:
        self._random = random.Random(seed)

    def score(self, situation: str, plans: Sequence[str]) -> list[float]:
        return [self._random.random() for _ in plans]


def read_ranking(reply: str, count: int) -> list[int] | None:
    """The reply's last ranking, if it names each plan exactly once."""
    verdict = last_verdict(reply, "ranking", list) or {"ranking": []}
    numbers = [str(item).lower().removeprefix("plan").strip() for item in verdict["ranking"]]
    complete = sorted(numbers) == sorted(str(n) for n in range(1, count + 1))
    return [int(number) for number in numbers] if complete else None
