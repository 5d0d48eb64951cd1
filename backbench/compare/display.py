"""Ratings in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Column, Table

from backbench.compare.ratings import Difference, Ratings, Standing
from reward_model.intervals import Estimate
from reward_model.support.text import printable


def show_ratings(ratings: Ratings) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    judge = ratings.judged_by
    raters = ", ".join(f"{name} ({count})" for name, count in judge.raters.items()) or "nobody yet"
    heading = f"Judged by {judge}" + ("" if judge.model else f": {raters}")
    console.print(printable(heading), style="bold", soft_wrap=True)

    grouped = len({each.group for each in ratings.contestants}) > 1
    standings = _table("Contestant", "Rating", *["Group"] * grouped)
    for each in ratings.contestants:
        cells = [*_figures(each.rating, ".0f"), _record(each), *[str(each.group)] * grouped]
        standings.add_row(printable(each.name), *cells)
    console.print(standings)
    if ratings.differences:
        differences = _table("Difference", "Points")
        for gap in ratings.differences:
            names = printable(f"{gap.contestant} less {gap.baseline}")
            differences.add_row(names, *_figures(gap.rating, "+z.0f"), _record(gap))
        console.print(differences)
    for line in _notes(ratings):
        console.print(printable(line), soft_wrap=True)


def _table(subject: str, figure: str, *more: str) -> Table:
    headers = (figure, "95% interval", "Won-tied-lost", *more)
    figures = [Column(header, justify="right", no_wrap=True) for header in headers]
    return Table(Column(subject, overflow="fold"), *figures, box=box.SIMPLE_HEAD)


def _figures(estimate: Estimate | None, form: str) -> tuple[str, str]:
    if estimate is None:
        return "none", ""
    low, high = (
        "open" if end is None else format(end, form) for end in (estimate.low, estimate.high)
    )
    return format(estimate.value, form), "open" if low == high == "open" else f"{low} to {high}"


def _record(row: Standing | Difference) -> str:
    return f"{row.wins}-{row.ties}-{row.losses}"


def _notes(ratings: Ratings) -> list[str]:
    notes = [
        f"Pairs: {ratings.judged} judged, {ratings.identical} tied unasked as identical, "
        f"{ratings.waiting} waiting."
    ]
    if conduct := ratings.rubric_judge:
        if conduct.disagreement_rate is not None:
            notes.append(
                f"The two orders disagreed on {conduct.disagreements} of {conduct.answered} "
                f"questions ({conduct.disagreement_rate:.0%}), which are ties."
            )
        notes.append(
            f"Not counted as judgments: {conduct.unusable_replies} unusable replies, "
            f"{conduct.server_errors} server errors."
        )
    left_out = {
        "trials with errors": ratings.left_out.errors,
        "trials with no counterpart": ratings.left_out.unpaired,
        "pairs whose scenario differs between the runs": ratings.left_out.unlike,
    }
    notes += [f"Left out, {kind}: {count}." for kind, count in left_out.items() if count]
    return notes + list(dict.fromkeys(each.provenance for each in ratings.contestants))
