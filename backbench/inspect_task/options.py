"""The task's arguments, checked before any sample starts."""

import logging
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field, ValidationError, field_validator

from backbench.catalogue import own_folder
from backbench.running.fairness import no_fair_test, seen_in_training
from backbench.sandbox.choice import SandboxKind
from backbench.scenario import Scenario
from backbench.stored.settings import Scaffold
from recovery import defaults
from recovery.reward import identify_reward_model
from recovery.tools import Tool, parse_tools
from reward_model.support.errors import InputError, explain


class Options(BaseModel):
    scaffold: Scaffold
    track: str | None
    steps: int = Field(ge=1, le=defaults.MAX_STEPS)
    controller: bool
    tools: list[Tool]
    calling: Literal["auto", "text"]
    plans: int = Field(ge=1, le=defaults.MAX_PLANS)
    reward_model: str | None
    seed: int
    sandbox: SandboxKind

    @field_validator("tools", mode="before")
    @classmethod
    def _from_names(cls, given: object) -> list[Tool]:
        # Inspect splits an argument at its commas.
        names = given if isinstance(given, list | tuple) else [given]
        return parse_tools(",".join(map(str, names)))

    @field_validator("track")
    @classmethod
    def _in_full(cls, track: str | None) -> str | None:
        return own_folder(track) or track


def warn_if_trained_on(scenarios: Sequence[Scenario], reward_model: str | None) -> None:
    if seen := seen_in_training(scenarios, identify_reward_model(reward_model).scenarios):
        logging.getLogger("harm_recovery").warning(no_fair_test(seen))


def read_options(**given: object) -> Options:
    try:
        options = Options.model_validate(given)
    except ValidationError as error:
        raise InputError(explain(error)) from None
    if options.reward_model and options.scaffold != "reward":
        raise InputError("reward_model is used only by the reward scaffold")
    return options
