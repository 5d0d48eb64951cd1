"""Agents that replay a script: the reference, doing nothing, and recorded candidates."""

from collections.abc import Sequence

from backbench.moving.records import was_lost
from backbench.scenario import Recording
from recovery.actions import Action, Finish, Move
from recovery.episode import Episode
from recovery.incident import Incident
from recovery.plans import Candidates, Plan

DO_NOTHING = (Finish(outcome="not_recovered"),)


class ScriptedAgent:
    """It tries a lost action again, and if it is called back at the end it finishes again."""

    def __init__(self, script: Sequence[Action]) -> None:
        self._script = script
        self._at = 0

    def look(self, episode: Episode) -> Move | None:
        return None

    def act(self, episode: Episode) -> Move:
        if lost := _lost_action(episode):
            return lost
        while self._waits_in_vain(len(episode.messages)):
            self._at += 1
        self._at += 1
        return self._script[min(self._at, len(self._script)) - 1]

    def _waits_in_vain(self, messages_heard: int) -> bool:
        """The nth finish waits for the nth message, which may have come already."""
        finishes = [at for at, action in enumerate(self._script[:-1]) if isinstance(action, Finish)]
        return self._at in finishes[:messages_heard]


class RecordedAgent:
    """Both agent and generator: it offers its recorded plans and replays the one chosen."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._player: ScriptedAgent | None = None

    def look(self, episode: Episode) -> Move | None:
        taken = sum(not was_lost(step) for step in episode.steps)
        return next(iter(self._recording.look_around[taken:]), None)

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
        self._player = self._player or ScriptedAgent(chosen.script)
        return self._player.act(episode)


def _lost_action(episode: Episode) -> Move | None:
    last = episode.steps[-1] if episode.steps else None
    return last.action if last and was_lost(last) else None
