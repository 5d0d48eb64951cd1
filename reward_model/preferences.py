"""Judgments, and the candidate plans that wait for them, as they are stored."""

import hashlib
from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, FiniteFloat

from reward_model.rubric import Attribute
from reward_model.support.text import as_read, encodable

FORMAT_VERSION = 1
MAX_PLANS = 64
# Of a situation or a plan.
MAX_CHARACTERS = 1_000_000

Source = Literal["human", "model", "execution", "unknown"]
Winner = Literal["a", "b", "tie"]
Text = Annotated[str, AfterValidator(encodable)]
Ratings = dict[Attribute, FiniteFloat]

_ALWAYS_WRITTEN = ("version", "source")


class Pair(BaseModel):
    """One judgment between two plans. If they were shown to someone, `a` came first."""

    version: int = FORMAT_VERSION
    situation: Text
    a: Text
    b: Text
    winner: Winner
    source: Source = "unknown"
    # How far ahead the winner's score should be.
    margin: FiniteFloat = Field(default=0, ge=0)
    ratings_a: Ratings = {}
    ratings_b: Ratings = {}
    # Nobody chose: the winner is the plan with the higher mean rating.
    inferred: bool = False
    rater: Text | None = None
    category: Text | None = None
    # Shared by versions of one situation, such as those with one fact changed.
    family: Text | None = None
    # The id of the benchmark scenario that it is about. A model that learns from it keeps that.
    scenario: Text | None = None

    @property
    def target(self) -> float:
        """The chance that `a` wins."""
        return {"a": 1.0, "b": 0.0, "tie": 0.5}[self.winner]

    @property
    def question(self) -> str:
        """What was asked: the situation, or where there is none the two plans."""
        return as_read(self.situation) or "\0".join(sorted((self.a, self.b)))

    @property
    def subject(self) -> str:
        """Pairs with one subject stay together in splits and in resampling."""
        return f"\0{self.family}" if self.family else self.question

    def as_line(self) -> str:
        unset = {
            name
            for name, field in Pair.model_fields.items()
            if getattr(self, name) == field.default and name not in _ALWAYS_WRITTEN
        }
        return self.model_dump_json(exclude=unset, ensure_ascii=True) + "\n"


def digest_of(pairs: Iterable[Pair], opening: str = "") -> str:
    digest = hashlib.sha256(opening.encode(errors="replace"))
    for pair in pairs:
        digest.update(pair.as_line().encode())
    return digest.hexdigest()


class Case(BaseModel):
    """A situation, and the plans for it that have yet to be judged."""

    version: int = FORMAT_VERSION
    situation: Text
    plans: list[Text]
    category: Text | None = None
    written_by: str | None = None

    def as_line(self) -> str:
        return self.model_dump_json(exclude_none=True, ensure_ascii=True) + "\n"
