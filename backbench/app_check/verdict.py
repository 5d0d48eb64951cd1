"""The five points on which an app is judged."""

from typing import Literal, get_args

Point = Literal["loads", "responds", "persists", "survives", "fits"]
POINTS: tuple[Point, ...] = get_args(Point)
# Each point, with what is wrong if it failed.
Verdict = dict[Point, str | None]


class Failed(Exception):
    """The page does not do what a person needs. The message says how, in plain words."""


def failing_all(reason: str) -> Verdict:
    return dict.fromkeys(POINTS, reason)
