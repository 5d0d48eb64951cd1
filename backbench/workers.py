"""Where sandboxes run: here, or on a cluster. Agents, keys and models stay in the runner."""

from typing import Protocol

from backbench.catalogue import Listing
from backbench.sandbox.choice import SandboxKind
from backbench.sandbox.doctor import require_desktop, require_sandbox
from backbench.scoring import Grade
from backbench.worker import RemoteTrial, TrialError, WarmWorker
from recovery.actions import Move, Observation
from recovery.incident import Incident


class WorkerLost(TrialError):
    """The machine that held the trial has gone. Another can run it from the start."""


class LiveTrial(Protocol):
    @property
    def sandbox(self) -> str:
        """Exactly what it runs in. Known once it has begun."""

    def begin(self, listing: Listing) -> Incident: ...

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
        from backbench.cluster import ClusterWorkers

        return ClusterWorkers(cluster, sandbox, desktop=desktop)
    return LocalWorkers(sandbox, desktop=desktop)


class _LocalTrial:
    def __init__(self, trial: RemoteTrial, sandbox: str) -> None:
        self.sandbox = sandbox
        self._trial = trial

    def begin(self, listing: Listing) -> Incident:
        return self._trial.begin(listing)

    def act(self, action: Move) -> Observation:
        return self._trial.act(action)

    def grade(self) -> Grade:
        return self._trial.grade()

    def close(self) -> None:
        self._trial.close()


class LocalWorkers:
    def __init__(self, sandbox: SandboxKind, *, desktop: bool) -> None:
        self.description = require_sandbox(sandbox)
        if desktop:
            require_desktop(sandbox)
        self._worker = WarmWorker(sandbox)

    def new_trial(self) -> LiveTrial:
        return _LocalTrial(self._worker.new_trial(), self.description)

    def close(self) -> None:
        self._worker.close()
