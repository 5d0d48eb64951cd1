"""Judgments gathered by situation, so that each plan is scored once for all its pairs."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from reward_model.preferences import Pair

_CHANCE_FIRST_WINS = {"a": 1.0, "b": 0.0, "tie": 0.5}


@dataclass
class Group:
    situation: str
    plans: list[str] = field(default_factory=list)
    # Two indexes into `plans`, and 1, 0 or 0.5 for a win, loss or tie of the first.
    pairs: list[tuple[int, int, float]] = field(default_factory=list)

    def add(self, pair: Pair) -> None:
        self.pairs.append(
            (self._index(pair.a), self._index(pair.b), _CHANCE_FIRST_WINS[pair.winner])
        )

    def _index(self, plan: str) -> int:
        if plan not in self.plans:
            self.plans.append(plan)
        return self.plans.index(plan)


def group_by_situation(pairs: Iterable[Pair], max_plans: int | None = None) -> list[Group]:
    """`max_plans` splits crowded situations, which bounds the memory of a training step."""
    groups: list[Group] = []
    latest: dict[str, Group] = {}
    for pair in pairs:
        group = latest.get(pair.situation)
        if group is None or (max_plans and len({*group.plans, pair.a, pair.b}) > max_plans):
            group = latest[pair.situation] = Group(pair.situation)
            groups.append(group)
        group.add(pair)
    return groups
