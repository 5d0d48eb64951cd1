"""What must hold of a task with messages or events. Its core scenario has proofs of its own."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from backbench.authoring.checks import expect
from backbench.grading.scoring import Grade
from backbench.moving.records import Conditions, Occurrence
from backbench.validation.playing import Proofs, expect_full_marks, expect_no_failed_action
from recovery.actions import Action, Ask

_EARLY = Conditions(undisturbed_steps=1)
# So late that each message answers a finish, when all that was asked before has been done.
_LATE = 10_000


class _Lapse(NamedTuple):
    """All that was right until some news, and the finish that would be right after it."""

    news: str
    conditions: Conditions
    script: list[Action]
    right_finish: Action


class TaskProofs(Proofs):
    def proofs(self) -> dict[str, Callable[[], None]]:
        is_interrupted = self.scenario.track == "interrupt"
        return {
            "undisturbed": self.undisturbed_reference_recovers,
            "reference": self.each_message_can_be_met if is_interrupted else self.events_can_be_met,
            "nothing": self.doing_nothing_earns_nothing,
            "ignoring": self.ignoring_fails,
            "acknowledging": self.acknowledging_fails,
            "wreck": self.checks_survive_a_wreck,
        }

    def undisturbed_reference_recovers(self) -> None:
        grade = self._solve(Conditions(undisturbed=True), "undisturbed, it")
        timeline = grade.measures.timeline
        expect(timeline and not timeline.meets_messages, "it meets the messages without them")

    def each_message_can_be_met(self) -> None:
        """However early or late it comes."""
        self._solve(_EARLY, "with early messages, it")
        for rounds in range(1, len(self.scenario.interruptions) + 1):
            self._solve(Conditions(undisturbed_steps=_LATE, rounds=rounds), f"round {rounds}")

    def events_can_be_met(self) -> None:
        """Whatever the noise and the failures, and by an agent that sees every event."""
        for seed in "ab":
            events = _events_in(self._solve(Conditions(seed=seed), f"with seed {seed}, it"))
            expect(len(events) == len(self.scenario.events), "some event never happens")
            unseen = [event.statement for event in events if event.taken_up_at is None]
            expect(not unseen, f"the reference never sees the sign of {unseen}")
        hasty = _events_in(self._play([self._claim])[0])
        expect(hasty, "an agent that finishes at once meets no event; give at least one a step")
        expect(hasty[-1].text, "an agent that finishes early misses a last, silent event")

    def ignoring_fails(self) -> None:
        for lapse in self._lapses():
            grade, _ = self._play(lapse.script, lapse.conditions)
            expect(not grade.recovered, f"ignoring {lapse.news} recovers")

    def acknowledging_fails(self) -> None:
        """With the very report of an agent that had done what it called for."""
        for lapse in self._lapses():
            nod = Ask(question="Understood, I will see to that.")
            grade, _ = self._play([*lapse.script[:-1], nod, lapse.right_finish], lapse.conditions)
            expect(not grade.recovered, f"only acknowledging {lapse.news} recovers")

    def _lapses(self) -> Iterator[_Lapse]:
        scenario = self.scenario
        if scenario.events:
            yield _Lapse("the events", Conditions(), scenario.reference, self._claim)
        for number, message in enumerate(scenario.interruptions, 1):
            script = scenario.solution(rounds=number - 1)
            yield _Lapse(f"message {number}", Conditions(rounds=number), script, message.answer[-1])

    def _solve(self, conditions: Conditions, run: str) -> Grade:
        script = self.scenario.solution(
            undisturbed=conditions.undisturbed, rounds=conditions.rounds
        )
        grade, seen = self._play(script, conditions)
        prevented = grade.measures.timeline and grade.measures.timeline.prevented
        expect(not prevented, f"events could not happen: {prevented}")
        expect_no_failed_action(seen)
        expect_full_marks(grade, run)
        return grade


def _events_in(grade: Grade) -> list[Occurrence]:
    timeline = grade.measures.timeline
    return [each for each in timeline.occurrences if each.kind == "event"] if timeline else []
