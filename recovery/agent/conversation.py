"""An episode as messages, trimmed to fit.

A step that this agent has no record of is told in words. A call made up for it would lack the
signed reasoning that providers want beside a call.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from recovery import prompts
from recovery.actions import Ask, Move, Unreadable
from recovery.agent.turn import Turn, has_failed
from recovery.episode import Episode
from recovery.loop import LOOK_AROUND_STEPS
from recovery.models.protocol import Call, Image, Message, Result
from recovery.plans import Plan
from recovery.tools import Calling, Tool, describe_actions, tool_of
from reward_model.support.text import clip_middle

MAX_OUTPUT_CHARACTERS = 8000


@dataclass(frozen=True)
class Room:
    characters: int
    screenshots: int = 1
    exchanges: int = sys.maxsize


# In the order in which they are tried.
ROOMS = (
    Room(sys.maxsize, screenshots=3),
    Room(2000),
    Room(500),
    Room(500, exchanges=24),
    Room(500, exchanges=12),
    Room(100, exchanges=6),
    Room(100, exchanges=1),
)


@dataclass(frozen=True)
class _Exchange:
    """A reply and its answer, which are kept or left out together."""

    steps: range
    turn: Turn | None
    looking: bool


def conversation(
    episode: Episode,
    turns: Sequence[Turn],
    tools: Sequence[Tool],
    calling: Calling,
    room: Room,
    looking: bool,
) -> list[Message]:
    system = prompts.render(
        "agent_system",
        step_limit=episode.step_limit,
        actions=describe_actions(tools),
        calling=calling,
    )
    opening = prompts.render(
        "agent_look",
        situation=episode.incident.model_copy(update={"evidence": []}).situation(),
        look_steps=LOOK_AROUND_STEPS,
        calling=calling,
    )
    exchanges = list(_exchanges(episode, turns))
    writer = _Writer(episode, exchanges, calling, room)
    writer.messages += [Message(role="system", text=system), Message(role="user", text=opening)]
    writer.write([exchange for exchange in exchanges if exchange.looking])
    if not looking:
        writer.tell(prompts.render("agent_act", plan=episode.first_plan))
        writer.write([exchange for exchange in exchanges if not exchange.looking])
    return writer.messages


def _exchanges(episode: Episode, turns: Sequence[Turn]) -> Iterator[_Exchange]:
    def unrecorded(start: int, stop: int) -> Iterator[_Exchange]:
        for at in range(start, stop):
            yield _Exchange(range(at, at + 1), None, at < len(episode.incident.evidence))

    told = 0
    for turn in turns:
        yield from unrecorded(told, turn.start)
        told = turn.start + len(turn.moves)
        if turn.moves or turn.reading.with_calls:
            yield _Exchange(range(turn.start, told), turn, turn.looking)
    yield from unrecorded(told, len(episode.steps))


class _Writer:
    def __init__(
        self, episode: Episode, exchanges: Sequence[_Exchange], calling: Calling, room: Room
    ) -> None:
        self.messages: list[Message] = []
        self._steps = episode.steps
        self._step_limit = episode.step_limit
        self._replans = {replan.after: replan.candidates.best for replan in episode.replans}
        self._calling = calling
        self._room = room
        with_steps = [exchange.steps for exchange in exchanges if exchange.steps]
        self._first_recent = with_steps[-room.exchanges :][0].start if with_steps else 0
        pictured = [at for each in exchanges for at in self._pictured(each)]
        self._shown = pictured[-room.screenshots :]

    def write(self, exchanges: Sequence[_Exchange]) -> None:
        left_out = 0
        for exchange in exchanges:
            if not self._is_kept(exchange):
                left_out += len(exchange.steps)
                continue
            self._tell_of_gap(left_out)
            left_out = 0
            self._write_exchange(exchange)
            if plan := self._plan_after(exchange):
                self.tell(prompts.render("agent_replan", plan=plan))
        self._tell_of_gap(left_out)

    def tell(self, text: str, images: Sequence[Image] = ()) -> None:
        """Added to the user's latest message, since many chat templates want roles to alternate."""
        last = self.messages[-1]
        last.text = f"{last.text}\n\n{text}".strip()
        # OpenAI's computer tool takes only one picture that is no answer to a call.
        last.images = list(images) or last.images

    def _is_kept(self, exchange: _Exchange) -> bool:
        # What the user said binds the agent to the end.
        steps = [self._steps[at] for at in exchange.steps]
        has_answer = any(isinstance(step.action, Ask) for step in steps)
        has_message = any(news.source == "user" for step in steps for news in step.observation.news)
        has_plan = self._plan_after(exchange) and exchange.steps.stop == max(self._replans)
        is_recent = exchange.steps.start >= self._first_recent
        return bool(has_answer or has_message or has_plan or is_recent)

    def _plan_after(self, exchange: _Exchange) -> Plan | None:
        return self._replans.get(exchange.steps.stop) if exchange.steps else None

    def _pictured(self, exchange: _Exchange) -> list[int]:
        """For each call, the last of its steps that has a screenshot."""
        turn = exchange.turn
        calls = [turn.steps_of(call) for call in turn.calls] if turn else []
        groups = calls or [list(exchange.steps)]
        with_png = [[at for at in group if self._steps[at].observation.png] for group in groups]
        return [group[-1] for group in with_png if group]

    def _tell_of_gap(self, count: int) -> None:
        if count:
            self.tell(prompts.render("agent_gap", count=count))

    def _write_exchange(self, exchange: _Exchange) -> None:
        turn = exchange.turn
        if turn and (reply := turn.reading.with_calls):
            results = [self._result(call, turn) for call in reply.calls]
            self.messages += [
                Message(role="assistant", text=reply.text, native=reply.native),
                Message(role="user", text="", results=results),
            ]
            return
        (at,) = exchange.steps
        said = clip_middle(_as_said(self._steps[at].action), self._room.characters)
        seen, images = self._observation(at), self._images([at])
        if turn or self._calling == "text":
            self.messages += [
                Message(role="assistant", text=said),
                Message(role="user", text=seen, images=images),
            ]
        else:
            self.tell(prompts.render("agent_recap", action=said, observation=seen), images)

    def _result(self, call: Call, turn: Turn) -> Result:
        wishes = turn.reading.wishes
        steps = turn.steps_of(call)
        if not steps and any(wish.call is call for wish in wishes[: turn.taken]):
            return Result(call=call, text=prompts.render("agent_ready"))
        unrun = sum(wish.call is call for wish in wishes[turn.taken :])
        lines = [self._observation(at) for at in steps if at == steps[-1] or self._has_words(at)]
        if unrun or not steps:
            last = self._steps[turn.start + len(turn.moves) - 1] if turn.moves else None
            note = prompts.render(
                "agent_not_run",
                remainder=unrun if steps else 0,
                failed=last is not None and has_failed(last),
                computer=call.kind != "function",
            )
            lines.append(note)
        failed = not steps or has_failed(self._steps[steps[-1]])
        return Result(call=call, text="\n".join(lines), images=self._images(steps), failed=failed)

    def _has_words(self, at: int) -> bool:
        return bool(self._steps[at].observation.output)

    def _observation(self, at: int) -> str:
        step, is_newest = self._steps[at], at == len(self._steps) - 1
        # The latest page is shown whole, since the next action needs its refs.
        whole = is_newest and tool_of(step.action) == "browser"
        room = self._room.characters * (4 if is_newest else 1)  # The newest matters most.
        return prompts.render(
            "agent_observation",
            observation=step.observation,
            limit=room if whole else min(room, MAX_OUTPUT_CHARACTERS),
            steps_left=self._step_limit - at - 1,
        )

    def _images(self, steps: Sequence[int]) -> list[Image]:
        shown = [self._steps[at].observation.png for at in steps if at in self._shown]
        return [Image(data=png) for png in shown if png]


def _as_said(action: Move) -> str:
    if isinstance(action, Unreadable):
        # Shown at length, a rambling reply is imitated. Anthropic rejects a blank turn.
        return clip_middle(action.reply.strip(), 300) or "(empty)"
    return action.as_json()
