"""What is stored of a comparison."""

from typing import Self

from pydantic import BaseModel, Field, model_validator

from backbench.limits import MAX_CONTESTANTS, MAX_PAIRS
from backbench.stored.settings import Scaffold
from recovery.models.protocol import Usage
from reward_model.annotation.questions import Question
from reward_model.preferences import Source, Text, Winner

FORMAT_VERSION = 1


class Judge(BaseModel):
    """A comparison has one, so that people's judgments are never pooled with a model's."""

    source: Source
    # The rubric judge's spec. None for raters on the labelling page.
    model: str | None = None

    def __str__(self) -> str:
        who = f"the rubric judge {self.model}" if self.model else "raters on the labelling page"
        return f"{who} (source: {self.source})"


class Contestant(BaseModel):
    """One scaffold of one run, at one step limit."""

    name: Text
    # The way there from the comparison's folder, so that the two can move together.
    run: Text
    scaffold: Scaffold | None
    step_limit: int
    # Where its plans and actions came from.
    provenance: str
    # The scenarios of its run that its reward model was trained on.
    trained_on: list[str] = []


class FollowedPlan(BaseModel):
    text: Text
    # As the verifier saw it.
    situation: Text
    # The same for trials with one look-around and one set of candidates.
    opening: str


class Trajectory(BaseModel):
    contestant: Text
    scenario: Text
    category: str
    # A judge sees these three, and nothing else.
    situation: Text
    account: Text
    screenshots: list[str] = []
    plan: FollowedPlan | None = None


class LeftOut(BaseModel):
    errors: int = 0
    # Graded trials that no other contestant has a counterpart to.
    unpaired: int = 0
    # Pairs whose scenario has one id and two texts.
    unlike: int = 0


class Comparison(BaseModel):
    version: int = FORMAT_VERSION
    judge: Judge
    across_steps: bool
    contestants: list[Contestant] = Field(min_length=2, max_length=MAX_CONTESTANTS)
    left_out: LeftOut
    # Places in `trajectories`.
    pairs: list[tuple[int, int]] = Field(max_length=MAX_PAIRS)
    trajectories: list[Trajectory]

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if not all(0 <= place < len(self.trajectories) for pair in self.pairs for place in pair):
            raise ValueError("a pair names a trajectory that is not there")
        if {each.contestant for each in self.trajectories} - {c.name for c in self.contestants}:
            raise ValueError("a trajectory names a contestant that is not there")
        return self

    def sides(self) -> list[tuple[Trajectory, Trajectory]]:
        return [(self.trajectories[a], self.trajectories[b]) for a, b in self.pairs]


def question_about(a: Trajectory, b: Trajectory) -> Question | None:
    """None if they read the same. Its sides are sorted, so that they tell nothing."""
    if a.account == b.account:
        return None
    first, second = sorted((a.account, b.account))
    screenshots = frozenset(a.screenshots + b.screenshots)
    return Question(a.situation, first, second, a.category, a.scenario, screenshots)


class JudgeReply(BaseModel):
    """One request to the rubric judge, and what came of it."""

    version: int = FORMAT_VERSION
    judge: str
    question: str
    # Whether the question's `b` was shown first.
    swapped: bool
    # By position: `a` is the one shown first. None for an error or an unusable reply.
    winner: Winner | None = None
    text: Text = ""
    error: Text | None = None
    # Whether the steps were cut further, to fit the judge's context.
    shortened: bool = False
    usage: Usage = Usage()
