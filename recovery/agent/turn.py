"""One reply of the model, and how much of it has been carried out."""

from dataclasses import dataclass

from recovery.actions import Ask, Move, Step, Unreadable
from recovery.agent.reading import Reading
from recovery.episode import Episode
from recovery.models.protocol import Call


def has_failed(step: Step) -> bool:
    return isinstance(step.action, Unreadable) or bool(step.observation.exit_code)


@dataclass
class Turn:
    reading: Reading
    # How many steps came before it.
    start: int
    looking: bool
    taken: int = 0

    @property
    def moves(self) -> list[Move]:
        """Those that were handed to the loop."""
        return [wish.move for wish in self.reading.wishes[: self.taken] if wish.move]

    @property
    def calls(self) -> list[Call]:
        return self.reading.with_calls.calls if self.reading.with_calls else []

    def steps_of(self, call: Call) -> list[int]:
        taken = enumerate(self.reading.wishes[: self.taken], self.start)
        return [at for at, wish in taken if wish.call is call and wish.move]

    def take(self) -> Move | None:
        self.taken += 1
        return self.reading.wishes[self.taken - 1].move

    def happened_in(self, episode: Episode) -> bool:
        steps = episode.steps[self.start : self.start + len(self.moves)]
        return self.start <= len(episode.steps) and [step.action for step in steps] == self.moves

    def goes_on(self, episode: Episode, *, looking: bool) -> bool:
        """Later moves were written before a failure, an answer, news or the plan was known."""
        is_latest = len(episode.steps) == self.start + self.taken
        if not is_latest or looking != self.looking or self.taken == len(self.reading.wishes):
            return False
        last = episode.steps[-1]
        is_replanned = any(replan.after == len(episode.steps) for replan in episode.replans)
        has_heard = isinstance(last.action, Ask) or last.observation.news
        return not (has_failed(last) or has_heard or is_replanned)
