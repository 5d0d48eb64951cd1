"""A reward model that learned from a scenario cannot be tested on it."""

from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from backbench.catalogue import list_scenarios
from reward_model.support.text import first_few

if TYPE_CHECKING:
    from backbench.scenario import Scenario


def seen_in_training(scenarios: Iterable["Scenario"], trained_on: Collection[str]) -> list[str]:
    """A core scenario and the tasks that are built on it count as one."""
    from backbench.scenario import load_scenario

    tasks = (*list_scenarios("interrupt"), *list_scenarios("events"))
    seen = {*trained_on, *(load_scenario(each).core for each in tasks if each.id in trained_on)}
    return sorted(each.id for each in scenarios if {each.id, each.core or each.id} & seen)


def no_fair_test(seen: Sequence[str], model: str = "The reward model") -> str:
    return (
        f"{model} was trained on judgments of {len(seen)} of these scenarios "
        f"({first_few(seen)}), so this is no fair test."
    )
