"""How many rebuilt apps pass, in all and on each of the five points."""

from collections.abc import Sequence

from pydantic import BaseModel

from backbench.app_check.verdict import POINTS
from backbench.track_figures.outcomes import Outcome, rate
from reward_model.intervals import Estimate


class RebuildFigures(BaseModel):
    trials: int
    # On all five points.
    passed: Estimate | None
    points: dict[str, Estimate | None]


def rebuild_figures(trials: Sequence[Outcome]) -> RebuildFigures | None:
    if not trials:
        return None
    return RebuildFigures(
        trials=len(trials),
        passed=rate((each.trial.scenario, all(each.points.values())) for each in trials),
        points={
            name: rate((each.trial.scenario, each.points[name]) for each in trials)
            for name in POINTS
        },
    )
