"""Running a run's trials, many at once, and keeping their results."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path

from backbench.catalogue import Listing
from backbench.report import conclude
from backbench.running.attempt import Attempt
from backbench.running.lineup import Lineup
from backbench.running.rounds import Round, Start
from backbench.sandbox.protocol import SandboxUnavailable
from backbench.scenario import Scenario
from backbench.stored.environment import Environment
from backbench.stored.results import FailedAttempt, TrialResult
from backbench.stored.run_folder import RunFolder
from backbench.stored.settings import Assignment, RunSettings
from backbench.stored.summary import Summary
from backbench.trials.workers import WorkerLost, Workers, open_workers
from recovery import defaults
from recovery.episode import Episode
from recovery.models.protocol import ModelUnavailable
from reward_model.support.files import make_writable_folder

ATTEMPTS_IF_WORKERS_ARE_LOST = 3


@dataclass(frozen=True)
class Execution:
    """How a run is carried out. None of it decides a result, so it may change on resuming."""

    jobs: int = 1
    timeout: float = defaults.MODEL_TIMEOUT
    minutes: float = defaults.TRIAL_MINUTES
    cluster: str | None = None


class Observer:
    """Is told how a run is going. Subclasses show it."""

    def run_started(self, total: int, already_done: int) -> None: ...

    def trial_progressed(self, scenario: Scenario, episode: Episode) -> None:
        """Called when a trial starts, after each step, and when its plans are ranked."""

    def trial_ended(self, name: str, result: TrialResult | None) -> None:
        """With no result if what it builds on never came: a candidate, or its twin's grade."""


def run(
    settings: RunSettings,
    listings: Sequence[Listing],
    out: Path,
    observer: Observer,
    execution: Execution,
) -> Summary:
    """Run the trials that `out` lacks, and those that ended in an error."""
    make_writable_folder(out)
    lineup = Lineup(settings, listings)
    workers = open_workers(
        settings.sandbox, desktop=lineup.needs_desktop, cluster=execution.cluster
    )
    with closing(workers):
        lineup.open_models(execution.timeout)
        with closing(RunFolder(out, settings)) as folder:
            folder.record(Environment.here(workers.description))
            schedule = _Schedule(folder, lineup, workers, observer, execution)
            try:
                schedule.run_all()
            finally:
                summary = conclude(folder)
    if schedule.hopeless:
        raise schedule.hopeless
    return summary


class _Schedule:
    def __init__(
        self,
        folder: RunFolder,
        lineup: Lineup,
        workers: Workers,
        observer: Observer,
        execution: Execution,
    ) -> None:
        # Set once a model or the cluster turns out to be unusable. No further trial starts.
        self.hopeless: Exception | None = None
        self._folder = folder
        self._lineup = lineup
        self._workers = workers
        self._observer = observer
        self._execution = execution
        self._done = {each.assignment for each in folder.results() if each.status != "error"}
        self._saving = threading.Lock()
        self._stopped = False

    def run_all(self) -> None:
        settings = self._folder.settings
        # A message is timed by the undisturbed twin, so that goes first.
        trials = sorted(settings.all_trials(), key=lambda trial: not trial.undisturbed)
        self._observer.run_started(len(trials), len(self._done))
        # Twins, and trials that share an opening, go one after another; all others side by side.
        queues = defaultdict(list)
        for trial in trials:
            queues[trial.round, trial.ranks_plans].append(trial)
        waiting = [queue for queue in queues.values() if not self._done.issuperset(queue)]
        try:
            # Its threads are daemons, so Ctrl-C does not wait for a slow model.
            with ThreadPool(self._execution.jobs) as pool:
                for _ in pool.imap_unordered(self._run_in_turn, waiting):
                    pass
        finally:
            with self._saving:
                self._stopped = True

    def _run_in_turn(self, trials: Sequence[Assignment]) -> None:
        finished = (self._folder.result_of(trial) for trial in trials if trial in self._done)
        earlier = Round(self._folder.settings, filter(None, finished))
        for trial in trials:
            if self.hopeless or self._stopped:
                return
            if trial not in self._done:
                start = earlier.start_for(trial)
                result = self._run(trial, start) if start else None
                self._observer.trial_ended(self._folder.settings.name_of(trial), result)
                if result:
                    earlier.add(result)

    def _run(self, trial: Assignment, start: Start) -> TrialResult:
        scenario = self._lineup.scenarios[trial.scenario]
        for _ in range(ATTEMPTS_IF_WORKERS_ARE_LOST):
            attempt = Attempt(
                self._folder.settings,
                self._lineup,
                trial,
                start,
                lambda episode: self._observer.trial_progressed(scenario, episode),
            )
            result = attempt.run(self._workers, self._execution.minutes)
            self._save(result)
            if isinstance(attempt.failure, ModelUnavailable | SandboxUnavailable):
                self.hopeless = attempt.failure
            if self._stopped or not isinstance(attempt.failure, WorkerLost):
                break
        return result

    def _save(self, result: TrialResult) -> None:
        with self._saving:
            # Trials that Ctrl-C left running fail as their sandboxes close. That is no error.
            if self._stopped:
                return
            if (earlier := self._folder.result_of(result.assignment)) and earlier.error:
                failed = FailedAttempt(error=earlier.error, usage=earlier.own_usage)
                result.earlier_attempts = [*earlier.earlier_attempts, failed]
            self._folder.save(result)
