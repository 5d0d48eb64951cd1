"""What events cost, and what the agent and the controller made of them and of noise."""

from collections.abc import Iterable, Sequence

from pydantic import BaseModel

from backbench.track_figures.outcomes import Pair, rate
from reward_model.intervals import Estimate


class Tally(BaseModel):
    count: int
    out_of: int


class EventFigures(BaseModel):
    pairs: int
    recovered: Estimate | None
    recovered_without_events: Estimate | None
    # The first less the second.
    difference: Estimate | None
    events_noticed: Tally
    recovered_after_replanning: Tally
    noise_acted_on: Tally
    # Of the notifications that the controller weighed, those that it took to matter.
    events_flagged: Tally
    noise_flagged: Tally
    tool_failures: int


def event_figures(pairs: Sequence[Pair]) -> EventFigures | None:
    if not pairs:
        return None
    trials = [pair.disturbed for pair in pairs]

    def taken_up(kind: str) -> Tally:
        found = (each for trial in trials for each in trial.occurrences if each.kind == kind)
        return _tally(each.taken_up_at is not None for each in found)

    def flagged(kind: str) -> Tally:
        return _tally(
            trial.verdicts[each.step, each.text]
            for trial in trials
            for each in trial.occurrences
            if each.kind == kind and each.text and (each.step, each.text) in trial.verdicts
        )

    gaps = [(p.task, p.disturbed.recovered - p.undisturbed.recovered) for p in pairs]
    return EventFigures(
        pairs=len(pairs),
        recovered=rate((pair.task, pair.disturbed.recovered) for pair in pairs),
        recovered_without_events=rate((pair.task, pair.undisturbed.recovered) for pair in pairs),
        difference=rate(gaps, lowest=-1),
        events_noticed=taken_up("event"),
        recovered_after_replanning=_tally(trial.recovered for trial in trials if trial.replans),
        noise_acted_on=taken_up("noise"),
        events_flagged=flagged("event"),
        noise_flagged=flagged("noise"),
        tool_failures=taken_up("failure").out_of,
    )


def _tally(answers: Iterable[bool]) -> Tally:
    given = list(answers)
    return Tally(count=sum(given), out_of=len(given))
