"""Asking a model for its next moves, and handing them to the loop one step at a time."""

from collections.abc import Sequence
from contextlib import suppress
from typing import get_args

from recovery.actions import Move
from recovery.agent.conversation import ROOMS, Room, conversation
from recovery.agent.functions import offer_for
from recovery.agent.reading import Reader
from recovery.agent.turn import Turn
from recovery.episode import Episode
from recovery.models.protocol import (
    ContextOverflow,
    LanguageModel,
    Reply,
    ToolsRejected,
    calls_tools,
)
from recovery.tools import Calling, Tool
from reward_model.support.errors import InputError


class ModelAgent:
    """One for each trial. It can take over an episode that another agent began."""

    def __init__(
        self, model: LanguageModel, tools: Sequence[Tool] = ("shell",), calling: Calling = "auto"
    ) -> None:
        if calling not in get_args(Calling):
            choices = ", ".join(get_args(Calling))
            raise InputError(f"unknown way of calling {calling!r}; choose from {choices}")
        if calling in ("tools", "computer") and not calls_tools(model):
            raise InputError(f"{model.name} has no tool calls; use --calling text")
        if calling == "computer" and "screen" not in tools:
            raise InputError("--calling computer works the screen; add screen to --tools")
        self._model = model
        self._tools = tools
        self._calling: Calling = calling if calls_tools(model) else "text"
        self._turns: list[Turn] = []
        self._tightness = 0

    def look(self, episode: Episode) -> Move | None:
        return self._next(episode, looking=True)

    def act(self, episode: Episode) -> Move:
        move = self._next(episode, looking=False)
        assert move, "only the look-around ends with no move"
        return move

    def _next(self, episode: Episode, *, looking: bool) -> Move | None:
        self._turns = [turn for turn in self._turns if turn.happened_in(episode)]
        if not (self._turns and self._turns[-1].goes_on(episode, looking=looking)):
            reply = self._ask_fitting(episode, looking=looking)
            reading = Reader(self._tools, self._calling, looking).read(reply)
            self._turns.append(Turn(reading, len(episode.steps), looking))
        return self._turns[-1].take()

    def _ask_fitting(self, episode: Episode, *, looking: bool) -> Reply:
        # One size above the last that fitted: a long trial is spared most of the failed requests,
        # and one large page does not cramp all that follows.
        self._tightness = max(self._tightness - 1, 0)
        while self._tightness < len(ROOMS) - 1:
            with suppress(ContextOverflow):
                return self._ask(episode, ROOMS[self._tightness], looking=looking)
            self._tightness += 1
        return self._ask(episode, ROOMS[-1], looking=looking)

    def _ask(self, episode: Episode, room: Room, *, looking: bool) -> Reply:
        messages = conversation(episode, self._turns, self._tools, self._calling, room, looking)
        if self._calling == "text" or not calls_tools(self._model):
            return self._model.complete(messages)
        try:
            return self._model.call(messages, offer_for(self._tools, self._calling))
        except ToolsRejected:
            if self._calling != "auto":
                raise
        self._calling = "text"
        return self._ask(episode, room, looking=looking)
