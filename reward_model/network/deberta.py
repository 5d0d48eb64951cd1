"""Reading a situation once with DeBERTa v3.

The situation attends to itself, and each plan to the situation and itself. The base was trained
with attention both ways, which would cost one reading of the situation for every plan.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

from reward_model.network.encoding import Bundle

_PADDING = -1


def can_pack(config: Any) -> bool:
    """Version 3 shares its model type with version 2, which mixes tokens in other ways too."""
    return bool(
        config.model_type == "deberta-v2"
        and config.relative_attention
        and not config.position_biased_input
        and set(config.pos_att_type or ()) == {"c2p", "p2c"}
        and getattr(config, "share_att_key", False)
        and getattr(config, "position_buckets", 0) > 0
        and not getattr(config, "conv_kernel_size", 0)
    )


def prepare(backbone: Any) -> None:
    for layer in backbone.encoder.layer:
        layer.attention.self = _Attention(layer.attention.self)


def read(backbone: Any, bundles: Sequence[Bundle]) -> list[Tensor]:
    """Each plan's states. The bundles are the rows of one batch."""

    def padded(rows: Sequence[Sequence[int]], padding: int) -> Tensor:
        tensors = [torch.tensor(row) for row in rows]
        return pad_sequence(tensors, batch_first=True, padding_value=padding).to(backbone.device)

    tokens = padded([bundle.tokens for bundle in bundles], 0)
    positions = padded([bundle.positions for bundle in bundles], 0)
    parts = padded(
        [[part for part, n in enumerate(b.lengths) for _ in range(n)] for b in bundles], _PADDING
    )
    visible = (parts[:, None, :] == parts[:, :, None]) | (parts[:, None, :] == 0)
    states = backbone.encoder(
        backbone.embeddings(input_ids=tokens, position_ids=torch.zeros_like(tokens)),
        visible,
        relative_pos=_distance_rows(backbone.encoder, positions),
        output_hidden_states=False,
    ).last_hidden_state
    return [
        plan
        for row, bundle in zip(states, bundles, strict=True)
        for plan in row[: len(bundle)].split(bundle.lengths)[1:]
    ]


def _distance_rows(encoder: Any, positions: Tensor) -> Tensor:
    """For each query and key, the row of the table of distances."""
    length, buckets = positions.shape[1], encoder.position_buckets
    distances = torch.arange(-length, length, device=positions.device)
    rows = make_log_bucket_position(distances, buckets, encoder.max_relative_positions).long()
    table: Tensor = (rows + buckets).clamp(0, 2 * buckets - 1)
    return table[positions[:, None, :, None] - positions[:, None, None, :] + length]


class _Attention(nn.Module):
    """DeBERTa's attention, on its own weights, with distances that may differ from row to row."""

    def __init__(self, original: Any) -> None:
        super().__init__()
        self._heads = original.num_attention_heads
        self.query_proj = original.query_proj
        self.key_proj = original.key_proj
        self.value_proj = original.value_proj

    def forward(
        self,
        states: Tensor,
        visible: Tensor,
        *_: object,
        relative_pos: Tensor,
        rel_embeddings: Tensor,
        **__: object,
    ) -> tuple[Tensor, None]:
        def by_head(projection: nn.Module, inputs: Tensor) -> Tensor:
            split: Tensor = projection(inputs).unflatten(-1, (self._heads, -1))
            return split.transpose(-2, -3)

        query, key = by_head(self.query_proj, states), by_head(self.key_proj, states)
        # Three terms add up: content with content, content with distance, distance with content.
        scale = (3 * query.shape[-1]) ** -0.5
        length, middle = states.shape[1], len(rel_embeddings) // 2
        reach = min(length, middle)  # A short text needs only the middle of the table.
        table = rel_embeddings[middle - reach : middle + reach]
        rows = relative_pos - (middle - reach)
        by_query = query @ (by_head(self.key_proj, table) * scale).mT
        by_key = (by_head(self.query_proj, table) * scale) @ key.mT
        bias = by_query.gather(-1, rows.expand(-1, self._heads, -1, -1))
        # Twice as fast as gathering down the columns.
        cells = (rows * length + torch.arange(length, device=rows.device)).flatten(2)
        bias += by_key.flatten(2).gather(-1, cells.expand(-1, self._heads, -1)).view_as(bias)
        mixed = nn.functional.scaled_dot_product_attention(
            query,
            key,
            by_head(self.value_proj, states),
            attn_mask=bias.masked_fill_(~visible, -torch.inf),
            scale=scale,
        )
        return mixed.transpose(1, 2).flatten(2), None
