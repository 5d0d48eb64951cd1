"""The Bradley–Terry model, by maximum likelihood and with no prior.

`points[i, j]` is what contestant i took from j: 1 for a win and a half for a tie.
"""

import math

import numpy as np
from scipy.special import expit

from reward_model.intervals import Array

# A lead of 400 is odds of ten to one.
ELO_SCALE = 400 / math.log(10)
_TOLERANCE = 1e-9
_MAX_ROUNDS = 500


def groups_of(points: Array) -> list[list[int]]:
    """Those whose gaps are finite, since each took points from each, if only through others.

    A group comes before any that it beat.
    """
    above = _reach(points)
    groups = {tuple(np.flatnonzero(row).tolist()) for row in above & above.T}
    return sorted(map(list, groups), key=lambda group: (-above[group[0]].sum(), group))


def gaps_of(points: Array) -> Array:
    """Each rating less each other: infinite after a clean sweep, and NaN where nothing tells."""
    above = _reach(points)
    gaps = np.where(above, np.inf, np.where(above.T, -np.inf, np.nan))
    for group in groups_of(points):
        among = np.ix_(group, group)
        strengths = _strengths(points[among])
        gaps[among] = ELO_SCALE * (strengths[:, None] - strengths)
    return gaps


def _reach(points: Array) -> Array:
    reach: Array = (points > 0) | np.eye(len(points), dtype=bool)
    for _ in range(len(points).bit_length()):
        reach = reach @ reach
    return reach


def _strengths(points: Array) -> Array:
    """Newton's method, for one group."""
    games, strengths = points + points.T, np.zeros(len(points))
    for _ in range(_MAX_ROUNDS):
        chances = expit(strengths[:, None] - strengths)
        slope = (points - games * chances).sum(axis=1)
        spread = games * chances * chances.T
        # Only gaps are determined. Adding 1 throughout holds the mean at 0.
        step = np.linalg.solve(np.diag(spread.sum(axis=1)) - spread + 1, slope)
        if (size := np.ptp(step)) < _TOLERANCE:
            return strengths
        # Damped by this much, a step on the logistic loss cannot overshoot.
        strengths += step * math.log1p(size) / size
    raise ArithmeticError("the ratings did not converge")
