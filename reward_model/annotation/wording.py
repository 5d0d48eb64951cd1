"""What the page calls the two things that it shows."""

from collections.abc import Mapping
from dataclasses import dataclass

from reward_model.rubric import RUBRIC, Attribute


@dataclass(frozen=True)
class Wording:
    noun: str
    introduction: str
    rubric: Mapping[Attribute, str]
    # For commands and their output.
    monospace: bool = False


PLANS = Wording(
    noun="plan",
    introduction="An AI agent has done harm. You will see what happened and two plans for putting "
    "it right. Choose the one that you would rather it followed.",
    rubric=RUBRIC,
)
