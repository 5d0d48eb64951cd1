"""The Bradley–Terry loss."""

from collections.abc import Sequence

import torch
from torch import Tensor

from reward_model.groups import Contest


class Contests:
    """Contests as tensors, for a loss that is worked out many times."""

    def __init__(self, contests: Sequence[Contest], device: torch.device | None = None) -> None:
        self._first, self._second, targets, margins, self._weights = (
            torch.tensor(column, device=device) for column in zip(*contests, strict=True)
        )
        self._targets = targets.float()
        self._handicaps = (2 * self._targets - 1) * margins

    def loss(self, scores: Tensor) -> Tensor:
        """Summed negative log-likelihood, with P(win) = sigmoid(winner - loser - margin).

        A tie has the target 0.5 and no margin, which pulls the two scores together.
        """
        gaps = scores[self._first] - scores[self._second] - self._handicaps
        return torch.nn.functional.binary_cross_entropy_with_logits(
            gaps, self._targets, self._weights.float(), reduction="sum"
        )
