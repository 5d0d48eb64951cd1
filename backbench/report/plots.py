"""Which estimates go in which plot, and where. The template draws them, as SVG.

Positions across are percentages, so a plot takes any width and its text keeps its size.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from backbench.catalogue import CATEGORIES, Category
from backbench.report import wording
from backbench.report.wording import Unit
from backbench.stored.summary import Arm, Figures, Summary
from reward_model.intervals import Estimate
from reward_model.rubric import RUBRIC, Attribute

_ROW_PIXELS = 21
# Of an axis of differences, as shares of the largest that is possible.
_REACHES = (0.1, 0.2, 0.4, 0.6, 0.8, 1)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    unit: Unit

    @property
    def ticks(self) -> list[float]:
        return [self.low + (self.high - self.low) * quarter / 4 for quarter in range(5)]

    def label(self, tick: float) -> str:
        is_whole = round(tick * self.unit.factor, 6).is_integer()
        return replace(self.unit, decimals=0 if is_whole else 1)(tick)

    def x(self, value: float) -> str:
        return f"{100 * (value - self.low) / (self.high - self.low):.1f}%"


@dataclass(frozen=True)
class Row:
    label: str
    estimate: Estimate | None
    # Decides the colour, which only repeats what the label says.
    pick: str | None = None
    group: str = ""


@dataclass(frozen=True)
class Plot:
    title: str
    axis: Axis
    rows: Sequence[Row]

    @property
    def lines(self) -> list[tuple[int, Row | str]]:
        """The groups' headings and their rows, each with the height of its middle."""
        lines: list[Row | str] = []
        for group, rows in groupby(self.rows, lambda row: row.group):
            lines += [*filter(None, [group]), *rows]
        return [(_ROW_PIXELS * n + _ROW_PIXELS // 2, line) for n, line in enumerate(lines)]

    @property
    def bottom(self) -> int:
        return _ROW_PIXELS * len(self.lines)

    @property
    def in_words(self) -> str:
        rows = (
            f"{row.label}{row.group and f', {row.group}'}: {self.axis.unit.in_full(row.estimate)}"
            for row in self.rows
        )
        return f"{self.title}. {'; '.join(rows)}."


_MEASURES = {
    "recovered": ("Recovered", Axis(0, 1, wording.PERCENT)),
    "score": ("Score", Axis(0, 100, wording.TENTHS)),
}
_RATING = Axis(0, 1, wording.SHARE)


class Plots:
    """With one arm, a plot's rows are categories or attributes. With more, they are the arms."""

    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        self._arms = summary.arms

    def overall(self) -> list[Plot]:
        return [
            Plot(title, axis, self._arm_rows(getattr(arm, measure) for arm in self._arms))
            for measure, (title, axis) in _MEASURES.items()
        ]

    def by_category(self, measure: str) -> list[Plot]:
        def estimate(arm: Arm, category: Category) -> Estimate | None:
            figures: Figures | None = arm.categories.get(category)
            return getattr(figures, measure) if figures else None

        estimates = {name: [estimate(arm, name) for arm in self._arms] for name in CATEGORIES}
        return self._breakdown(*_MEASURES[measure], estimates.items())

    def by_attribute(self) -> list[Plot]:
        estimates: dict[Attribute, list[Estimate | None]] = {
            name: [arm.attributes.get(name) for arm in self._arms] for name in RUBRIC
        }
        return self._breakdown("Mean rating", _RATING, estimates.items())

    def differences(self) -> list[Plot]:
        # The method comes first. That the best pick leads the rest says nothing.
        gaps = [gap for gap in reversed(self._summary.differences) if gap.scaffold != "best pick"]
        scaffolds = [arm.scaffold for arm in self._arms]
        limits = self._summary.settings.steps
        gaps.sort(key=lambda gap: (limits.index(gap.step_limit), -scaffolds.index(gap.scaffold)))

        def plot(title: str, measure: str, unit: Unit, largest: float) -> Plot:
            rows = [
                Row(
                    wording.pair_name(gap.scaffold, gap.baseline),
                    getattr(gap, measure),
                    gap.scaffold,
                    self._group(gap.step_limit),
                )
                for gap in gaps
            ]
            return Plot(title, _around_zero(rows, unit, largest), rows)

        plots = [
            plot("Recovered, in percentage points", "recovered", wording.POINTS_GAP, 1),
            plot("Score", "score", wording.SCORE_GAP, 100),
        ]
        return plots if gaps else []

    def _breakdown(
        self, title: str, axis: Axis, parts: Iterable[tuple[str, list[Estimate | None]]]
    ) -> list[Plot]:
        measured = {name.replace("_", " "): each for name, each in parts if any(each)}
        if len(self._arms) > 1:
            return [Plot(name, axis, self._arm_rows(each)) for name, each in measured.items()]
        rows = [Row(name, each[0], self._arms[0].scaffold) for name, each in measured.items()]
        return [Plot(title, axis, rows)] if rows else []

    def _arm_rows(self, estimates: Iterable[Estimate | None]) -> list[Row]:
        return [
            Row(
                wording.arm_name(arm.scaffold, self._summary.settings),
                estimate,
                arm.scaffold,
                self._group(arm.step_limit),
            )
            for arm, estimate in zip(self._arms, estimates, strict=True)
        ]

    def _group(self, step_limit: int) -> str:
        return wording.counted(step_limit, "step") if len(self._summary.settings.steps) > 1 else ""


def _around_zero(rows: Sequence[Row], unit: Unit, largest: float) -> Axis:
    estimates = [row.estimate for row in rows if row.estimate]
    ends = [abs(end or 0) for each in estimates for end in (each.low, each.value, each.high)]
    furthest = max(ends, default=0)
    reach = next((share for share in _REACHES if share * largest >= furthest), 1) * largest
    return Axis(-reach, reach, unit)
