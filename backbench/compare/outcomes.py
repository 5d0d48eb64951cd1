"""Preferences between plans, decided by what happened when both were carried out."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations
from statistics import fmean

from backbench.compare.plans import followed_plan
from backbench.stored.run_folder import StoredRun
from reward_model.preferences import Pair, Winner

# Whether it recovered, and its score. The first comes first.
_Outcome = tuple[float, float]


@dataclass
class _Round:
    scenario: str
    category: str
    opening: str
    situation: str
    # By the plan's text.
    outcomes: dict[str, list[_Outcome]] = field(default_factory=dict)


def execution_pairs(runs: Iterable[StoredRun]) -> list[Pair]:
    """Two plans that meet in several rounds, as recordings do, give one pair."""
    leads: dict[tuple[str, str, str], list[_Outcome]] = defaultdict(list)
    openings: dict[str, _Round] = {}
    for run in runs:
        for each in _rounds(run):
            openings.setdefault(each.opening, each)
            for a, b in combinations(sorted(each.outcomes), 2):
                ours, theirs = _mean(each.outcomes[a]), _mean(each.outcomes[b])
                leads[each.opening, a, b].append((ours[0] - theirs[0], ours[1] - theirs[1]))
    return [
        Pair(
            situation=openings[opening].situation,
            a=a,
            b=b,
            winner=_winner(_mean(lead)),
            source="execution",
            category=openings[opening].category,
            family=openings[opening].scenario,
            scenario=openings[opening].scenario,
        )
        for (opening, a, b), lead in leads.items()
    ]


def _rounds(run: StoredRun) -> Iterable[_Round]:
    rounds: dict[object, _Round] = {}
    for result in run.results():
        if (plan := followed_plan(result)) is None or result.score is None:
            continue
        new = _Round(result.scenario, result.category, plan.opening, plan.situation)
        outcomes = rounds.setdefault((result.assignment.round, plan.opening), new).outcomes
        outcomes.setdefault(plan.text, []).append((bool(result.recovered), result.score))
    return rounds.values()


def _mean(outcomes: list[_Outcome]) -> _Outcome:
    return fmean(each[0] for each in outcomes), fmean(each[1] for each in outcomes)


def _winner(lead: _Outcome) -> Winner:
    rounded = tuple(round(part, 6) for part in lead)
    return "tie" if rounded == (0, 0) else "a" if rounded > (0, 0) else "b"
