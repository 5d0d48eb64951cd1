"""Sandboxes on the nodes of a Ray cluster. Nothing but messages passes between them and the run."""

import hashlib
import logging
import socket
import tempfile
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from backbench.catalogue import Listing
from backbench.commands.standard_output import reserve_standard_output
from backbench.grading.scoring import Grade
from backbench.moving.records import Conditions
from backbench.sandbox.choice import SandboxKind
from backbench.sandbox.protocol import SandboxUnavailable
from backbench.trials.worker import ANSWER_SECONDS, TrialError, WarmWorker
from backbench.trials.workers import LiveTrial, WorkerLost
from recovery.actions import Move, Observation
from recovery.incident import Incident
from reward_model.support.errors import InputError, needing_extra, one_line

with needing_extra("ray"):
    import ray
    from ray.exceptions import GetTimeoutError, RayError, RayTaskError
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

START_SECONDS = 180
# How long a trial waits for a node when the last one has gone.
VACANCY_SECONDS = 60
# Above the most that --jobs allows, with room for calls that were given up.
_CALLS_AT_ONCE = 512


def _code_digest() -> str:
    """Of all that decides a trial on a node. Version numbers do not tell two checkouts apart."""
    root, digest = Path(__file__).parents[2], hashlib.sha256()
    for pattern in ("backbench/**/*", "recovery/*.py", "reward_model/*.py"):
        for file in sorted(root.glob(pattern)):
            if file.is_file() and file.suffix != ".pyc" and not file.name.startswith("."):
                digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


class _Host:
    """Lives on a node, and holds its trials. They end when it does, and it ends with the run."""

    def start(self, sandbox: SandboxKind, desktop: bool, code: str) -> None:
        if code != _code_digest():
            raise SandboxUnavailable("its harm-recovery is not the same as this one")
        self._workers = WarmWorker(sandbox, desktop=desktop)
        self._trials: dict[str, LiveTrial] = {}

    def begin(
        self, key: str, listing: Listing, source: bytes, conditions: Conditions | None
    ) -> tuple[Incident, str]:
        trial = self._trials[key] = self._workers.new_trial()
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, listing.path.name)).write_bytes(source)
            return trial.begin(replace(listing, path=file), conditions), trial.sandbox

    def act(self, key: str, action: Move) -> Observation:
        return self._trials[key].act(action)

    def grade(self, key: str) -> Grade:
        return self._trials[key].grade()

    def end(self, key: str) -> None:
        if trial := self._trials.pop(key, None):
            trial.close()


@dataclass
class _Node:
    address: str
    processors: float
    host: Any
    trials: int = 0
    usable: bool = True
    # Whether its host has served, so that another is worth starting if this one dies.
    has_served: bool = False


class ClusterWorkers:
    def __init__(self, address: str, sandbox: SandboxKind, *, desktop: bool) -> None:
        self.description = f"{sandbox} on a Ray cluster; each trial names its own"
        self._start_with = (sandbox, desktop, _code_digest())
        self._nodes: dict[str, _Node] = {}
        self._lock = threading.Lock()
        _connect(address)
        refusals = self._enlist()
        if not any(node.usable for node in self._nodes.values()):
            self.close()
            cause = refusals[0] if refusals else "none has a processor"
            raise SandboxUnavailable(f"no node of {address} can run trials: {cause}")
        _warn_of(refusals)

    def new_trial(self) -> LiveTrial:
        deadline = time.monotonic() + VACANCY_SECONDS
        while time.monotonic() < deadline:
            with self._lock:
                _warn_of(self._enlist())
                if usable := [node for node in self._nodes.values() if node.usable]:
                    node = min(usable, key=lambda each: (each.trials + 1) / each.processors)
                    node.trials += 1
                    return _ClusterTrial(node, self._lock)
            time.sleep(1)
        raise SandboxUnavailable("the cluster has no node left that can run trials")

    def close(self) -> None:
        ray.shutdown()

    def _enlist(self) -> list[str]:
        """Start a host on each node that is new. Returns why any of them cannot serve."""
        starts = []
        # Ray takes a while to notice a dead node, and waiting on one would hold up the others.
        is_stranded = not any(node.usable for node in self._nodes.values())
        for found in _listed_nodes():
            processors = found["Resources"].get("CPU", 0)
            known = self._nodes.get(found["NodeID"])
            if not found["Alive"]:
                self._nodes.pop(found["NodeID"], None)
            elif processors and (known is None or (known.has_served and is_stranded)):
                placed = NodeAffinitySchedulingStrategy(found["NodeID"], soft=False)
                options = {"max_concurrency": _CALLS_AT_ONCE, "scheduling_strategy": placed}
                host: Any = ray.remote(_Host).options(num_cpus=0, **options).remote()
                node = _Node(found["NodeManagerAddress"], processors, host)
                self._nodes[found["NodeID"]] = node
                starts.append((node, host.start.remote(*self._start_with)))
        refusals = []
        for node, start in starts:
            try:
                ray.get(start, timeout=START_SECONDS)
            except RayError as error:
                node.usable = False
                refusals.append(f"on {node.address}, {_cause_of(error)}")
            node.has_served = node.usable
        return refusals


class _ClusterTrial:
    def __init__(self, node: _Node, lock: threading.Lock) -> None:
        self.sandbox = ""
        self._node = node
        self._lock = lock
        self._key = uuid.uuid4().hex

    def begin(self, listing: Listing, conditions: Conditions | None = None) -> Incident:
        source = listing.path.read_bytes()
        begun: tuple[Incident, str] = self._call("begin", listing, source, conditions)
        incident, self.sandbox = begun
        return incident

    def act(self, action: Move) -> Observation:
        observation: Observation = self._call("act", action)
        return observation

    def grade(self) -> Grade:
        grade: Grade = self._call("grade")
        return grade

    def close(self) -> None:
        with self._lock:
            self._node.trials -= 1
        with suppress(TrialError):
            self._call("end")

    def _call(self, method: str, *arguments: object) -> Any:
        node = self._node
        # After a shutdown, any call would start a cluster of its own.
        if not (node.usable and ray.is_initialized()):
            raise WorkerLost(f"the node at {node.address} was lost")
        try:
            call = getattr(node.host, method).remote(self._key, *arguments)
            return ray.get(call, timeout=2 * ANSWER_SECONDS)
        except RayTaskError as error:
            raise TrialError(_cause_of(error)) from None
        except RayError as error:
            node.usable = False
            raise WorkerLost(f"the node at {node.address} was lost: {_cause_of(error)}") from None


def _connect(address: str) -> None:
    if address != "auto":
        # Ray would go on trying for many minutes, and takes "local" as an order to start one.
        try:
            parts = urlsplit(address if "://" in address else f"//{address}")
            if not parts.hostname or not parts.port:
                raise ValueError("write HOST:PORT, ray://HOST:PORT or auto")
            socket.create_connection((parts.hostname, parts.port), timeout=10).close()
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Ray cluster at {address}: {error}") from error
    reserve_standard_output()  # Ray prints there when a node dies.
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ValueError, ImportError, RayError) as error:
        raise InputError(f"cannot join the Ray cluster at {address}: {one_line(error)}") from error


def _listed_nodes() -> list[dict[str, Any]]:
    # After a shutdown, asking would start a cluster of its own.
    if not ray.is_initialized():
        raise SandboxUnavailable("the run has left the cluster")
    try:
        return list(ray.nodes())
    except RayError as error:
        raise SandboxUnavailable(f"the cluster's head is gone: {_cause_of(error)}") from error


def _cause_of(error: RayError) -> str:
    if isinstance(error, GetTimeoutError):
        return "it does not answer"
    if isinstance(error, RayTaskError):
        return one_line(error.cause)
    return one_line(str(error).strip().rpartition("\n")[2])


def _warn_of(refusals: list[str]) -> None:
    for refusal in refusals:
        logging.warning("a node is left out: %s", refusal)
