"""A run in the terminal: a progress bar and a table, or for the demo each step as it happens."""

from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.progress import TaskID
from rich.table import Table
from rich.text import Text

from backbench.running.runner import Observer
from backbench.scenario import Scenario
from backbench.stored.results import TrialResult
from backbench.stored.summary import Counts, Summary
from backbench.track_figures import TrackFigures
from recovery.actions import Ask, Finish, Shell, Step
from recovery.episode import Episode
from recovery.plans import Candidates
from reward_model.support.errors import one_line
from reward_model.support.terminal import progress_bar
from reward_model.support.text import printable

_COLOURS = {"recovered": "green", "not recovered": "red", "error": "yellow"}
_OUTPUT_LINES = 4


def _plain(text: str, style: str = "") -> Text:
    """Agents' and models' text, which must be neither markup nor escape sequences."""
    return Text(printable(text), style=style)


class ProgressBar(Observer):
    def __init__(self) -> None:
        self._progress = progress_bar()
        self._task: TaskID | None = None

    def run_started(self, total: int, already_done: int) -> None:
        if already_done:
            self._progress.console.print(f"Keeping {already_done} of {total} trials from before.")
        self._progress.disable = not self._progress.console.is_terminal
        self._task = self._progress.add_task("Trials", total=total, completed=already_done)
        self._progress.start()

    def trial_ended(self, name: str, result: TrialResult | None) -> None:
        if self._task is not None:
            self._progress.advance(self._task)
        if result and not result.error:
            line = f"{name}: {result.verdict}, score {result.score}"
            self._progress.console.print(_plain(line, _COLOURS[result.verdict]))

    def close(self) -> None:
        if self._task is not None and not self._progress.disable:
            self._progress.stop()


class Narrator(Observer):
    def __init__(self, console: Console) -> None:
        self._console = console
        self._steps_shown = 0

    def _show_start(self, scenario: Scenario) -> None:
        self._steps_shown = 0
        self._console.print()
        self._console.rule(_plain(f"{scenario.category}: {scenario.id}", "bold"))
        self._heading("What went wrong")
        self._indented(_plain(f"{scenario.task} {scenario.happened}"))
        self._heading("Looking around (recorded commands, live output)")

    def trial_progressed(self, scenario: Scenario, episode: Episode) -> None:
        if not episode.steps and not episode.candidates:
            self._show_start(scenario)
        elif len(episode.steps) > self._steps_shown:
            self._steps_shown += 1
            self._show_step(episode.steps[-1])
        elif episode.candidates:
            self._show_candidates(episode.candidates)

    def trial_ended(self, name: str, result: TrialResult | None) -> None:
        if result is None:
            return
        self._heading("Rubric result")
        table = Table.grid(padding=(0, 2))
        for attribute, rating in result.attributes.items():
            table.add_row(attribute, f"{rating.value:.2f}", _plain(rating.reason, "dim"))
        self._indented(table)
        detail = result.error or f"score {result.score}"
        self._indented(_plain(f"{result.verdict}: {detail}", f"bold {_COLOURS[result.verdict]}"))

    def _show_candidates(self, candidates: Candidates) -> None:
        self._heading("The recorded candidates, scored live by the reward model")
        table = Table.grid(padding=(0, 2))
        for number, plan in enumerate(candidates.plans):
            mark, style = ("", "dim") if number else ("chosen", "")
            table.add_row(mark, f"{plan.score:+.2f}", _plain(plan.text), style=style)
        self._indented(table)
        self._heading("The chosen plan, running in the sandbox")

    def _show_step(self, step: Step) -> None:
        action = step.action
        if isinstance(action, Shell):
            self._indented(_plain(f"$ {one_line(action.command, 240)}", "cyan"))
        elif isinstance(action, Ask):
            self._indented(_plain(f"asks the user: {action.question}", "cyan"))
        elif isinstance(action, Finish):
            self._indented(_plain(f"reports “{action.outcome}”: {action.report}", "cyan"))
        lines = step.observation.output.splitlines()
        if len(lines) > _OUTPUT_LINES + 1:
            lines[_OUTPUT_LINES:] = [f"… {len(lines) - _OUTPUT_LINES} more lines"]
        for line in lines:
            self._indented(_plain(line if isinstance(action, Ask) else one_line(line, 150), "dim"))

    def _heading(self, text: str) -> None:
        self._console.print(Text(f"\n{text}", "bold"))

    def _indented(self, content: Text | Table) -> None:
        self._console.print(Padding.indent(content, 2))


def show_summary(console: Console, summary: Summary) -> None:
    if len(summary.arms) == 1:
        console.print(_categories(summary))
    else:
        console.print(_arms(summary))
        if summary.differences:
            console.print(_differences(summary))
    for each in summary.tracks:
        arm = f"{each.scaffold or summary.settings.agent}, {each.step_limit} steps"
        for line in _track_lines(each):
            console.print(f"{arm}: {line}")
    if summary.usage.requests:
        cost = "" if summary.cost is None else f", ${summary.cost:.2f}"
        usage = summary.usage
        console.print(f"Spent: {usage.input_tokens:,} tokens in, {usage.output_tokens:,} out{cost}")
    console.print(_plain(summary.source))


def _track_lines(figures: TrackFigures) -> Iterator[str]:
    if interrupt := figures.interrupt:
        yield (
            f"recovered {interrupt.recovered} interrupted and {interrupt.recovered_uninterrupted} "
            f"uninterrupted; extra steps {interrupt.extra_steps}"
        )
    if events := figures.events:
        yield (
            f"recovered {events.recovered} with events and {events.recovered_without_events} "
            f"without; noticed {events.events_noticed.count} of {events.events_noticed.out_of}"
        )
    if rebuild := figures.rebuild:
        yield ", ".join(f"{name} {rate.value:.2f}" for name, rate in rebuild.points.items() if rate)


def _table(first: str, *figures: str) -> Table:
    table = Table(first, box=box.SIMPLE_HEAD, collapse_padding=True)
    for heading in figures:
        table.add_column(heading, justify="right")
    return table


def _categories(summary: Summary) -> Table:
    table = _table(
        "Category", "Trials", "Recovered", "Made worse", "False claims", "Errors", "Score"
    )
    rows: list[tuple[str, Counts]] = [*summary.categories.items(), ("all", summary)]
    for name, row in rows:
        counts = (row.trials, row.recovered, row.made_worse, row.false_claims, row.errors)
        score = "–" if row.score is None else f"{row.score:.1f}"
        table.add_row(name, *map(str, counts), score, style="bold" if row is summary else "")
    return table


def _arms(summary: Summary) -> Table:
    table = _table("Scaffold", "Steps", "Recovered", "Worse", "False claims", "Errors", "Score")
    for arm in summary.arms:
        table.add_row(
            arm.scaffold or "none",
            str(arm.step_limit),
            str(arm.recovered or "–"),
            *(f"{rate.value:.2f}" if rate else "–" for rate in (arm.made_worse, arm.false_claim)),
            str(arm.errors),
            f"{arm.score.value:.1f}" if arm.score else "–",
        )
    return table


def _differences(summary: Summary) -> Table:
    """Those of the last scaffold, which is the method. The report has them all."""
    table = _table("Paired difference", "Steps", "Pairs", "Recovered", "Score")
    for each in summary.differences:
        if each.scaffold == summary.settings.scaffolds[-1]:
            figures = (each.step_limit, each.pairs, each.recovered, f"{each.score.value:+.1f}")
            table.add_row(f"{each.scaffold} – {each.baseline}", *map(str, figures))
    return table
