"""The scenario-by-scaffold grid, with the little that it needs of each trial."""

from collections import defaultdict
from dataclasses import dataclass

from backbench.catalogue import CATEGORIES, Category
from backbench.report.wording import TENTHS, arm_name
from backbench.stored.results import TrialResult
from backbench.stored.settings import Assignment, RunSettings

# By a style's name: the sign, and what it means.
SIGNS = {
    "good": ("✓", "recovered"),
    "bad": ("✗", "not recovered"),
    "worse": ("▼", "made worse"),
    "warn": ("!", "error"),
}


@dataclass(frozen=True)
class Mark:
    name: str
    style: str
    score: float | None

    @classmethod
    def of(cls, result: TrialResult, settings: RunSettings) -> "Mark":
        style = "worse" if result.made_worse else "good" if result.recovered else "bad"
        name = settings.name_of(result.assignment)
        return cls(name, "warn" if result.status == "error" else style, result.score)

    @property
    def sign(self) -> str:
        return SIGNS[self.style][0]

    @property
    def description(self) -> str:
        score = "" if self.score is None else f", score {TENTHS(self.score)}"
        return f"{self.name}: {SIGNS[self.style][1]}{score}"


class Grid:
    def __init__(self, settings: RunSettings) -> None:
        self._settings = settings
        self.marks: dict[Assignment, Mark] = {}
        self.titles: dict[str, str] = {}
        self._categories: dict[str, Category] = {}
        self._cells: dict[tuple[str, int, str], list[Assignment]] = defaultdict(list)
        for trial in settings.all_trials():
            column = "each candidate" if trial.plan else arm_name(trial.scaffold, settings)
            column += ", undisturbed" * trial.undisturbed
            self._cells[trial.scenario, trial.step_limit, column].append(trial)
        # Each step limit has these.
        self.columns = list(dict.fromkeys(column for *_, column in self._cells))

    def add(self, result: TrialResult) -> None:
        self.marks[result.assignment] = Mark.of(result, self._settings)
        self.titles[result.scenario] = result.title
        self._categories[result.scenario] = result.category

    def sections(self) -> dict[str, list[str]]:
        """The scenarios by category, which only a result tells."""
        sections: dict[str, list[str]] = {name: [] for name in (*CATEGORIES, "not run yet")}
        for scenario in self._settings.scenarios:
            sections[self._categories.get(scenario, "not run yet")].append(scenario)
        return {name: scenarios for name, scenarios in sections.items() if scenarios}

    def cell(self, scenario: str, step_limit: int, column: str) -> list[list[Mark | None]]:
        """In lines: one of repeats, or one of candidates for each repeat."""
        lines = defaultdict(list)
        for trial in self._cells[scenario, step_limit, column]:
            lines[trial.repeat if trial.plan else 0].append(self.marks.get(trial))
        return list(lines.values())

    def candidate(self, result: TrialResult, plan: int | None) -> Mark | None:
        """How that candidate of the result's round did when it was carried out."""
        repeat = 1 if self._settings.agent == "recorded" else result.repeat
        trial = Assignment(result.scenario, None, result.step_limit, repeat, plan)
        return self.marks.get(trial) if plan else None
