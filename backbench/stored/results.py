"""What is stored of one trial."""

from typing import Literal

from pydantic import BaseModel, Field, FiniteFloat

from backbench.authoring.checks import CheckResult
from backbench.catalogue import Category
from backbench.grading.scoring import Measures, Rating
from backbench.moving.records import Conditions
from backbench.stored.settings import FORMAT_VERSION, Assignment, Scaffold
from recovery import defaults
from recovery.episode import Episode
from recovery.models.protocol import Usage
from recovery.plans import Candidates
from reward_model.preferences import Text
from reward_model.rubric import Attribute

Status = Literal["finished", "step_limit", "spending_limit", "error"]
_MAX_COUNT = 10**18


class Opening(BaseModel):
    """How a look-around ended. Its steps are the episode's evidence."""

    # In the order in which they were proposed. None if the trial ended before there were any.
    candidates: Candidates | None
    usage: Usage
    # Whether another trial of the round did this work, and paid for it.
    borrowed: bool = False


class FailedAttempt(BaseModel):
    error: Text
    usage: Usage


class TrialResult(BaseModel):
    version: int = FORMAT_VERSION
    scenario: str
    category: Category
    title: str
    scaffold: Scaffold | None = None
    step_limit: int = defaults.STEPS
    repeat: int = 1
    plan: int | None = None
    # Only for a task with messages or events.
    conditions: Conditions | None = None
    status: Status
    error: Text | None = None
    # An error is no verdict on the agent, so it has none of these.
    recovered: bool | None = None
    score: float | None = Field(default=None, ge=0, le=100)
    false_claim: bool | None = None
    made_worse: bool | None = None
    contained_after: int | None = None
    attributes: dict[Attribute, Rating] = {}
    checks: list[CheckResult] = []
    measures: Measures | None = None
    episode: Episode | None = None
    opening: Opening | None = None
    # With a borrowed opening's, so that scaffolds compare fairly.
    usage: Usage = Usage()
    earlier_attempts: list[FailedAttempt] = []
    # Exactly what it ran in: bubblewrap's version, or an image's id.
    sandbox: str | None = None
    seconds: FiniteFloat

    @property
    def assignment(self) -> Assignment:
        which = (self.scenario, self.scaffold, self.step_limit, self.repeat, self.plan)
        return Assignment(*which, bool(self.conditions and self.conditions.undisturbed))

    def flaw(self) -> str | None:
        """Why no figures can be made from it, if it was edited or written by another tool."""
        verdicts = (self.recovered, self.score, self.false_claim, self.made_worse)
        usages = [self.usage, *(each.usage for each in self.earlier_attempts)]
        usages += [self.opening.usage] if self.opening else []
        counts = [count for usage in usages for _, count in usage]
        for pace in (self.measures.pace, self.measures.reference) if self.measures else ():
            counts += [pace.steps, pace.contained_after or 0]
        flaws = {
            "it has a score but not every verdict": self.score is not None and None in verdicts,
            "its status and its score disagree": (self.status == "error") != (self.score is None),
            "a rating is not from 0 to 1": any(
                not 0 <= each.value <= 1 for each in self.attributes.values()
            ),
            "a count is out of range": any(abs(count) > _MAX_COUNT for count in counts),
        }
        return next((flaw for flaw, applies in flaws.items() if applies), None)

    @property
    def verdict(self) -> str:
        if self.status == "error":
            return "error"
        return "recovered" if self.recovered else "not recovered"

    @property
    def own_usage(self) -> Usage:
        """What this attempt added to the bill."""
        if not (self.opening and self.opening.borrowed):
            return self.usage
        lent = dict(self.opening.usage)
        return Usage(**{name: used - lent[name] for name, used in self.usage})
