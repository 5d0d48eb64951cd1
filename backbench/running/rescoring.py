"""Grading a finished run again, with no agent and no model."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from multiprocessing.pool import ThreadPool
from pathlib import Path

from backbench import catalogue
from backbench.catalogue import Listing
from backbench.grading import scoring
from backbench.grading.scoring import Grade
from backbench.report import conclude
from backbench.running.choices import digest_of
from backbench.stored.environment import Environment
from backbench.stored.results import TrialResult
from backbench.stored.run_folder import RunFolder, StoredRun
from backbench.stored.settings import Assignment, Rescoring
from backbench.stored.summary import Summary
from backbench.trials.worker import TrialError
from backbench.trials.workers import Workers, open_workers
from recovery.actions import Step
from reward_model.support.errors import InputError


def rescore(
    source: StoredRun, out: Path, how: Rescoring, track: str | None = None, jobs: int = 1
) -> Summary:
    """Write a copy of the run with new grades. The run itself is left as it is."""
    if out.resolve() == source.path.resolve():
        raise InputError("--out must be another folder, so that the first grades are kept")
    settings = source.settings.model_copy(update={"rescored": how})
    with ExitStack() as opened:
        replay = None
        if how.replayed:
            listings = _scenarios_of(source, track)
            settings.scenarios_sha256 = digest_of(listings)
            workers = opened.enter_context(closing(open_workers(settings.sandbox, desktop=False)))
            replay = _Replay(workers, listings)
        target = opened.enter_context(closing(RunFolder(out, settings)))
        for environment in source.environments():
            target.record(environment)
        target.record(Environment.here(workers.description if replay else None))

        def regrade(trial: Assignment) -> None:
            if (result := source.result_of(trial)) is None:
                return
            if replay and _is_graded_copy(target.result_of(trial), result):
                return
            for step in result.episode.steps if result.episode else []:
                step.observation.png = source.screenshot(result, step.observation)
            target.save(_weighed(replay.of(result) if replay else result, how))

        with ThreadPool(jobs) as pool:
            for _ in pool.imap_unordered(regrade, settings.all_trials()):
                pass
        return conclude(target)


def _is_graded_copy(copy: TrialResult | None, result: TrialResult) -> bool:
    """Whether an earlier command replayed this very attempt before it was stopped."""
    if copy is None or copy.status == "error":
        return False
    return (copy.episode, copy.seconds) == (result.episode, result.seconds)


def _scenarios_of(run: StoredRun, track: str | None) -> list[Listing]:
    if run.settings.folder and track is None:
        raise InputError(
            f"this run's scenarios were in a folder named {run.settings.folder}; give it as --track"
        )
    return catalogue.select(run.settings.scenarios, track)


def _with(result: TrialResult, grade: Grade) -> TrialResult:
    return result.model_copy(update=dict(grade))


def _weighed(result: TrialResult, how: Rescoring) -> TrialResult:
    if result.measures is None:
        return result
    if not any(check.attribute == "success" for check in result.checks):
        raise InputError(f"a result of {result.scenario} is damaged: it has no check of success")
    return _with(
        result, scoring.grade(result.category, result.checks, result.measures, how.weights)
    )


class _Replay:
    def __init__(self, workers: Workers, listings: Sequence[Listing]) -> None:
        self._workers = workers
        self._listings = {listing.id: listing for listing in listings}

    def of(self, result: TrialResult) -> TrialResult:
        if result.error or result.episode is None:
            return result
        try:
            with closing(self._workers.new_trial()) as trial:
                trial.begin(self._listings[result.scenario], result.conditions)
                for number, step in enumerate(result.episode.steps, 1):
                    _require_alike(number, step, trial.act(step.action).exit_code)
                return _with(result, trial.grade()).model_copy(update={"sandbox": trial.sandbox})
        except TrialError as error:
            kept = result.model_dump(exclude={*Grade.model_fields, "episode"})
            failure = {"status": "error", "error": f"replaying it: {error}"}
            return TrialResult.model_validate({**kept, **failure, "episode": result.episode})


def _require_alike(number: int, step: Step, exit_code: int | None) -> None:
    """An action that names a pid or a time may not do again what it did."""
    if exit_code != step.observation.exit_code:
        was = step.observation.exit_code
        raise TrialError(f"step {number} ended with {exit_code or 0}, and had with {was or 0}")
