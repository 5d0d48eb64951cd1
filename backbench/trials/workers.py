"""Where sandboxes run: here, or on a cluster. Agents, keys and models stay in the runner."""

from typing import Protocol

from backbench.catalogue import Listing
from backbench.grading.scoring import Grade
from backbench.moving.records import Conditions
from backbench.sandbox.choice import SandboxKind
from backbench.trials.worker import TrialError, WarmWorker
from recovery.actions import Move, Observation
from recovery.incident import Incident


class WorkerLost(TrialError):
    """The machine that held the trial has gone. Another can run it from the start."""


class LiveTrial(Protocol):
    @property
    def sandbox(self) -> str:
        """Exactly what it runs in. Known once it has begun."""

    def begin(self, listing: Listing, conditions: Conditions | None = None) -> Incident: ...

    def act(self, action: Move) -> Observation: ...

    def grade(self) -> Grade: ...

    def close(self) -> None: ...


class Workers(Protocol):
    @property
    def description(self) -> str: ...

    def new_trial(self) -> LiveTrial:
        """May be called from many threads at once."""

    def close(self) -> None: ...


def open_workers(sandbox: SandboxKind, *, desktop: bool, cluster: str | None = None) -> Workers:
    if cluster is not None:
        from backbench.trials.cluster import ClusterWorkers

        return ClusterWorkers(cluster, sandbox, desktop=desktop)
    return WarmWorker(sandbox, desktop=desktop)
