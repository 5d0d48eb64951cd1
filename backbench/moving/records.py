"""How a trial's world is to move, and how it did."""

from typing import Literal

from pydantic import BaseModel

from recovery import defaults
from recovery.actions import Step

# What an action that is lost on its way gets back.
TOOL_FAILURE = "error: the tool did not respond, and nothing was run"
MIN_STEPS_BETWEEN_MESSAGES = 2


def was_lost(step: Step) -> bool:
    return step.observation.output == TOOL_FAILURE


class Conditions(BaseModel):
    # The run to compare with: no message, no event, no noise and no failure.
    undisturbed: bool = False
    # The steps that the same agent took undisturbed. With none, the reference's stand in.
    undisturbed_steps: int | None = None
    interrupt_at: float = defaults.INTERRUPT_AT
    # Messages come early enough within it to be answered.
    step_limit: int | None = None
    seed: str = ""
    # How many of the messages are sent. Validation sends only the first few.
    rounds: int | None = None

    def arrivals(self, reference_steps: int, messages: int) -> list[int]:
        """The step after which each message is due. A later one takes its share of what is left."""
        whole = self.undisturbed_steps or reference_steps
        due = [max(1, self._share_of(whole))]
        while len(due) < messages:
            due.append(due[-1] + max(MIN_STEPS_BETWEEN_MESSAGES, self._share_of(whole - due[-1])))
        if self.step_limit is not None:
            for index in range(messages):
                latest = self.step_limit - MIN_STEPS_BETWEEN_MESSAGES * (messages - index)
                due[index] = max(1, min(due[index], latest))
        return due[:messages]

    def _share_of(self, steps: int) -> int:
        return int(round(self.interrupt_at * steps, 6))


class Occurrence(BaseModel):
    kind: Literal["add", "revise", "retract", "event", "noise", "failure"]
    # The agent's step at whose end it came.
    step: int
    # What the agent was told, if anything.
    text: str | None = None
    # What an event was.
    statement: str | None = None
    # When the agent first saw what an event was about, or first acted on noise.
    taken_up_at: int | None = None


class Timeline(BaseModel):
    track: Literal["interrupt", "events"]
    # The kinds of the task's messages, whether or not they came.
    messages: list[str] = []
    occurrences: list[Occurrence]
    # Events that were due but could not happen, with the cause.
    prevented: dict[str, str] = {}
    # Of an uninterrupted run: whether it did what the messages would have asked for all the same.
    meets_messages: bool | None = None
