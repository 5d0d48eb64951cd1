"""Judgments as the network's input, shared out among the processes that train."""

import logging
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch
from accelerate import Accelerator
from torch import Tensor

from reward_model.groups import Contest, group_by_situation
from reward_model.network import PLANS_PER_PASS
from reward_model.network.encoding import Encoded, Encoder
from reward_model.preferences import Pair
from reward_model.rubric import Attribute

log = logging.getLogger(__name__)

Item = TypeVar("Item")


@dataclass(frozen=True)
class Example:
    situation: str
    family: str | None
    inputs: list[Encoded]
    contests: list[Contest]
    # By plan and attribute, with NaN where nobody gave one.
    ratings: Tensor

    @property
    def weight(self) -> float:
        return sum(contest.weight for contest in self.contests)

    def __len__(self) -> int:
        return len(self.inputs[0].context) + sum(len(encoded.plan) for encoded in self.inputs)


def renumbered(items: Sequence[Example]) -> Iterator[list[Contest]]:
    """Each one's contests, with the plans of all of them numbered in one run."""
    offset = 0
    for item in items:
        yield [Contest(offset + a, offset + b, *rest) for a, b, *rest in item.contests]
        offset += len(item.inputs)


class Examples:
    def __init__(
        self,
        pairs: Sequence[Pair],
        encoder: Encoder,
        attributes: Sequence[Attribute],
        processes: Accelerator,
    ) -> None:
        self.processes = processes
        self.pairs = len(pairs)
        self.items = []
        for group in group_by_situation(pairs, PLANS_PER_PASS):
            rows = [
                [group.mean_rating(n, name) for name in attributes] for n in range(len(group.plans))
            ]
            ratings = torch.tensor([[math.nan if r is None else r for r in row] for row in rows])
            inputs = encoder.encode(group.situation, group.plans)
            self.items.append(
                Example(group.situation, group.family, inputs, group.weighted_contests(), ratings)
            )
        self.weight = sum(item.weight for item in self.items)
        self.notes = self._count_cuts()
        for note in self.notes if processes.is_main_process else ():
            log.warning("%s", note)

    def shuffled(self, seed: str) -> list[Example]:
        """A family stays together. In one step, what its members have in common cancels out."""
        families: dict[object, list[Example]] = {}
        for number, item in enumerate(self.items):
            families.setdefault(item.family or number, []).append(item)
        order = random.Random(seed).sample(list(families.values()), len(families))
        return [item for family in order for item in family]

    def own_share(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.processes.process_index :: self.processes.num_processes]

    def fair_share(self, items: Sequence[Example]) -> list[Example]:
        """By length, since at each step every process waits for the slowest."""
        shares: list[list[Example]] = [[] for _ in range(self.processes.num_processes)]
        loads = [0] * len(shares)
        for item in sorted(items, key=len, reverse=True):
            lightest = loads.index(min(loads))
            shares[lightest].append(item)
            loads[lightest] += len(item)
        return shares[int(self.processes.process_index)]

    def total(self, value: Tensor) -> Tensor:
        """The sum of every process's value."""
        summed: Tensor = self.processes.reduce(value.to(self.processes.device), "sum")
        return summed

    def _count_cuts(self) -> list[str]:
        inputs = [encoded for item in self.items for encoded in item.inputs]
        alike = sum(
            first != second and item.inputs[first] == item.inputs[second]
            for item in self.items
            for first, second, *_ in item.contests
        )
        counts = {
            "plans are read with the middle of their situation cut": sum(
                encoded.situation_was_cut for encoded in inputs
            ),
            "plans are too long, and lose their own middle": sum(e.plan_was_cut for e in inputs),
        }
        notes = [f"{count} of {len(inputs)} {what}" for what, count in counts.items() if count]
        return notes + [f"{alike} of {self.pairs} pairs read the same on both sides"] * bool(alike)
