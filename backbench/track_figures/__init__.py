"""The figures that only the `interrupt`, `events` and `rebuild` tracks have."""

from collections import defaultdict
from collections.abc import Sequence

from pydantic import BaseModel

from backbench.stored.settings import Scaffold
from backbench.track_figures.events import EventFigures, event_figures
from backbench.track_figures.interrupt import InterruptFigures, interrupt_figures
from backbench.track_figures.outcomes import Outcome, paired
from backbench.track_figures.rebuild import RebuildFigures, rebuild_figures

__all__ = ["Outcome", "TrackFigures", "track_figures"]


class TrackFigures(BaseModel):
    """Of one scaffold at one step limit. A track that it did not run is None."""

    scaffold: Scaffold | None
    step_limit: int
    interrupt: InterruptFigures | None
    events: EventFigures | None
    rebuild: RebuildFigures | None


def track_figures(outcomes: Sequence[Outcome]) -> list[TrackFigures]:
    arms = defaultdict(list)
    for outcome in outcomes:
        if outcome.trial.plan is None and (outcome.timeline or outcome.points):
            arms[outcome.trial.scaffold, outcome.trial.step_limit].append(outcome)
    return [
        TrackFigures(
            scaffold=scaffold,
            step_limit=steps,
            interrupt=interrupt_figures(paired(arm, "interrupt")),
            events=event_figures(paired(arm, "events")),
            rebuild=rebuild_figures([each for each in arm if each.points]),
        )
        for (scaffold, steps), arm in arms.items()
    ]
