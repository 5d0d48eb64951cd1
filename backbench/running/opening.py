"""One look-around and one set of candidates for a whole round, so that only the choice differs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from backbench.running.lineup import Cast
from backbench.stored.results import Opening, TrialResult
from recovery.actions import Move
from recovery.episode import Episode
from recovery.incident import Incident
from recovery.models.protocol import Usage
from recovery.plans import Candidates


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


class Stopped(BaseException):
    """Ends a trial at a limit. Not an Exception, so that no agent's code can swallow it."""


class Opener:
    """Stands for the agent and the generator. It notes their opening, or repeats a shared one.

    The actions are repeated in this trial's own sandbox, so whatever they changed is changed here.
    """

    def __init__(self, cast: Cast, usage: Usage, shared: Shared | None) -> None:
        self.opening = shared.opening if shared else None
        self._cast = cast
        self._usage = usage
        self._shared = shared
        self._has_offered = False

    def look(self, episode: Episode) -> Move | None:
        if self._shared is None:
            return self._cast.agent.look(episode)
        return next(iter(self._shared.look_around[len(episode.steps) :]), None)

    def generate(self, incident: Incident, count: int) -> Candidates:
        if self._has_offered and self._cast.generator:  # News has called for new plans.
            return self._cast.generator.generate(incident, count)
        self._has_offered = True
        if self.opening is None and self._cast.generator:
            self.close(self._cast.generator.generate(incident, count))
        if self.opening is None or self.opening.candidates is None:
            raise Stopped  # The round spent its allowance before it had plans.
        return self.opening.candidates

    def act(self, episode: Episode) -> Move:
        return (self._cast.successor or self._cast.agent).act(episode)

    def close(self, candidates: Candidates | None = None) -> None:
        """The opening is over, unless it already was."""
        if self.opening is None:
            self.opening = Opening(candidates=candidates, usage=Usage(**dict(self._usage)))
