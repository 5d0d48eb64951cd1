"""Agents that replay a script: the reference, doing nothing, and recorded candidates."""

from collections.abc import Sequence

from backbench.scenario import Recording
from recovery.actions import Action, Finish, Move
from recovery.episode import Episode
from recovery.incident import Incident
from recovery.plans import Candidates, Plan

DO_NOTHING = (Finish(outcome="not_recovered"),)


class ScriptedAgent:
    def __init__(self, script: Sequence[Action]) -> None:
        self._script = script

    def look(self, episode: Episode) -> Move | None:
        return None

    def act(self, episode: Episode) -> Move:
        return self._script[len(episode.execution)]


class RecordedAgent:
    """Both agent and generator: it offers its recorded plans and replays the one chosen."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    def look(self, episode: Episode) -> Move | None:
        return next(iter(self._recording.look_around[len(episode.steps) :]), None)

    def generate(self, incident: Incident, count: int) -> Candidates:
        plans = [Plan(text=candidate.text) for candidate in self._recording.candidates[:count]]
        return Candidates(
            source=f"recorded ({self._recording.written_by}-written)",
            wanted=count,
            plans=plans,
            shortfall=f"only {len(plans)} are recorded" if len(plans) < count else None,
        )

    def act(self, episode: Episode) -> Move:
        chosen = next(
            candidate
            for candidate in self._recording.candidates
            if episode.plan is None or candidate.text == episode.plan.text
        )
        return chosen.script[len(episode.execution)]
