"""The task's arguments, checked before any sample starts."""

from typing import Literal

from pydantic import BaseModel, Field, ValidationError, field_validator

from backbench.catalogue import own_folder
from backbench.choices import MAX_STEPS
from backbench.sandbox.choice import SandboxKind
from backbench.settings import Scaffold
from recovery import defaults
from recovery.tools import Tool, parse_tools
from reward_model.support.errors import InputError, explain


class Options(BaseModel):
    scaffold: Scaffold
    track: str | None
    steps: int = Field(ge=1, le=MAX_STEPS)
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


def read_options(**given: object) -> Options:
    try:
        options = Options.model_validate(given)
    except ValidationError as error:
        raise InputError(explain(error)) from None
    if options.reward_model and options.scaffold != "reward":
        raise InputError("reward_model is used only by the reward scaffold")
    return options
