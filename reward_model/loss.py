"""The Bradley–Terry loss."""

from collections.abc import Sequence

import torch
from torch import Tensor


def bradley_terry(scores: Tensor, pairs: Sequence[tuple[int, int, float]]) -> Tensor:
    """Summed negative log-likelihood, where P(first wins) = sigmoid(first - second).

    A tie has the target 0.5, which pulls the two scores together.
    """
    first, second, targets = (list(column) for column in zip(*pairs, strict=True))
    return torch.nn.functional.binary_cross_entropy_with_logits(
        scores[first] - scores[second], scores.new_tensor(targets), reduction="sum"
    )
