"""One attempt at one trial, within its limits on time and spending."""

import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from backbench.running.lineup import Lineup
from backbench.running.opening import Opener, Stopped
from backbench.running.rounds import Start
from backbench.stored.results import Status, TrialResult
from backbench.stored.settings import Assignment, RunSettings
from backbench.trials.worker import TrialError
from backbench.trials.workers import LiveTrial, Workers
from recovery.actions import Move, Observation
from recovery.episode import Episode
from recovery.loop import Planner, recover
from recovery.models.protocol import ModelError, Usage
from reward_model.support.errors import InputError, one_line


class _Tally(Usage):
    """Usage that is checked whenever it grows."""

    _on_growth: Callable[[], None]

    def add(self, other: Usage) -> None:
        super().add(other)
        self._on_growth()


class Attempt:
    def __init__(
        self,
        settings: RunSettings,
        lineup: Lineup,
        assignment: Assignment,
        start: Start,
        on_progress: Callable[[Episode], None],
    ) -> None:
        # What made it an error, if anything did.
        self.failure: BaseException | None = None
        self._settings = settings
        self._lineup = lineup
        self._assignment = assignment
        self._shared = shared = start.shared
        self._conditions = start.conditions
        self._on_progress = on_progress
        self._usage = _Tally(**dict(shared.opening.usage if shared else Usage()))
        self._usage._on_growth = self._require_within_limits
        self._episode: Episode | None = None
        self._opener: Opener | None = None
        self._given_up = False

    def run(self, workers: Workers, minutes: float) -> TrialResult:
        started, sandbox = time.monotonic(), None
        ending: dict[str, Any]
        try:
            with closing(workers.new_trial()) as trial:
                listing = self._lineup.listings[self._assignment.scenario]
                incident = trial.begin(listing, self._conditions)
                sandbox = trial.sandbox
                self._episode = Episode(incident=incident, step_limit=self._assignment.step_limit)
                self._on_progress(self._episode)
                status = self._play_in_time(trial, self._episode, minutes)
                if self._opener:
                    self._opener.close()
                ending = dict(trial.grade(), status=status)
        except (Exception, SystemExit) as error:
            # One trial's failure, whatever it is, must not cost the others.
            self.failure = error
            is_ours = isinstance(error, ModelError | TrialError | InputError)
            kind = "" if is_ours else f"{type(error).__name__}: "
            ending = {"status": "error", "error": one_line(f"{kind}{error}", 600)}
        scenario = self._lineup.scenarios[self._assignment.scenario]
        shared = self._shared.opening if self._shared else None
        return TrialResult(
            **vars(self._assignment),
            conditions=self._conditions,
            category=scenario.category,
            title=scenario.title,
            episode=self._episode and self._episode.model_copy(deep=True),
            opening=self._opener.opening if self._opener else shared,
            usage=Usage(**dict(self._usage)),
            sandbox=sandbox,
            seconds=round(time.monotonic() - started, 2),
            **ending,
        )

    def _play_in_time(self, trial: LiveTrial, episode: Episode, minutes: float) -> Status:
        """On a thread that can be left behind, since a server or an agent may never return."""
        failures: list[BaseException] = []

        def play() -> None:
            try:
                self._play(trial, episode)
            except BaseException as error:
                failures.append(error)

        thread = threading.Thread(target=play, daemon=True)
        thread.start()
        thread.join(minutes * 60)
        if thread.is_alive():
            self._given_up = True
            # An error and no zero, since a slow model is not punished.
            raise TrialError(f"it ran past its limit of {minutes:g} minutes")
        if not failures:
            return "finished" if episode.finish else "step_limit"
        if isinstance(failures[0], Stopped):
            return "spending_limit"
        raise failures[0]

    def _play(self, trial: LiveTrial, episode: Episode) -> None:
        cast = self._lineup.for_trial(self._assignment, self._usage)
        agent, planner = cast.agent, None
        if cast.generator and cast.verifier:
            agent = self._opener = Opener(cast, self._usage, self._shared)
            planner = Planner(self._opener, cast.verifier, self._settings.plans, cast.controller)
        recover(episode, agent, _Guarded(trial, self), planner, self._on_progress)

    def _require_within_limits(self) -> None:
        """The reply that passes a limit is paid for, but not acted on."""
        settings, usage = self._settings, self._usage
        tokens = usage.input_tokens + usage.output_tokens
        cost = settings.price.of(usage) if settings.price else 0
        for spent, limit in ((tokens, settings.token_limit), (cost, settings.cost_limit)):
            if limit is not None and spent > limit:
                raise Stopped
        self.require_wanted()

    def require_wanted(self) -> None:
        if self._given_up:
            raise Stopped


class _Guarded:
    """The trial, which a thread that was left behind cannot reach."""

    def __init__(self, trial: LiveTrial, attempt: Attempt) -> None:
        self._trial = trial
        self._attempt = attempt

    def act(self, action: Move) -> Observation:
        self._attempt.require_wanted()
        return self._trial.act(action)
