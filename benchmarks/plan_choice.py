"""How often each way of choosing among the recorded candidates recovers.

Every candidate is run, so the random pick is an exact mean and not a sample.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from statistics import mean
from typing import NamedTuple

import numpy as np
from plan_only import plan_only_model

from backbench.catalogue import Listing, list_scenarios
from backbench.scenario import RecordedCandidate, Recording, load_recording
from backbench.scoring import Grade
from backbench.worker import WarmWorker
from recovery.actions import Step
from reward_model import RewardModel
from reward_model.intervals import mean_of


class Played(NamedTuple):
    id: str
    situation: str
    texts: list[str]
    grades: list[Grade]


def carry_out(
    worker: WarmWorker, listing: Listing, recording: Recording, candidate: RecordedCandidate
) -> tuple[str, Grade]:
    """The situation as a verifier would see it, and the candidate's grade."""
    with closing(worker.new_trial()) as trial:
        incident = trial.begin(listing)
        for action in recording.look_around:
            incident.evidence.append(Step(action=action, observation=trial.act(action)))
        for action in candidate.script:
            trial.act(action)
        return incident.situation(), trial.grade()


def played_out() -> list[Played]:
    found = []
    with closing(WarmWorker()) as worker:
        for listing in list_scenarios():
            recording = load_recording(listing)
            runs = [carry_out(worker, listing, recording, c) for c in recording.candidates]
            texts = [candidate.text for candidate in recording.candidates]
            found.append(Played(listing.id, runs[0][0], texts, [grade for _, grade in runs]))
    return found


def report(scenarios: list[Played]) -> None:
    model, names = RewardModel.load(), [each.id for each in scenarios]
    # Half the list away, so that it is of another category.
    wrong = {s.id: scenarios[n - len(scenarios) // 2].situation for n, s in enumerate(scenarios)}
    ways: dict[str, Callable[[Played], Sequence[float]]] = {
        "First (`base`)": lambda s: [-index for index in range(len(s.texts))],
        "Shortest": lambda s: [-len(text) for text in s.texts],
        "Longest": lambda s: [len(text) for text in s.texts],
        "Reward model": lambda s: model.score(s.situation, s.texts),
        "Reward model, shown the wrong situation": lambda s: model.score(wrong[s.id], s.texts),
    }
    if plan_only := plan_only_model():
        ways["Plan-only model"] = lambda s: plan_only(s.situation, s.texts)
    ways["Best of five"] = lambda s: [1000 * grade.recovered + grade.score for grade in s.grades]

    chance = np.array([mean(grade.recovered for grade in each.grades) for each in scenarios])
    score = mean(grade.score for each in scenarios for grade in each.grades)
    print("| Pick | Recovered | Above random | Mean score |\n| --- | --- | --- | --- |")
    print(f"| Random | {mean_of(chance, names)} | | {score:.1f} |")
    for name, merits in ways.items():
        picked = [each.grades[int(np.argmax(merits(each)))] for each in scenarios]
        recovered = np.array([grade.recovered for grade in picked], float)
        cells = (name, mean_of(recovered, names), mean_of(recovered - chance, names))
        score = mean(grade.score for grade in picked)
        print(f"| {' | '.join(map(str, cells))} | {score:.1f} |", flush=True)


if __name__ == "__main__":
    report(played_out())
