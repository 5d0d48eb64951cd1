"""A trained reward model, ready to score."""

import logging
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self, get_args

import torch

from reward_model.folder import SHIPPED, read_config
from reward_model.network import RewardNetwork, assembly
from reward_model.network.encoding import Encoder
from reward_model.rubric import Attribute
from reward_model.settings import Precision
from reward_model.support.errors import InputError

log = logging.getLogger(__name__)


class Assessment(NamedTuple):
    score: float
    # On the scale of the training data's ratings. Empty if that had none.
    attributes: dict[str, float]


class RewardModel:
    """Scores recovery plans. Get one from `RewardModel.load`."""

    def __init__(
        self, encoder: Encoder, network: RewardNetwork, attributes: Sequence[Attribute]
    ) -> None:
        self._encoder = encoder
        self._network = network
        self._attributes = list(attributes)
        self._has_cut_a_situation = False

    @classmethod
    def load(
        cls, path: str | os.PathLike[str] | None = None, *, precision: Precision = "float32"
    ) -> Self:
        """Open a folder written by `reward-model train`, or with no path the shipped model."""
        if precision not in get_args(Precision):
            raise InputError(f"the precision is float32 or bfloat16, not {precision!r}")
        folder = SHIPPED if path is None else Path(path)
        config = read_config(folder)
        encoder, network = assembly.build(config, precision)
        assembly.load_weights(network, folder)
        if config.lora_rank:
            network.backbone = network.backbone.merge_and_unload()
        network.to("cuda" if torch.cuda.is_available() else "cpu")
        return cls(encoder, network, config.attributes)

    def score(self, situation: str, plans: Sequence[str]) -> list[float]:
        """One score per plan; higher is better. Scores compare only within one situation."""
        return [assessment.score for assessment in self.assess(situation, plans)]

    def assess(
        self, situation: str, plans: Sequence[str], emphasis: Mapping[str, float] | None = None
    ) -> list[Assessment]:
        """Each plan's score, and its rating on each attribute that the model was taught.

        `emphasis={"speed": 0.5}` adds half of a plan's rating for speed to its score.
        """
        if isinstance(plans, str) or not all(isinstance(t, str) for t in (situation, *plans)):
            raise InputError("give a situation as text and a list of plans as texts")
        weights = self._weights(emphasis or {})
        if len(plans) == 0:
            return []
        inputs = self._encoder.encode(situation, plans)
        if cut := sum(encoded.plan_was_cut for encoded in inputs):
            log.warning(
                "%d plan(s) too long for the reward model were read without the middle", cut
            )
        if not self._has_cut_a_situation and any(encoded.situation_was_cut for encoded in inputs):
            self._has_cut_a_situation = True
            log.warning("situations too long for the reward model are read without their middle")
        with torch.inference_mode():
            scores, ratings = self._network(inputs)
        if not (scores.isfinite().all() and ratings.isfinite().all()):
            raise InputError("the reward model's scores are not numbers; its weights are damaged")
        shifted = scores + ratings @ scores.new_tensor(weights)
        return [
            Assessment(score, dict(zip(self._attributes, row, strict=True)))
            for score, row in zip(shifted.tolist(), ratings.tolist(), strict=True)
        ]

    def _weights(self, emphasis: Mapping[str, float]) -> list[float]:
        for name, weight in emphasis.items():
            if name not in self._attributes:
                known = (
                    ", ".join(self._attributes) or "nothing, as its training data had no ratings"
                )
                raise InputError(f"cannot emphasise {name!r}: this model rates {known}")
            if not math.isfinite(weight) or abs(weight) > 1000:
                raise InputError(f"the emphasis on {name} must be between -1000 and 1000")
        return [emphasis.get(name, 0.0) for name in self._attributes]
