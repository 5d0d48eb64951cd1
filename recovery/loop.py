"""The loop: look around, generate, rank, carry out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from pydantic import BaseModel

from recovery import defaults
from recovery.actions import Environment, Finish, Move, Step
from recovery.incident import Incident
from recovery.plans import Candidates, Generator, Plan, Verifier, rank

LOOK_AROUND_STEPS = 5


class Episode(BaseModel):
    """A recovery so far. The loop fills it in, so it outlasts a failure halfway."""

    incident: Incident
    step_limit: int
    candidates: Candidates | None = None
    # The steps after the look-around, which are in `incident.evidence`.
    execution: list[Step] = []

    @property
    def steps(self) -> list[Step]:
        return self.incident.evidence + self.execution

    @property
    def steps_left(self) -> int:
        return self.step_limit - len(self.steps)

    @property
    def plan(self) -> Plan | None:
        return self.candidates.plans[0] if self.candidates and self.candidates.plans else None

    @property
    def finish(self) -> Finish | None:
        last = self.steps[-1].action if self.steps else None
        return last if isinstance(last, Finish) else None

    @property
    def over(self) -> bool:
        return self.steps_left <= 0 or self.finish is not None


class Agent(Protocol):
    def look(self, episode: Episode) -> Move | None:
        """The next step of the look-around, or None when the agent has seen enough."""

    def act(self, episode: Episode) -> Move:
        """The next step of the recovery, following `episode.plan` if there is one."""


@dataclass(frozen=True)
class Planner:
    generator: Generator
    verifier: Verifier
    count: int = defaults.PLANS


def recover(
    episode: Episode,
    agent: Agent,
    environment: Environment,
    planner: Planner | None,
    on_progress: Callable[[Episode], None] = lambda _: None,
) -> None:
    """With no planner, or when no usable plan comes, the agent acts without one."""
    incident = episode.incident

    def take(action: Move, record: list[Step]) -> None:
        record.append(Step(action=action, observation=environment.act(action)))
        on_progress(episode)

    while not episode.over and len(incident.evidence) < LOOK_AROUND_STEPS:
        action = agent.look(episode)
        if action is None:
            break
        take(action, incident.evidence)

    if planner and not episode.over:
        candidates = planner.generator.generate(incident, planner.count)
        episode.candidates = rank(incident, candidates, planner.verifier)
        on_progress(episode)

    while not episode.over:
        take(agent.act(episode), episode.execution)
