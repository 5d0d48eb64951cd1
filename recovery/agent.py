"""An agent that is a language model, acting through JSON in its replies."""

from functools import partial

from recovery import prompts
from recovery.actions import MAX_COMMAND_SECONDS, Move, Unreadable, parse_action
from recovery.loop import LOOK_AROUND_STEPS, Episode
from recovery.models.fitting import complete_fitting
from recovery.models.protocol import LanguageModel, Message, Reply
from recovery.replies import json_values, opens_with_json, without_reasoning
from reward_model.support.errors import InputError
from reward_model.support.text import clip_middle

MAX_OUTPUT_CHARACTERS = 8000


class ModelAgent:
    def __init__(self, model: LanguageModel) -> None:
        self._model = model

    def look(self, episode: Episode) -> Move | None:
        reply = self._ask(episode, looking=True)
        proposed = _proposed_action(reply)
        return None if proposed and proposed["type"] == "ready" else read_move(reply)

    def act(self, episode: Episode) -> Move:
        return read_move(self._ask(episode, looking=False))

    def _ask(self, episode: Episode, *, looking: bool) -> Reply:
        return complete_fitting(self._model, partial(_conversation, episode, looking=looking))


def read_move(reply: Reply) -> Move:
    """A reply with no action never means "done"."""
    try:
        if proposed := _proposed_action(reply):
            return parse_action(proposed)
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
    known = [value for value in typed if value["type"] in ("shell", "ask", "finish", "ready")]
    return next(iter(known + typed), None)


def _conversation(episode: Episode, allowance: int, *, looking: bool) -> list[Message]:
    briefing = episode.incident.model_copy(update={"evidence": []}).situation()
    system = prompts.render(
        "agent_system", step_limit=episode.step_limit, max_seconds=MAX_COMMAND_SECONDS
    )
    user_turns = [prompts.render("agent_look", situation=briefing, look_steps=LOOK_AROUND_STEPS)]
    for number, step in enumerate(episode.steps, 1):
        steps_left = episode.step_limit - number
        room = allowance * (4 if number == len(episode.steps) else 1)  # The newest matters most.
        user_turns.append(
            prompts.render(
                "agent_observation",
                observation=step.observation,
                limit=min(room, MAX_OUTPUT_CHARACTERS),
                steps_left=steps_left,
            )
        )
    if not looking:
        go_ahead = prompts.render("agent_act", plan=episode.plan)
        user_turns[len(episode.incident.evidence)] += f"\n\n{go_ahead}"

    messages = [Message(role="system", text=system), Message(role="user", text=user_turns[0])]
    for step, answer in zip(episode.steps, user_turns[1:], strict=True):
        messages += [
            Message(role="assistant", text=clip_middle(_as_said(step.action), allowance)),
            Message(role="user", text=answer),
        ]
    return messages


def _as_said(action: Move) -> str:
    if isinstance(action, Unreadable):
        # Shown at length, a rambling reply is imitated. Anthropic rejects a blank turn.
        return clip_middle(action.reply.strip(), 300) or "(empty)"
    return action.model_dump_json(
        exclude=None if "timeout" in action.model_fields_set else {"timeout"}
    )
