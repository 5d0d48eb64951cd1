"""How the report writes figures, names and text that others wrote."""

import json
from dataclasses import dataclass
from typing import Literal

from backbench.stored.settings import RunSettings
from backbench.stored.summary import Pick
from recovery.base_action import BaseAction
from reward_model.intervals import Estimate
from reward_model.support.text import printable

NOTHING = "–"
_MINUS = "\N{MINUS SIGN}"

PICKS: dict[Pick, str] = {
    "base": "acts with no plan, or on recordings takes the first candidate",
    "random": "follows one plan, drawn at random",
    "rubric": "follows the plan that a language model ranks first, given the rubric",
    "reward": "follows the plan that the reward model ranks first",
    "random pick": "is the mean of a trial of every candidate: what chance gives on average",
    "best pick": "is the best of those trials: on recordings, the most that ranking can reach",
}


@dataclass(frozen=True)
class Unit:
    decimals: int
    factor: int = 1
    prefix: str = ""
    suffix: str = ""
    sign: Literal["+", "-"] = "-"

    def bare(self, value: float) -> str:
        digits = f"{value * self.factor:{self.sign}z,.{self.decimals}f}".replace("-", _MINUS)
        return digits if digits.strip("+0.") else digits.lstrip("+")

    def __call__(self, value: float | None) -> str:
        return NOTHING if value is None else f"{self.prefix}{self.bare(value)}{self.suffix}"

    def interval(self, estimate: Estimate) -> str:
        if estimate.low is None or estimate.high is None:
            return ""
        return f"{self.bare(estimate.low)} to {self.bare(estimate.high)}"

    def in_full(self, estimate: Estimate | None) -> str:
        if estimate is None:
            return "no graded trial"
        interval = self.interval(estimate)
        return self(estimate.value) + (f" ({interval})" if interval else "")


COUNT = Unit(0)
PERCENT = Unit(1, factor=100, suffix="%")
TENTHS = Unit(1)
SHARE = Unit(2)
DOLLARS = Unit(4, prefix="$")
DOLLARS_AND_CENTS = Unit(2, prefix="$")
POINTS_GAP = Unit(1, factor=100, sign="+")
SCORE_GAP = Unit(1, sign="+")
COUNT_GAP = Unit(0, sign="+")
PLAN_SCORE = Unit(2, sign="+")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def arm_name(pick: Pick | None, settings: RunSettings) -> str:
    """A fixed script has no scaffold."""
    return pick or (settings.agent if settings.agent in ("reference", "noop") else "no scaffold")


def pair_name(scaffold: Pick, baseline: Pick) -> str:
    return f"{scaffold} {_MINUS} {baseline}"


def legible(text: str) -> str:
    """A browser drops some control characters in silence, and a CSV reader stops at others."""
    return printable(text.replace("\r\n", "\n"))


def settings_shown(settings: RunSettings) -> dict[str, str]:
    """All that are set, so that one added later shows too."""
    values = settings.model_dump(mode="json", exclude={"version", "scenarios", "moving"})
    # The page is made to be passed on, and the hash says which this was.
    if str(values["reward_model"]).startswith("/"):
        values["reward_model"] = values["reward_model"].rpartition("/")[2]
    return {
        name.replace("_", " ").replace("sha256", "SHA-256"): _in_words(value)
        for name, value in values.items()
        if value is not None and value != []
    }


def fields_shown(action: BaseAction) -> dict[str, str]:
    """Of an action of any type, those that the agent set."""
    fields = json.loads(action.as_json())
    return {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in fields.items()
        if name != "type"
    }


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(_in_words, value))
    if isinstance(value, dict):
        return ", ".join(f"{name}: {_in_words(each)}" for name, each in value.items()) or "none"
    return str(value)
