"""What a trial takes from the earlier trials of its round: an opening, and a message's timing."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from backbench.moving.records import Conditions
from backbench.running.opening import Shared
from backbench.scenario import MAX_ROUNDS
from backbench.stored.results import TrialResult
from backbench.stored.settings import Assignment, RunSettings
from recovery import defaults


@dataclass(frozen=True)
class Start:
    shared: Shared | None
    # None for a scenario whose world stands still.
    conditions: Conditions | None = None


class Round:
    def __init__(self, settings: RunSettings, finished: Iterable[TrialResult]) -> None:
        self._settings = settings
        # By whether they are undisturbed, since events make another look-around of it.
        self._openings: dict[bool, Shared] = {}
        self._steps: dict[Assignment, int] = {}
        for result in finished:
            self.add(result)

    def add(self, result: TrialResult) -> None:
        if shared := Shared.of(result):
            self._openings.setdefault(result.assignment.undisturbed, shared)
        if result.episode and result.status != "error":
            self._steps[result.assignment] = len(result.episode.steps)

    def start_for(self, trial: Assignment) -> Start | None:
        """None if the trial cannot be run."""
        settings = self._settings
        shared = self._openings.get(trial.undisturbed)
        if trial.plan and not (shared and trial.plan <= shared.plans):
            return None
        if trial.scenario not in settings.moving:
            return Start(shared)
        if trial.undisturbed:
            return Start(shared, Conditions(undisturbed=True))
        if settings.moving[trial.scenario] == "events":
            return Start(shared, Conditions(seed=settings.seed_of(trial)))
        return self._interrupted(trial)

    def _interrupted(self, trial: Assignment) -> Start | None:
        """It opens as its twin did, unless the message comes before the plans."""
        steps = self._steps.get(replace(trial, undisturbed=True))
        if steps is None:
            return None
        share = self._settings.interrupt_at or defaults.INTERRUPT_AT
        conditions = Conditions(
            undisturbed_steps=steps, interrupt_at=share, step_limit=trial.step_limit
        )
        shared, first = self._openings.get(True), conditions.arrivals(steps, MAX_ROUNDS)[0]
        return Start(shared if shared and first > len(shared.look_around) else None, conditions)
