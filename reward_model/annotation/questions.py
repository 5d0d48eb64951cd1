"""The pairs to ask about, and their order. All raters get the same, so their work overlaps."""

import hashlib
import json
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from reward_model.preferences import Case, Pair
from reward_model.support.text import as_read


@dataclass(frozen=True)
class Question:
    situation: str
    a: str
    b: str
    category: str | None
    # Kept with the answer, and never shown.
    scenario: str | None = None
    # The page shows a picture in place of a line `[screenshot NAME]`.
    screenshots: frozenset[str] = frozenset()

    @cached_property
    def key(self) -> str:
        return key_of(self)

    def shown_to(self, rater: str) -> list[str]:
        """In an order that is random, and the same each time for one rater."""
        return random.Random(f"{as_read(rater)}/{self.key}").sample(sorted((self.a, self.b)), 2)


def key_of(pair: Pair | Question) -> str:
    texts = [pair.situation, *sorted((pair.a, pair.b))]
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:32]


def questions_for(
    cases: Iterable[Case], score: Callable[[str, Sequence[str]], Sequence[float]] | None = None
) -> list[Question]:
    """One from each situation, then a second from each, and so on, so that stopping early still
    covers them. With `score`, the closest pairs come first, within a situation and within a round.
    """
    chance, placed = random.Random(0), []
    for case in cases:
        scores = (
            dict(zip(case.plans, score(case.situation, case.plans), strict=True)) if score else {}
        )
        certainties = [
            (abs(scores[a] - scores[b]) if scores else chance.random(), a, b)
            for a, b in combinations(case.plans, 2)
        ]
        placed += [
            ((turn, certainty), Question(case.situation, a, b, case.category))
            for turn, (certainty, a, b) in enumerate(sorted(certainties))
        ]
    return [question for _, question in sorted(placed, key=lambda item: item[0])]
