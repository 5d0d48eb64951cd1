"""A reward model: making one, scoring with it, and its folder on disk."""

import logging
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from pydantic import BaseModel
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from transformers import AutoConfig, AutoModel, AutoTokenizer

from reward_model.encoding import Encoder
from reward_model.hub import from_pretrained
from reward_model.network import RewardNetwork
from reward_model.support.errors import InputError, one_line
from reward_model.support.stored import read_stored, write_stored

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("shipped")
CONFIG_FILE = "reward_model.json"
ADAPTER_FILE = "adapter.safetensors"
HEAD_FILE = "head.safetensors"

log = logging.getLogger(__name__)


class ModelConfig(BaseModel):
    version: int = FORMAT_VERSION
    base: str
    layers: int | None = None
    lora_rank: int = 8
    max_tokens: int = 2048


class RewardModel:
    """Scores recovery plans. Get one from `RewardModel.load`."""

    def __init__(self, config: ModelConfig) -> None:
        base_config = from_pretrained(AutoConfig, config.base)
        if base_config.is_encoder_decoder:
            raise InputError(f"{config.base} is an encoder-decoder; use an encoder or a decoder")
        if config.layers is not None:
            if config.layers > base_config.num_hidden_layers:
                raise InputError(f"{config.base} has only {base_config.num_hidden_layers} layers")
            base_config.num_hidden_layers = config.layers
        base_config.use_cache = False
        backbone = from_pretrained(
            AutoModel, config.base, config=base_config, dtype=torch.float32, use_safetensors=True
        )
        tokenizer = from_pretrained(AutoTokenizer, config.base)
        positions = getattr(base_config, "max_position_embeddings", config.max_tokens)
        adapter = LoraConfig(
            r=config.lora_rank,
            lora_alpha=2 * config.lora_rank,
            target_modules="all-linear",
            fan_in_fan_out=base_config.model_type == "gpt2",
        )
        self._config = config
        self._encoder = Encoder(
            tokenizer, min(config.max_tokens, tokenizer.model_max_length, positions)
        )
        self._network = RewardNetwork(get_peft_model(backbone, adapter))
        self._network.to("cuda" if torch.cuda.is_available() else "cpu").eval()

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None) -> Self:
        """Open a folder written by `reward-model train`, or with no path the shipped model."""
        folder = SHIPPED if path is None else Path(path)
        config = _read_config(folder)
        adapter, head = _read_weights(folder / ADAPTER_FILE), _read_weights(folder / HEAD_FILE)
        model = cls(config)
        network = model._network
        # peft loads leniently, which would leave a missing tensor at its random start.
        _require_shapes(adapter, model._adapter_weights(), folder / ADAPTER_FILE)
        _require_shapes(head, network.head.state_dict(), folder / HEAD_FILE)
        set_peft_model_state_dict(network.backbone, adapter)
        network.head.load_state_dict(head)
        return model

    def score(self, situation: str, plans: Sequence[str]) -> list[float]:
        """One score per plan; higher is better. Scores compare only within one situation."""
        if isinstance(plans, str) or not all(isinstance(t, str) for t in (situation, *plans)):
            raise InputError("score() takes a situation as text and a list of plans as texts")
        if not plans:
            return []
        inputs = self._encoder.encode(situation, plans)
        if cut := sum(encoded.plan_was_cut for encoded in inputs):
            log.warning(
                "%d plan(s) too long for the reward model were read without the middle", cut
            )
        with torch.inference_mode():
            scores: list[float] = self._network(inputs).tolist()
        if not all(map(math.isfinite, scores)):
            raise InputError("the reward model's scores are not numbers; its weights are damaged")
        return scores

    def _save(self, folder: Path) -> None:
        write_stored(self._config, folder / CONFIG_FILE)
        # save_file would make them unreadable to other accounts, whatever the umask.
        (folder / ADAPTER_FILE).write_bytes(save(self._adapter_weights()))
        (folder / HEAD_FILE).write_bytes(save(self._network.head.state_dict()))

    def _adapter_weights(self) -> dict[str, torch.Tensor]:
        # Left to decide about embeddings, peft would ask the hub.
        return dict(get_peft_model_state_dict(self._network.backbone, save_embedding_layers=False))


def _read_config(folder: Path) -> ModelConfig:
    path = folder / CONFIG_FILE
    if not path.is_file():
        raise InputError(f"{folder} is not a reward model: it has no {CONFIG_FILE}")
    return read_stored(ModelConfig, path)


def _read_weights(path: Path) -> dict[str, torch.Tensor]:
    if not path.is_file():
        raise InputError(f"{path} is missing; the model cannot score without it")
    try:
        return load_file(path)
    except SafetensorError as error:
        raise InputError(f"{path} is damaged: {one_line(error)}") from error


def _require_shapes(
    found: dict[str, torch.Tensor], expected: dict[str, torch.Tensor], path: Path
) -> None:
    for name in sorted(found.keys() | expected.keys()):
        if name not in found or name not in expected or found[name].shape != expected[name].shape:
            raise InputError(f"{path} does not fit its base model, starting at {name}")
