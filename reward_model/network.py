"""The network: a transformer, the mean of its states over the plan, and a linear head."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn

from reward_model.encoding import Encoded

# Decoders that take an arbitrary attention mask and have no sliding window by default.
_PACKABLE = {"llama", "qwen2", "qwen3"}
PLANS_PER_PASS = 8


class RewardNetwork(nn.Module):
    def __init__(self, backbone: Any) -> None:
        super().__init__()
        self.backbone = backbone
        self.packs = backbone.config.model_type in _PACKABLE
        # Bradley–Terry sees only differences, so a bias would have nothing to learn.
        self.head = nn.Linear(backbone.config.hidden_size, 1, bias=False)
        nn.init.zeros_(self.head.weight)

    def forward(self, inputs: Sequence[Encoded]) -> Tensor:
        scores: Tensor = self.head(self.features(inputs)).squeeze(-1)
        return scores

    def features(self, inputs: Sequence[Encoded]) -> Tensor:
        pooled = []
        for context, sharing in groupby(inputs, key=lambda encoded: encoded.context):
            plans = [encoded.plan for encoded in sharing]
            for start in range(0, len(plans), PLANS_PER_PASS):
                read = self._read_packed if self.packs else self._read_padded
                states = read(context, plans[start : start + PLANS_PER_PASS])
                pooled += [plan_states.mean(dim=0) for plan_states in states]
        features = torch.stack(pooled)
        return nn.functional.layer_norm(features, features.shape[-1:])

    def _read_packed(self, context: Sequence[int], plans: Sequence[Sequence[int]]) -> list[Tensor]:
        """Read the context once: each plan sees it and itself, and no other plan."""
        tokens, positions, owners = list(context), list(range(len(context))), [0] * len(context)
        for number, plan in enumerate(plans, 1):
            tokens += plan
            positions += range(len(context), len(context) + len(plan))
            owners += [number] * len(plan)
        owner = self._tensor(owners)
        visible = ((owner[None, :] == 0) | (owner[None, :] == owner[:, None])).tril()
        mask = torch.where(visible, 0.0, torch.finfo(torch.float32).min)
        states = self.backbone(
            input_ids=self._tensor([tokens]),
            position_ids=self._tensor([positions]),
            attention_mask=mask[None, None],
        ).last_hidden_state[0]
        return list(states[len(context) :].split([len(plan) for plan in plans]))

    def _read_padded(self, context: Sequence[int], plans: Sequence[Sequence[int]]) -> list[Tensor]:
        """Padding goes on the right, where it moves no position. Masked, its id is arbitrary."""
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
