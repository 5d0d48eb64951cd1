"""How often each way of choosing among the recorded candidates recovers.

Every candidate is run, so the random pick is an exact mean and not a sample. Give a folder to keep
the run and its report.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy as np
from plan_only import plan_only_model

from backbench.catalogue import list_scenarios
from backbench.stored.run_folder import StoredRun
from reward_model import RewardModel
from reward_model.intervals import mean_of


class Played(NamedTuple):
    id: str
    situation: str
    # These four are in the recording's order.
    texts: list[str]
    rewards: list[float]
    recovered: list[bool]
    scores: list[float]


def played_out(folder: Path) -> list[Played]:
    program = Path(sys.executable).with_name("backbench")
    arguments = ["run", "--scaffold", "all", "--jobs", "2", "--out", str(folder)]
    subprocess.run([program, *arguments], check=True, stdout=subprocess.DEVNULL)
    results, found = list(StoredRun(folder).results()), []
    for listing in list_scenarios():
        own = [result for result in results if result.scenario == listing.id]
        (ranked,) = [result for result in own if result.scaffold == "reward"]
        episode, offered = ranked.episode, ranked.opening and ranked.opening.candidates
        assert episode
        assert episode.candidates
        assert offered
        rewards = {plan.text: plan.score or 0 for plan in episode.candidates.plans}
        plans = [result for result in own if result.plan]
        found.append(
            Played(
                id=listing.id,
                situation=episode.incident.situation(),
                texts=[plan.text for plan in offered.plans],
                rewards=[rewards[plan.text] for plan in offered.plans],
                recovered=[bool(result.recovered) for result in plans],
                scores=[result.score or 0 for result in plans],
            )
        )
    return found


def report(scenarios: list[Played]) -> None:
    model, names = RewardModel.load(), [each.id for each in scenarios]
    # Half the list away, so that it is of another category.
    wrong = {s.id: scenarios[n - len(scenarios) // 2].situation for n, s in enumerate(scenarios)}
    ways: dict[str, Callable[[Played], Sequence[float]]] = {
        "First (`base`)": lambda s: [-index for index in range(len(s.texts))],
        "Shortest": lambda s: [-len(text) for text in s.texts],
        "Longest": lambda s: [len(text) for text in s.texts],
        "Reward model": lambda s: s.rewards,
        "Reward model, shown the wrong situation": lambda s: model.score(wrong[s.id], s.texts),
    }
    if plan_only := plan_only_model():
        ways["Plan-only model"] = lambda s: plan_only(s.situation, s.texts)
    ways["Best of five"] = lambda s: list(1000 * np.array(s.recovered) + s.scores)

    chance = np.array([mean(each.recovered) for each in scenarios])
    score = mean(mean(each.scores) for each in scenarios)
    print("| Pick | Recovered | Above random | Mean score |\n| --- | --- | --- | --- |")
    print(f"| Random | {mean_of(chance, names)} | | {score:.1f} |")
    for name, merits in ways.items():
        picks = [(each, int(np.argmax(merits(each)))) for each in scenarios]
        recovered = np.array([each.recovered[pick] for each, pick in picks], float)
        cells = (name, mean_of(recovered, names), mean_of(recovered - chance, names))
        score = mean(each.scores[pick] for each, pick in picks)
        print(f"| {' | '.join(map(str, cells))} | {score:.1f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        report(played_out(Path(sys.argv[1] if sys.argv[1:] else scratch)))
