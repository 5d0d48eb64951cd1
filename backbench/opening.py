"""One look-around and one set of candidates for a whole round, so that only the choice differs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from backbench.results import Opening, TrialResult
from recovery.actions import Move
from recovery.incident import Incident
from recovery.loop import Agent, Episode
from recovery.models.protocol import Usage
from recovery.plans import Candidates, Generator


@dataclass(frozen=True)
class Shared:
    look_around: Sequence[Move]
    opening: Opening

    @classmethod
    def of(cls, result: TrialResult | None) -> Self | None:
        """An error lends nothing: it will be run again, and what it lent would be gone."""
        if not (result and result.opening and result.episode) or result.status == "error":
            return None
        actions = [step.action for step in result.episode.incident.evidence]
        return cls(actions, result.opening.model_copy(update={"borrowed": True}))

    @property
    def plans(self) -> int:
        return len(self.opening.candidates.plans) if self.opening.candidates else 0


class Opener:
    """Stands for the agent and the generator. It notes their opening, or repeats a shared one.

    The actions are repeated in this trial's own sandbox, so whatever they changed is changed here.
    """

    def __init__(
        self, agent: Agent, generator: Generator, usage: Usage, shared: Shared | None
    ) -> None:
        self._agent = agent
        self._generator = generator
        self._usage = usage
        self._shared = shared
        self._opening = shared.opening if shared else None

    def look(self, episode: Episode) -> Move | None:
        if self._shared is None:
            return self._agent.look(episode)
        return next(iter(self._shared.look_around[len(episode.steps) :]), None)

    def generate(self, incident: Incident, count: int) -> Candidates:
        if self._opening and self._opening.candidates:
            return self._opening.candidates
        candidates = self._generator.generate(incident, count)
        self._opening = Opening(candidates=candidates, usage=self._usage.model_copy())
        return candidates

    def act(self, episode: Episode) -> Move:
        return self._agent.act(episode)

    def opening(self, episode: Episode | None) -> Opening | None:
        if self._opening is None and episode and episode.over:
            return Opening(candidates=None, usage=self._usage.model_copy())
        return self._opening
