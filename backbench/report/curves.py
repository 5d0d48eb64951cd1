"""Success within k steps of an interruption, as the points of two stepped lines."""

from collections.abc import Sequence
from dataclasses import dataclass

from backbench.report.wording import PERCENT
from backbench.track_figures.interrupt import Within

_WIDTH, _HEIGHT = 300, 140
_MOST_TICKS = 8


@dataclass(frozen=True)
class Curve:
    points: Sequence[Within]
    # The points of the longest curve beside it, so that all share an axis.
    span: int
    width = _WIDTH
    height = _HEIGHT

    def x(self, steps: int) -> float:
        return round(_WIDTH * steps / self.span, 1)

    def y(self, share: float) -> float:
        return round(_HEIGHT * (1 - share), 1)

    @property
    def ticks(self) -> range:
        return range(0, self.span + 1, self.span // _MOST_TICKS + 1)

    def line(self, side: str) -> str:
        shares = [getattr(point, side) for point in self.points]
        shares += shares[-1:] * (self.span - len(shares))
        corners = (
            f"{self.x(steps + along)},{self.y(share)}"
            for steps, share in enumerate(shares)
            for along in (0, 1)
        )
        return " ".join(corners)

    @property
    def in_words(self) -> str:
        return "; ".join(
            f"within {point.steps}: {PERCENT(point.interrupted)} interrupted, "
            f"{PERCENT(point.never_told)} never told"
            for point in self.points
        )
