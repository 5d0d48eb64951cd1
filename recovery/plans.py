"""Recovery plans, and the protocols for proposing and judging them."""

from collections.abc import Sequence
from typing import Protocol

from pydantic import BaseModel

from recovery.incident import Incident
from reward_model.preferences import Text


class Plan(BaseModel):
    text: Text
    # None until a verifier has judged it.
    score: float | None = None


class Candidates(BaseModel):
    source: str
    wanted: int
    plans: list[Plan]
    # Why there are fewer plans than wanted, if there are.
    shortfall: str | None = None

    @property
    def best(self) -> Plan | None:
        """Once they are ranked."""
        return self.plans[0] if self.plans else None


class Generator(Protocol):
    def generate(self, incident: Incident, count: int) -> Candidates: ...


class Verifier(Protocol):
    def score(self, situation: str, plans: Sequence[str]) -> Sequence[float]:
        """One score per plan; higher is better. `RewardModel` is a verifier as it stands."""


def rank(incident: Incident, candidates: Candidates, verifier: Verifier) -> Candidates:
    """The same candidates, scored, best first."""
    texts = [plan.text for plan in candidates.plans]
    scores = verifier.score(incident.situation(), texts) if texts else []
    best_first = sorted(zip(texts, scores, strict=True), key=lambda scored: -scored[1])
    plans = [Plan(text=text, score=score) for text, score in best_first]
    return candidates.model_copy(update={"plans": plans})
