"""What a model's reply asks for. A reply with no action never means "done"."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from recovery.actions import LISTED_ACTIONS, Finish, Move, Unreadable, parse_action
from recovery.agent.computer_use import from_anthropic, from_openai
from recovery.agent.functions import READY, function_names
from recovery.agent.written import written_action
from recovery.models.protocol import Call, Reply
from recovery.replies import BrokenJson
from recovery.tools import Calling, Tool, tool_of
from reward_model.support.errors import InputError, one_line
from reward_model.support.text import clip_middle


@dataclass(frozen=True)
class Wish:
    # None ends the look-around.
    move: Move | None
    call: Call | None = None


@dataclass(frozen=True)
class Reading:
    # In order, and never empty.
    wishes: list[Wish]
    # The reply, if it goes back to the API with an answer to each of its calls.
    with_calls: Reply | None = None


@dataclass(frozen=True)
class Reader:
    tools: Sequence[Tool]
    calling: Calling
    looking: bool

    def read(self, reply: Reply) -> Reading:
        try:
            if not reply.calls or self.calling == "text":
                return Reading([Wish(self._written(reply))])
            self._require_runnable(reply)
        except InputError as error:
            return Reading([Wish(_unreadable(reply.text, reply.calls, error))])
        wishes = [wish for call in reply.calls for wish in self._wishes(call)]
        # A report that was written before the results were seen is a guess.
        early = (at for at, wish in enumerate(wishes) if at and isinstance(wish.move, Finish))
        return Reading(wishes[: next(early, None)], reply)

    def _written(self, reply: Reply) -> Move | None:
        try:
            fields = written_action(reply) if self.calling in ("auto", "text") else None
        except BrokenJson:
            _require_whole(reply)  # The likelier cause.
            raise
        if fields:
            return self._listed(fields)
        _require_whole(reply)
        as_text = 'reply with one valid JSON object that has a "type"'
        advice = {"text": as_text, "auto": f"call a tool, or {as_text}"}
        raise InputError(f"no action found: {advice.get(self.calling, 'call a tool')}")

    def _require_runnable(self, reply: Reply) -> None:
        _require_whole(reply)
        # To answer such a call is to tell the provider that a person has confirmed it.
        if warnings := [warning for call in reply.calls for warning in call.warnings]:
            raise InputError(
                "nothing was run, because a safety check is pending and nobody here can confirm "
                f"it: {one_line('; '.join(warnings))}"
            )

    def _wishes(self, call: Call) -> list[Wish]:
        try:
            return [Wish(move, call) for move in self._moves(call)]
        except InputError as error:
            return [Wish(_unreadable("", [call], error), call)]

    def _moves(self, call: Call) -> Sequence[Move | None]:
        names = function_names(self.tools, self.calling)
        is_offered = call.name in names if call.kind == "function" else self.calling == "computer"
        if not is_offered:
            raise InputError(f"no tool is called {call.name[:80]!r}; use {', '.join(names)}")
        fields = call.fields()
        if fields is None:
            raise InputError(f"the arguments of {call.name} are not one valid JSON object")
        match call.kind:
            case "function":
                return [self._listed({**fields, "type": call.name})]
            case "anthropic_toolset":
                return [from_anthropic(call.name, fields)]
            case "anthropic_computer":
                return [from_anthropic(fields.get("action"), fields)]
            case "openai_computer":
                return [from_openai(action) for action in fields["actions"]]

    def _listed(self, fields: dict[str, Any]) -> Move | None:
        if fields.get("type") == READY:
            if not self.looking:
                raise InputError("the look-around is over already")
            return None
        action = parse_action(fields)
        if action.type not in LISTED_ACTIONS:
            raise InputError(f"{action.type} is not offered")
        if tool_of(action) not in (None, *self.tools):
            raise InputError(f"the {tool_of(action)} is not offered; use {' or '.join(self.tools)}")
        return action


def _require_whole(reply: Reply) -> None:
    if reply.stop == "length":
        raise InputError("the reply was cut off, and nothing in it was run; be briefer")
    if reply.stop == "refusal":
        raise InputError("the model refused to answer")


def _unreadable(text: str, calls: Sequence[Call], error: InputError) -> Unreadable:
    said = "\n".join(filter(None, [text, *(f"{call.name} {call.arguments}" for call in calls)]))
    return Unreadable(reply=clip_middle(said, 2000), problem=str(error))
