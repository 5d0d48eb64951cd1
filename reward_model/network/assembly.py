"""Putting a network together from its base model, and its trained weights in and out."""

from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from transformers import AutoConfig, AutoModel, AutoTokenizer

from reward_model.folder import CONFIG_FILE, ModelConfig
from reward_model.hub import from_pretrained
from reward_model.network import RewardNetwork, deberta, packing
from reward_model.network.encoding import Encoder
from reward_model.network.weights import read_weights, write_weights
from reward_model.settings import Precision
from reward_model.support.errors import InputError
from reward_model.support.stored import write_stored

ADAPTER_FILE = "adapter.safetensors"


def build(config: ModelConfig, precision: Precision) -> tuple[Encoder, RewardNetwork]:
    """The network is in eval mode and stays so: dropout is slow on a CPU, and blurs score gaps."""
    base = from_pretrained(AutoConfig, config.base)
    if base.is_encoder_decoder:
        raise InputError(f"{config.base} is an encoder-decoder; use an encoder or a decoder")
    if not hasattr(base, "hidden_size") or not hasattr(base, "vocab_size"):
        raise InputError(f"{config.base} is not a model of text alone")
    if config.layers is not None:
        if config.layers > base.num_hidden_layers:
            raise InputError(f"{config.base} has only {base.num_hidden_layers} layers")
        base.num_hidden_layers = config.layers
    base.use_cache = False
    tokenizer = from_pretrained(AutoTokenizer, config.base)
    limits = (tokenizer.model_max_length, getattr(base, "max_position_embeddings", None))
    max_tokens = min([config.max_tokens, *(limit for limit in limits if limit and limit > 0)])
    if deberta.can_pack(base):
        max_tokens = config.max_tokens  # It knows only distances, and so has no last position.
    backbone = from_pretrained(
        AutoModel,
        config.base,
        config=base,
        dtype=torch.float32,
        attn_implementation=packing.ATTENTION if packing.can_pack(base, max_tokens) else None,
    )
    if deberta.can_pack(base):
        deberta.prepare(backbone)
    # RoBERTa and its kin number positions from after their padding token.
    padding = getattr(getattr(backbone, "embeddings", None), "padding_idx", None)
    if padding is not None:
        max_tokens = min(max_tokens, base.max_position_embeddings - padding - 1)
    if getattr(backbone, "pooler", None) is not None:
        backbone.pooler = None  # Never read, and random where the base was saved without it.
    if backbone.supports_gradient_checkpointing:
        backbone.activation_checkpointing_enable()
        backbone.disable_input_require_grads()
    if config.lora_rank:
        adapter = LoraConfig(
            r=config.lora_rank,
            lora_alpha=2 * config.lora_rank,
            target_modules="all-linear",
            fan_in_fan_out=base.model_type == "gpt2",
        )
        backbone = get_peft_model(backbone, adapter)
    network = RewardNetwork(backbone, len(config.attributes), precision)
    return Encoder(tokenizer, max_tokens), network.eval()


def load_weights(network: RewardNetwork, folder: Path) -> None:
    for name, part in _parts(network).items():
        weights = read_weights(folder / name, like=_weights_of(name, part))
        if name == ADAPTER_FILE:
            set_peft_model_state_dict(part, weights)
        else:
            part.load_state_dict(weights)


def save(network: RewardNetwork, config: ModelConfig, folder: Path) -> None:
    """The config goes last, since it is what makes the folder a model."""
    for name, part in _parts(network).items():
        write_weights(folder / name, _weights_of(name, part))
    write_stored(config, folder / CONFIG_FILE)


def _parts(network: RewardNetwork) -> dict[str, Any]:
    has_adapter = hasattr(network.backbone, "peft_config")
    parts = {
        "head.safetensors": network.head,
        "attributes.safetensors": network.raters,
        ADAPTER_FILE if has_adapter else "backbone.safetensors": network.backbone,
    }
    return {name: part for name, part in parts.items() if part is not None}


def _weights_of(name: str, part: Any) -> dict[str, torch.Tensor]:
    if name == ADAPTER_FILE:
        # Left to decide about embeddings, peft would ask the hub.
        return dict(get_peft_model_state_dict(part, save_embedding_layers=False))
    return dict(part.state_dict())
