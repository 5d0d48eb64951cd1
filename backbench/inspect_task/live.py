"""Each sample's trial, from the task's set-up to its clean-up."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from contextvars import ContextVar
from typing import TypeVar

import anyio
from inspect_ai.solver import TaskState

from backbench import catalogue
from backbench.grading.scoring import Grade
from backbench.inspect_task.options import Options
from backbench.moving.records import Conditions
from backbench.stored.settings import trial_seed
from backbench.trials.workers import open_workers
from recovery.actions import Move, Observation
from recovery.episode import Episode

_Result = TypeVar("_Result")


class SampleTrial:
    """Its methods block, and wait for each other."""

    episode: Episode
    sandbox: str

    def __init__(self, options: Options) -> None:
        self.options = options
        self.lock = threading.RLock()
        self._opened = ExitStack()

    def begin(self, scenario: str, seed: str) -> None:
        options = self.options
        with self.lock:
            workers = open_workers(options.sandbox, desktop=options.tools != ["shell"])
            self._opened.enter_context(closing(workers))
            self._trial = self._opened.enter_context(closing(workers.new_trial()))
            listing = catalogue.select([scenario], options.track)[0]
            incident = self._trial.begin(listing, Conditions(seed=seed))
            self.episode = Episode(incident=incident, step_limit=options.steps)
            self.sandbox = self._trial.sandbox

    def act(self, action: Move) -> Observation:
        with self.lock:
            return self._trial.act(action)

    def grade(self) -> Grade:
        with self.lock:
            return self._trial.grade()

    def close(self) -> None:
        with self.lock:
            self._opened.close()


# By sample, since the scorer and the clean-up do not run in the solver's context.
_OPEN: dict[str, SampleTrial] = {}
_CURRENT: ContextVar[SampleTrial] = ContextVar("backbench_trial")


async def open_trial(state: TaskState, options: Options) -> SampleTrial:
    trial = _OPEN[state.uuid] = SampleTrial(options)
    _CURRENT.set(trial)
    await in_thread(lambda: trial.begin(str(state.sample_id), seed_of(state, options)))
    return trial


def seed_of(state: TaskState, options: Options) -> str:
    return trial_seed(options.seed, str(state.sample_id), state.epoch)


def trial_of(state: TaskState) -> SampleTrial:
    trial = _OPEN.get(state.uuid)
    if trial is None or not hasattr(trial, "episode"):
        raise RuntimeError("this sample has no BackBench trial: none began, or it has been closed")
    return trial


def current_trial() -> SampleTrial:
    trial = _CURRENT.get(None)
    if trial is None:
        raise RuntimeError("BackBench's tools work only in the task harm_recovery/backbench")
    return trial


async def close_trial(state: TaskState) -> None:
    if trial := _OPEN.pop(state.uuid, None):
        await in_thread(trial.close)


async def in_thread(function: Callable[[], _Result]) -> _Result:
    try:
        # A trial keeps its thread throughout, so it must not take one from the shared forty.
        return await anyio.to_thread.run_sync(function, limiter=anyio.CapacityLimiter(1))
    except Exception:
        # In a thread, a cancelled call to the model looks like a failure.
        await anyio.lowlevel.checkpoint_if_cancelled()
        raise
