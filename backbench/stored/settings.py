"""What decides a run's results, and the trials that follow from it."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, Field, FiniteFloat

from backbench.limits import MAX_STEP_LIMITS, MAX_TRIALS
from backbench.sandbox.choice import SandboxKind
from recovery import defaults
from recovery.models.protocol import Usage
from recovery.tools import Calling, Tool
from reward_model.preferences import Text
from reward_model.rubric import Attribute

FORMAT_VERSION = 1

Scaffold = Literal["base", "random", "rubric", "reward"]
SCAFFOLDS: tuple[Scaffold, ...] = get_args(Scaffold)
BUILT_IN_AGENTS = ("recorded", "llm", "reference", "noop")
StepLimit = Annotated[int, Field(ge=1, le=defaults.MAX_STEPS)]


class Price(BaseModel):
    """Dollars for a million tokens."""

    input: FiniteFloat = Field(ge=0, le=1e6)
    output: FiniteFloat = Field(ge=0, le=1e6)

    def of(self, usage: Usage) -> float:
        return (self.input * usage.input_tokens + self.output * usage.output_tokens) / 1e6


class Rescoring(BaseModel):
    # Whether the stored actions were carried out again, or only weighed again.
    replayed: bool
    # Those that replace each category's own.
    weights: dict[Attribute, FiniteFloat] = {}


@dataclass(frozen=True)
class Assignment:
    """One trial to run."""

    scenario: str
    # None for a fixed script, and for a trial that is told which plan to follow.
    scaffold: Scaffold | None
    step_limit: int
    repeat: int = 1
    # The plan to follow, counted from 1 in the order in which they were proposed.
    plan: int | None = None
    # The twin of a trial with messages or events, which gets none.
    undisturbed: bool = False

    @property
    def ranks_plans(self) -> bool:
        return self.plan is not None or self.scaffold not in (None, "base")

    @property
    def round(self) -> tuple[str, int, int]:
        """The trials of one round that rank plans share a look-around and its candidates."""
        return self.scenario, self.step_limit, self.repeat


def trial_seed(seed: int, scenario: str, repeat: int) -> str:
    """Not of the scaffold or the step limit, so that they are compared on the same draws."""
    return f"{seed}/{scenario}/{repeat}"


class RunSettings(BaseModel):
    """A run resumes only with the same."""

    version: int = FORMAT_VERSION
    scenarios: list[str]
    # The name of their folder, if they are the user's own. `scenarios_sha256` says which it is.
    folder: Text | None = None
    scenarios_sha256: str | None = None
    # Those among them with messages or events.
    moving: dict[str, Literal["interrupt", "events"]] = {}
    interrupt_at: float | None = None
    # Whether news leads to new plans. None where there is no news, or nothing to plan with.
    controller: bool | None = None
    agent: Text
    model: Text | None = None
    tools: list[Tool] = ["shell"]
    calling: Calling = "auto"
    # Empty for agents that follow a fixed script.
    scaffolds: list[Scaffold] = []
    # Whether every candidate is carried out too, which gives the random pick and the best.
    every_plan: bool = False
    judge: Text | None = None
    # A server's address or a folder.
    reward_model: str | None = None
    reward_model_sha256: str | None = None
    # The scenarios of this run that the reward model was trained on.
    trained_on: list[str] = []
    steps: list[StepLimit] = Field(default=[defaults.STEPS], max_length=MAX_STEP_LIMITS)
    repeats: int = Field(default=1, ge=1, le=MAX_TRIALS)
    plans: int = Field(default=defaults.PLANS, ge=1, le=defaults.MAX_PLANS)
    max_tokens: int = defaults.MAX_TOKENS
    price: Price | None = None
    token_limit: int | None = None
    cost_limit: float | None = None
    seed: int = 0
    sandbox: SandboxKind = "bubblewrap"
    rescored: Rescoring | None = None

    @property
    def is_too_large(self) -> bool:
        """Counted without listing the trials, which could take all the memory."""
        twins = sum(name in self.moving for name in self.scenarios)
        played = (len(self.scenarios) + twins) * max(1, len(self.scaffolds))
        followed = len(self.scenarios) * self.plans * self.every_plan
        return (played + followed) * max(1, len(self.steps)) * self.repeats > MAX_TRIALS

    def trials(self) -> list[Assignment]:
        """Repeat by repeat, so that a run that is stopped early still covers the scenarios."""
        scaffolds: list[Scaffold | None] = [*self.scaffolds] or [None]
        return [
            Assignment(scenario, scaffold, steps, repeat)
            for repeat, scenario, steps, scaffold in product(
                range(1, self.repeats + 1), self.scenarios, self.steps, scaffolds
            )
        ]

    def plan_trials(self) -> list[Assignment]:
        # A recording does the same in every repeat.
        repeats = 1 if self.agent == "recorded" else self.repeats
        plans = range(1, self.plans + 1) if self.every_plan else []
        return [
            Assignment(scenario, None, steps, repeat, plan)
            for repeat, scenario, steps, plan in product(
                range(1, repeats + 1), self.scenarios, self.steps, plans
            )
        ]

    def undisturbed_trials(self) -> list[Assignment]:
        moving = (trial for trial in self.trials() if trial.scenario in self.moving)
        return [replace(trial, undisturbed=True) for trial in moving]

    def all_trials(self) -> list[Assignment]:
        return [*self.trials(), *self.plan_trials(), *self.undisturbed_trials()]

    def seed_of(self, trial: Assignment) -> str:
        return trial_seed(self.seed, trial.scenario, trial.repeat)

    def name_of(self, trial: Assignment) -> str:
        """The name of its folder: the scenario, and whatever else varies in this run."""
        parts = [
            trial.scenario,
            f"plan-{trial.plan}" if trial.plan else len(self.scaffolds) > 1 and trial.scaffold,
            len(self.steps) > 1 and f"{trial.step_limit}-steps",
            self.repeats > 1 and f"repeat-{trial.repeat}",
            trial.undisturbed and "undisturbed",
        ]
        return ".".join(part for part in parts if part)

    def provenance(self) -> str:
        """Where the plans and actions came from, in a sentence."""
        if self.agent == "recorded":
            return (
                "The candidate plans and their actions are recordings, written by a model. "
                "Ranking, the sandbox and the checks are live, so results measure the choice "
                "of plan and no agent's ability."
            )
        if self.agent == "llm":
            return f"Plans and actions come live from {self.model}."
        if self.agent in BUILT_IN_AGENTS:
            return f"Actions come from the fixed script `{self.agent}`."
        planner = f", and plans from {self.model} unless it has its own" if self.model else ""
        return f"Actions come live from {self.agent}{planner}."
