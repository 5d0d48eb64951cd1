"""How often each way of choosing among the recorded candidates recovers.

Every candidate is run, so the random pick is an exact mean and not a sample.
"""

from collections import defaultdict
from contextlib import closing
from statistics import mean

from backbench.catalogue import Listing, list_scenarios
from backbench.scenario import RecordedCandidate, Recording, load_recording
from backbench.scoring import Grade
from backbench.worker import WarmWorker
from recovery.actions import Step
from reward_model import RewardModel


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


def main() -> None:
    model = RewardModel.load()
    # For each way of choosing and each scenario, the grades that it picks among evenly.
    picks: dict[str, list[list[Grade]]] = defaultdict(list)
    with closing(WarmWorker()) as worker:
        for listing in list_scenarios():
            recording = load_recording(listing)
            runs = [carry_out(worker, listing, recording, c) for c in recording.candidates]
            grades = [grade for _, grade in runs]
            texts = [candidate.text for candidate in recording.candidates]
            picks["Random"].append(grades)
            preferences = {
                "First (`base`)": [-float(index) for index in range(len(texts))],
                "Shortest": [-float(len(text)) for text in texts],
                "Longest": [float(len(text)) for text in texts],
                "Reward model": model.score(runs[0][0], texts),
                "Best of five": [1000 * grade.recovered + grade.score for grade in grades],
            }
            for name, values in preferences.items():
                picks[name].append([grades[values.index(max(values))]])

    print(f"| Pick | Recovered, of {len(picks['Random'])} | Mean score |\n| --- | --- | --- |")
    for name, scenarios in picks.items():
        recovered = sum(mean(grade.recovered for grade in grades) for grades in scenarios)
        score = mean(mean(grade.score for grade in grades) for grades in scenarios)
        print(f"| {name} | {recovered:.3g} | {score:.1f} |")


if __name__ == "__main__":
    main()
