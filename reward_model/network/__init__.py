"""The network: a transformer, the mean of its states over the plan, and linear heads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from transformers.modeling_layers import GradientCheckpointingLayer

from reward_model.network import deberta, packing
from reward_model.network.encoding import Bundle, Encoded
from reward_model.settings import Precision

PLANS_PER_PASS = 8
# Attention's memory can grow with the square of a pass's length.
PLAN_TOKENS = 1024
# Past this, training works a layer's states out again instead of keeping them in memory.
KEPT_TOKENS = 1200
CPU_TOKENS = 640
GPU_TOKENS = 4096

Item = TypeVar("Item")


class RewardNetwork(nn.Module):
    def __init__(self, backbone: Any, attributes: int, precision: Precision) -> None:
        super().__init__()
        self.backbone = backbone
        self._packs = backbone.config._attn_implementation == packing.ATTENTION
        self._is_deberta = deberta.can_pack(backbone.config)
        self._precision = precision
        # Bradley–Terry sees only differences, so a bias would have nothing to learn.
        self.head = nn.Linear(backbone.config.hidden_size, 1, bias=False)
        nn.init.zeros_(self.head.weight)
        self.raters = nn.Linear(backbone.config.hidden_size, attributes) if attributes else None

    def forward(self, inputs: Sequence[Encoded]) -> tuple[Tensor, Tensor]:
        """Each plan's score, and a row with its rating on each attribute."""
        features = self.features(inputs)
        ratings = self.raters(features) if self.raters else features[:, :0]
        return self.head(features).squeeze(-1), ratings

    @property
    def tokens_per_pass(self) -> int:
        """How much of several situations to read at once. Other bases read one at a time."""
        if not self._is_deberta:
            return 0
        return GPU_TOKENS if self.head.weight.is_cuda else CPU_TOKENS

    def features(self, inputs: Sequence[Encoded]) -> Tensor:
        halved = self._precision == "bfloat16"
        self._save_memory_if_long(inputs)
        with torch.autocast(self.head.weight.device.type, torch.bfloat16, enabled=halved):
            pooled = [states.float().mean(dim=0) for states in self._read(list(_bundled(inputs)))]
        features = torch.stack(pooled)
        return nn.functional.layer_norm(features, features.shape[-1:])

    def _read(self, bundles: list[Bundle]) -> Iterator[Tensor]:
        if self._is_deberta:
            for batch in batches(bundles, len, self.tokens_per_pass):
                yield from deberta.read(self.backbone, batch)
        else:
            for bundle in bundles:
                yield from (self._read_packed if self._packs else self._read_padded)(bundle)

    def _save_memory_if_long(self, inputs: Sequence[Encoded]) -> None:
        contexts = [encoded.context for encoded in inputs]
        tokens = sum(map(len, set(contexts) if self._packs or self._is_deberta else contexts))
        tokens += sum(len(encoded.plan) for encoded in inputs)
        is_long = tokens > max(KEPT_TOKENS, self.tokens_per_pass)
        for layer in self.backbone.modules():
            if isinstance(layer, GradientCheckpointingLayer):
                # The layer alone, which is all that checkpointing looks at. Dropout stays off.
                layer.training = torch.is_grad_enabled() and is_long

    def _read_packed(self, bundle: Bundle) -> list[Tensor]:
        states = self.backbone(
            input_ids=self._tensor([bundle.tokens]),
            position_ids=self._tensor([bundle.positions]),
            lengths=bundle.lengths,
        ).last_hidden_state[0]
        return list(states.split(bundle.lengths)[1:])

    def _read_padded(self, bundle: Bundle) -> list[Tensor]:
        """Padding goes on the right, where it moves no position. Masked, its id is arbitrary."""
        context, plans = bundle.context, bundle.plans
        start, longest = len(context), max(map(len, plans))
        batch = {
            "input_ids": [[*context, *plan] + [0] * (longest - len(plan)) for plan in plans],
            "attention_mask": [
                [1] * (start + len(plan)) + [0] * (longest - len(plan)) for plan in plans
            ],
        }
        if getattr(self.backbone.config, "type_vocab_size", 0) > 1:
            batch["token_type_ids"] = [[0] * start + [1] * longest] * len(plans)
        tensors = {name: self._tensor(rows) for name, rows in batch.items()}
        states = self.backbone(**tensors).last_hidden_state
        return [row[start : start + len(plan)] for row, plan in zip(states, plans, strict=True)]

    def _tensor(self, values: Sequence[object]) -> Tensor:
        return torch.tensor(values, device=self.head.weight.device)


def _bundled(inputs: Sequence[Encoded]) -> Iterator[Bundle]:
    for context, sharing in groupby(inputs, key=lambda encoded: encoded.context):
        bundle = Bundle(context, [])
        for encoded in sharing:
            plan_tokens = len(bundle) - len(context) + len(encoded.plan)
            if bundle.plans and (len(bundle.plans) == PLANS_PER_PASS or plan_tokens > PLAN_TOKENS):
                yield bundle
                bundle = Bundle(context, [])
            bundle.plans.append(encoded.plan)
        yield bundle


def batches(items: Iterable[Item], size: Callable[[Item], int], limit: int) -> Iterator[list[Item]]:
    """Runs of items that fit the limit when padded to their longest. An item alone always fits."""
    batch: list[Item] = []
    for item in items:
        if batch and max(map(size, [*batch, item])) * (len(batch) + 1) > limit:
            yield batch
            batch = []
        batch.append(item)
    if batch:
        yield batch
