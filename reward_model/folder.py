"""A model's folder on disk. Reading about a model needs no torch."""

import hashlib
from pathlib import Path

from pydantic import BaseModel, Field

from reward_model.rubric import Attribute
from reward_model.settings import (
    DEFAULT_LORA_RANK,
    DEFAULT_TOKENS,
    MAX_LORA_RANK,
    MAX_TOKENS,
    MIN_TOKENS,
)
from reward_model.support.errors import InputError
from reward_model.support.stored import read_stored

SHIPPED = Path(__file__).with_name("shipped")
CONFIG_FILE = "reward_model.json"
CHECKPOINT_FILE = "checkpoint.safetensors"


class ModelConfig(BaseModel):
    version: int = 1
    base: str = Field(min_length=1)
    layers: int | None = Field(default=None, ge=1)
    # With 0 there is no adapter, and the folder has all of the base's weights.
    lora_rank: int = Field(default=DEFAULT_LORA_RANK, ge=0, le=MAX_LORA_RANK)
    max_tokens: int = Field(default=DEFAULT_TOKENS, ge=MIN_TOKENS, le=MAX_TOKENS)
    # Those that it can rate.
    attributes: list[Attribute] = []
    # The benchmark scenarios whose judgments it has learned from.
    scenarios: list[str] = []


class Identity(BaseModel):
    # Of the config and the weights. None for a server that does not say.
    sha256: str | None
    scenarios: list[str] = []


def read_config(folder: Path) -> ModelConfig:
    if (folder / CONFIG_FILE).is_file():
        return read_stored(ModelConfig, folder / CONFIG_FILE)
    if (folder / CHECKPOINT_FILE).is_file():
        raise InputError(f"training in {folder} has not finished; the same command resumes it")
    raise InputError(f"{folder} is not a reward model: it has no {CONFIG_FILE}")


def identify(folder: Path) -> Identity:
    config, digest = read_config(folder), hashlib.sha256()
    for file in [folder / CONFIG_FILE, *sorted(folder.glob("*.safetensors"))]:
        with file.open("rb") as opened:
            digest.update(hashlib.file_digest(opened, "sha256").digest())
    return Identity(sha256=digest.hexdigest(), scenarios=config.scenarios)
