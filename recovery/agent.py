"""An agent that is a language model, acting through JSON in its replies."""

import sys
from collections.abc import Sequence
from functools import partial

from recovery import prompts
from recovery.actions import ACTION_TYPES, LISTED_ACTIONS, Move, Unreadable, parse_action
from recovery.loop import LOOK_AROUND_STEPS, Episode
from recovery.models.fitting import complete_fitting
from recovery.models.protocol import Image, LanguageModel, Message, Reply
from recovery.replies import json_values, opens_with_json, without_reasoning
from recovery.tools import Calling, Tool, describe_actions, tool_of
from reward_model.support.errors import InputError
from reward_model.support.text import clip_middle

MAX_OUTPUT_CHARACTERS = 8000
SCREENSHOTS_SHOWN = 3


class ModelAgent:
    def __init__(
        self, model: LanguageModel, tools: Sequence[Tool] = ("shell",), calling: Calling = "auto"
    ) -> None:
        self._calling = calling
        self._model = model
        self._tools = tools

    def look(self, episode: Episode) -> Move | None:
        reply = self._ask(episode, looking=True)
        proposed = _proposed_action(reply)
        return None if proposed and proposed["type"] == "ready" else read_move(reply, self._tools)

    def act(self, episode: Episode) -> Move:
        return read_move(self._ask(episode, looking=False), self._tools)

    def _ask(self, episode: Episode, *, looking: bool) -> Reply:
        return complete_fitting(
            self._model, partial(_conversation, episode, self._tools, looking=looking)
        )


def read_move(reply: Reply, tools: Sequence[Tool] = ("shell",)) -> Move:
    """A reply with no action never means "done"."""
    try:
        if proposed := _proposed_action(reply):
            action = parse_action(proposed)
            if action.type not in LISTED_ACTIONS:
                raise InputError(f"{action.type} is not offered")
            if tool_of(action) not in (None, *tools):
                raise InputError(f"the {tool_of(action)} is not offered; use {' or '.join(tools)}")
            return action
        problem = {
            "end": 'no action found: reply with one valid JSON object that has a "type"',
            "length": "the reply was cut off before an action; be briefer",
            "refusal": "the model refused to answer",
        }[reply.stop]
    except InputError as error:
        problem = str(error)
    return Unreadable(reply=clip_middle(reply.text, 2000), problem=problem)


def _proposed_action(reply: Reply) -> dict[str, object] | None:
    answer = without_reasoning(reply.text)
    # Prose that was cut off may be reasoning, and a command in it one that the model rejects.
    if reply.stop == "refusal" or (reply.stop == "length" and not opens_with_json(answer)):
        return None
    # Never repaired: a guess at a broken command could run something that was not meant.
    found = json_values(answer, repair=False)
    values = [item for value in found for item in (value if isinstance(value, list) else [value])]
    typed = [value for value in values if isinstance(value, dict) and "type" in value]
    # The first action, since any later one assumes results that the model has not seen.
    known = [value for value in typed if value["type"] in (*ACTION_TYPES, "ready")]
    return next(iter(known + typed), None)


def _conversation(
    episode: Episode, tools: Sequence[Tool], allowance: int, *, looking: bool
) -> list[Message]:
    briefing = episode.incident.model_copy(update={"evidence": []}).situation()
    system = prompts.render(
        "agent_system", step_limit=episode.step_limit, actions=describe_actions(tools)
    )
    user_turns = [prompts.render("agent_look", situation=briefing, look_steps=LOOK_AROUND_STEPS)]
    for number, step in enumerate(episode.steps, 1):
        steps_left = episode.step_limit - number
        room = allowance * (4 if number == len(episode.steps) else 1)  # The newest matters most.
        user_turns.append(
            prompts.render(
                "agent_observation",
                observation=step.observation,
                limit=min(room, _output_limit(step.action, newest=step is episode.steps[-1])),
                steps_left=steps_left,
            )
        )
    if not looking:
        go_ahead = prompts.render("agent_act", plan=episode.plan)
        user_turns[len(episode.incident.evidence)] += f"\n\n{go_ahead}"

    messages = [Message(role="system", text=system), Message(role="user", text=user_turns[0])]
    pictured = [step for step in episode.steps if step.observation.png]
    shown = {id(step) for step in pictured[-(SCREENSHOTS_SHOWN if allowance > 2000 else 1) :]}
    for step, answer in zip(episode.steps, user_turns[1:], strict=True):
        png = step.observation.png if id(step) in shown else None
        messages += [
            Message(role="assistant", text=clip_middle(_as_said(step.action), allowance)),
            Message(role="user", text=answer, images=[Image(data=png)] if png else []),
        ]
    return messages


def _as_said(action: Move) -> str:
    if isinstance(action, Unreadable):
        # Shown at length, a rambling reply is imitated. Anthropic rejects a blank turn.
        return clip_middle(action.reply.strip(), 300) or "(empty)"
    return action.as_json()


def _output_limit(action: Move, *, newest: bool) -> int:
    """The latest page is shown whole, since the next action needs its refs."""
    return sys.maxsize if newest and tool_of(action) == "browser" else MAX_OUTPUT_CHARACTERS
