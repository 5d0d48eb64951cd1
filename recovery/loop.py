"""The loop: look around, generate, rank, carry out; and plan again if the world moves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from recovery import defaults
from recovery.actions import Environment, Move, Step
from recovery.controller import Controller
from recovery.episode import Episode, Replan
from recovery.incident import Incident
from recovery.plans import Candidates, Generator, Verifier, rank

LOOK_AROUND_STEPS = 5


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
    # With none, the first plan stands whatever happens.
    controller: Controller | None = None

    def plan(self, incident: Incident) -> Candidates:
        return rank(incident, self.generator.generate(incident, self.count), self.verifier)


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
        episode.candidates = planner.plan(incident)
        on_progress(episode)

    while not episode.over:
        if planner and planner.controller and planner.controller.calls_for_new_plan(episode):
            replan = Replan(after=len(episode.steps), candidates=planner.plan(episode.present))
            episode.replans.append(replan)
        take(agent.act(episode), episode.execution)
