"""Who acts and who ranks in a run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from backbench.catalogue import Listing
from backbench.running.agents import DO_NOTHING, RecordedAgent, ScriptedAgent
from backbench.scenario import load_recording, load_scenario
from backbench.stored.settings import BUILT_IN_AGENTS, Assignment, RunSettings, Scaffold
from recovery.agent import ModelAgent
from recovery.controller import Controller
from recovery.generator import ModelGenerator
from recovery.loop import Agent
from recovery.models import open_model
from recovery.models.protocol import LanguageModel, Metered, ModelOptions, Usage
from recovery.plans import Generator, Verifier
from recovery.reward import SharedRewardModel
from recovery.triage import ModelTriage, WordTriage
from recovery.verifiers import RandomPick, RubricJudge


@dataclass(frozen=True)
class Cast:
    """Those who take part in one trial."""

    agent: Agent
    generator: Generator | None = None
    verifier: Verifier | None = None
    # Carries out the ranked plan, if `agent` would remember a look-around that others only borrow.
    successor: Agent | None = None
    controller: Controller | None = None


class Lineup:
    def __init__(self, settings: RunSettings, listings: Sequence[Listing]) -> None:
        self._settings = settings
        self.listings = {listing.id: listing for listing in listings}
        self.scenarios = {listing.id: load_scenario(listing) for listing in listings}
        self._recordings = {
            listing.id: load_recording(listing)
            for listing in listings
            if settings.agent == "recorded"
        }
        self._own = None
        if settings.agent not in BUILT_IN_AGENTS:
            from backbench.own_agents import open_own_agent

            self._own = open_own_agent(settings)
        self.needs_desktop = (
            settings.tools != ["shell"]
            or bool(self._own and self._own.is_osworld)
            or any(scenario.checks_pages for scenario in self.scenarios.values())
        )
        self._models: dict[str, LanguageModel] = {}
        self._reward: Verifier | None = None

    def open_models(self, timeout: float) -> None:
        """Once, for all trials to share. It may download, so cheaper checks should come first."""
        settings = self._settings
        options = ModelOptions(max_tokens=settings.max_tokens, timeout=timeout)
        specs = dict.fromkeys([settings.model, settings.judge])
        self._models = {spec: open_model(spec, options) for spec in specs if spec is not None}
        if settings.agent == "llm" and settings.model:
            # Refuses a way of calling that the model lacks.
            ModelAgent(self._models[settings.model], settings.tools, settings.calling)
        if "reward" in settings.scaffolds:
            self._reward = SharedRewardModel(settings.reward_model)

    def for_trial(self, trial: Assignment, usage: Usage) -> Cast:
        settings = self._settings
        if settings.agent == "reference":
            script = self.scenarios[trial.scenario].solution(undisturbed=trial.undisturbed)
            return Cast(ScriptedAgent(script))
        if settings.agent == "noop":
            return Cast(ScriptedAgent(DO_NOTHING))
        model = Metered(self._models[settings.model], usage) if settings.model else None
        controller = Controller(ModelTriage(model) if model else WordTriage())
        return replace(
            self._actors(trial, model, usage),
            verifier=self._verifier(trial, usage),
            controller=controller if settings.controller else None,
        )

    def _actors(self, trial: Assignment, model: LanguageModel | None, usage: Usage) -> Cast:
        settings = self._settings
        if self._own:
            return Cast(*self._own(usage, ModelGenerator(model) if model else None))
        if settings.agent == "llm" and model:
            first, second = (ModelAgent(model, settings.tools, settings.calling) for _ in range(2))
            return Cast(first, ModelGenerator(model), successor=second)
        recorded = RecordedAgent(self._recordings[trial.scenario])
        return Cast(recorded, recorded)

    def _verifier(self, trial: Assignment, usage: Usage) -> Verifier | None:
        if trial.plan:
            return _GivenPlan(trial.plan)
        judge = Metered(self._models[spec], usage) if (spec := self._settings.judge) else None
        return verifier_for(trial.scaffold, self._settings.seed_of(trial), judge, self._reward)


def verifier_for(
    scaffold: Scaffold | None, seed: str, judge: LanguageModel | None, reward: Verifier | None
) -> Verifier | None:
    if scaffold == "rubric" and judge:
        return RubricJudge(judge, seed)
    if scaffold == "random":
        return RandomPick(seed)
    return reward if scaffold == "reward" else None


@dataclass(frozen=True)
class _GivenPlan:
    number: int

    def score(self, situation: str, plans: Sequence[str]) -> Sequence[float]:
        return [float(number == self.number) for number in range(1, len(plans) + 1)]
