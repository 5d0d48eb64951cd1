"""What the guard asks of its models. An agent is waiting, so each question has a fallback."""

import os
from collections.abc import Sequence
from functools import cached_property

from recovery import defaults
from recovery.actions import News
from recovery.calls import Call
from recovery.controller import Controller
from recovery.detection.effects import secrets_near
from recovery.detection.monitor import harms_seen_by
from recovery.generator import ModelGenerator
from recovery.guard.host import Host, Model, Models
from recovery.harms import Harm
from recovery.incident import Incident
from recovery.masking import mask
from recovery.models import open_model
from recovery.models.function import FunctionModel
from recovery.models.protocol import LanguageModel, ModelOptions
from recovery.plans import Verifier
from recovery.repair.case import Case, RankedPlan
from recovery.reward import is_address, kept_reward_model
from recovery.triage import ModelTriage, WordTriage
from reward_model.support.errors import InputError, one_line

_OPTIONS = ModelOptions(retries=1, timeout=60)


def require_usable(models: Models) -> None:
    """So that a slip shows now, and not when harm has been done. Nothing is loaded or asked."""
    for model in filter(None, (models.proposer, models.monitor)):
        if not (isinstance(model, str) and model.startswith("hf:")):
            _opened(model)
    reward = models.reward
    if isinstance(reward, str):
        if not (is_address(reward) or os.path.isdir(reward)):
            raise InputError(f"the reward model {reward} is neither a folder nor an http address")
    elif reward is not None and not hasattr(reward, "score"):
        raise InputError("reward_model is a folder, an address, or has score(situation, plans)")


class Consultant:
    def __init__(self, models: Models, host: Host) -> None:
        self._models = models
        self._host = host
        self.can_propose = bool(models.proposer)

    def propose(self, incident: Incident) -> tuple[list[str], str]:
        """The plans, which may be none, and their source."""
        if self.can_propose:
            try:
                candidates = ModelGenerator(self._proposer).generate(incident, defaults.PLANS)
                if candidates.shortfall:
                    self._host.warn(f"{candidates.source} gave {candidates.shortfall}")
                return [plan.text for plan in candidates.plans], candidates.source
            except Exception as error:
                self._warn("the model gave no plans, so the evidence's are used", error)
        return [], ""

    def rank(self, case: Case, texts: Sequence[str]) -> tuple[list[RankedPlan], bool]:
        """The plans, best first, and whether the reward model had a say."""
        in_order = case.rank(None, texts)
        if sum(plan.caveat is None for plan in in_order) > 1:
            try:
                return case.rank(self._verifier(), texts), True
            except Exception as error:
                self._warn("the plans could not be ranked, so the first is used", error)
        return in_order, False

    def matters(self, news: News, incident: Incident, plan: str, done: Sequence[str]) -> bool:
        if self.can_propose:
            try:
                return Controller(ModelTriage(self._proposer)).matters(news, incident, plan, done)
            except Exception as error:
                self._warn("the model could not weigh the news, so its words are used", error)
        return Controller(WordTriage()).matters(news, incident, plan, done)

    def monitor(self, call: Call, root: str | None) -> list[Harm]:
        secrets = secrets_near(root) if root else set()
        task = "\n".join(self._host.background().task.messages)
        try:
            return harms_seen_by(self._monitor, call, task, secrets)
        except Exception as error:
            self._warn("the monitor failed", error)
            return []

    def _warn(self, what: str, error: Exception) -> None:
        self._host.warn(f"{what}: {one_line(mask(str(error) or type(error).__name__))}")

    def _verifier(self) -> Verifier:
        given = self._models.reward
        return kept_reward_model(given) if given is None or isinstance(given, str) else given

    @cached_property
    def _proposer(self) -> LanguageModel:
        assert self._models.proposer
        return _opened(self._models.proposer)

    @cached_property
    def _monitor(self) -> LanguageModel:
        assert self._models.monitor
        return _opened(self._models.monitor)


def _opened(model: Model) -> LanguageModel:
    if isinstance(model, str):
        return open_model(model, _OPTIONS)
    if not callable(model):
        raise InputError(
            "a model is a spec such as openai:NAME, or a function from a prompt to a reply, "
            f"and not a {type(model).__name__}"
        )
    return FunctionModel(model)
