"""Attention for one sequence that holds a situation and then several plans.

Each plan sees the situation and itself, and no other plan, so the situation is read only once. A
mask could say the same, but attention would then be worked out for all that it hides.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

ATTENTION = "shared_situation"
# Decoders that pass their arguments on to a registered attention, and mix tokens nowhere else.
_ARCHITECTURES = {"llama", "mistral", "qwen2", "qwen3", "smollm3", "olmo2", "gpt2", "gpt_neox"}


def can_pack(config: Any, max_tokens: int) -> bool:
    window = getattr(config, "sliding_window", None) or max_tokens
    return config.model_type in _ARCHITECTURES and window >= max_tokens


def _attend(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: None,
    *,
    lengths: Sequence[int],
    scaling: float | None = None,
    **_: object,
) -> tuple[Tensor, None]:
    """`lengths` are the situation's and then each plan's."""
    attend = partial(
        torch.nn.functional.scaled_dot_product_attention,
        scale=scaling,
        enable_gqa=query.shape[1] != key.shape[1],
    )
    shared, *plans = zip(*(part.split(lengths, dim=2) for part in (query, key, value)), strict=True)
    shared_query, shared_key, shared_value = shared
    outputs = [attend(shared_query, shared_key, shared_value, is_causal=True)]
    for own_query, own_key, own_value in plans:
        keys, values = torch.cat([shared_key, own_key], 2), torch.cat([shared_value, own_value], 2)
        visible = query.new_ones(own_query.shape[2], keys.shape[2], dtype=torch.bool)
        outputs.append(attend(own_query, keys, values, attn_mask=visible.tril(lengths[0])))
    return torch.cat([output.transpose(1, 2) for output in outputs], dim=1), None


AttentionInterface.register(ATTENTION, _attend)
