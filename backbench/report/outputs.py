"""The steps' outputs, cut short if together they would make the page too large to open."""

from backbench.stored.results import TrialResult
from reward_model.support.text import clip_middle

BUDGET_CHARACTERS = 10_000_000
_LIMITS = (8000, 4000, 2000, 1000, 500)


class Outputs:
    """`count` every trial's first, since their total decides how much of each is `shown`."""

    def __init__(self) -> None:
        self._whole = 0
        self._if_cut_at = dict.fromkeys(_LIMITS, 0)

    def count(self, result: TrialResult) -> None:
        for step in result.episode.steps if result.episode else []:
            length = len(step.observation.output)
            self._whole += length
            for limit in _LIMITS:
                self._if_cut_at[limit] += min(length, limit)

    @property
    def limit(self) -> int | None:
        if self._whole <= BUDGET_CHARACTERS:
            return None
        fitting = (limit for limit, total in self._if_cut_at.items() if total <= BUDGET_CHARACTERS)
        return next(fitting, _LIMITS[-1])

    def shown(self, output: str) -> str:
        return clip_middle(output, self.limit or len(output))
