"""Judgments gathered by situation, so that each plan is scored once for all its pairs."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from reward_model.preferences import Pair, Ratings
from reward_model.rubric import Attribute


class Contest(NamedTuple):
    """A pair, as indexes into a list of plans."""

    first: int
    second: int
    # 1, 0 or 0.5 for a win, loss or tie of the first.
    target: float
    margin: float = 0
    weight: float = 1


@dataclass
class Group:
    situation: str
    family: str | None = None
    plans: list[str] = field(default_factory=list)
    contests: list[Contest] = field(default_factory=list)
    _indexes: dict[str, int] = field(default_factory=dict)
    _ratings: dict[int, list[Ratings]] = field(default_factory=dict)

    def add(self, pair: Pair) -> None:
        first, second = self._index(pair.a, pair.ratings_a), self._index(pair.b, pair.ratings_b)
        self.contests.append(Contest(first, second, pair.target, pair.margin))

    def weighted_contests(self) -> list[Contest]:
        """Ranking five plans gives ten pairs, but tells only as much as four."""
        distinct = {frozenset(contest[:2]) for contest in self.contests}
        weight = min(1, max(1, len(self.plans) - 1) / len(distinct))
        return [contest._replace(weight=weight) for contest in self.contests]

    def mean_rating(self, plan: int, attribute: Attribute) -> float | None:
        given = [ratings[attribute] for ratings in self._ratings[plan] if attribute in ratings]
        return fmean(given) if given else None

    def _index(self, plan: str, ratings: Ratings) -> int:
        index = self._indexes.setdefault(plan, len(self.plans))
        if index == len(self.plans):
            self.plans.append(plan)
        self._ratings.setdefault(index, []).append(ratings)
        return index


def group_by_situation(pairs: Iterable[Pair], max_plans: int | None = None) -> list[Group]:
    """`max_plans` splits crowded situations, which bounds the memory of a training step."""
    groups: list[Group] = []
    latest: dict[tuple[str, str], Group] = {}
    for pair in pairs:
        group = latest.get(key := (pair.situation, pair.question))
        if group is None or (max_plans and len({*group.plans, pair.a, pair.b}) > max_plans):
            group = latest[key] = Group(pair.situation, pair.family)
            groups.append(group)
        group.add(pair)
    return groups


def shuffled_subjects(pairs: Sequence[Pair], seed: int = 0) -> list[str]:
    """In an order that does not depend on the file's."""
    subjects = sorted({pair.subject for pair in pairs})
    random.Random(seed).shuffle(subjects)
    return subjects


def folds_of(pairs: Sequence[Pair], count: int, seed: int = 0) -> list[int]:
    """Each pair's fold. A situation is whole in one."""
    fold = {subject: n % count for n, subject in enumerate(shuffled_subjects(pairs, seed))}
    return [fold[pair.subject] for pair in pairs]
