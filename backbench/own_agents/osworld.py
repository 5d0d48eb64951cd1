"""Agents with OSWorld's `predict(instruction, obs)`."""

import inspect
import logging
from collections import deque
from collections.abc import Callable, Mapping
from itertools import chain
from typing import Any

from backbench.moving.records import was_lost
from backbench.own_agents.answers import shown, unreadable
from backbench.own_agents.calling import AgentError, Caller
from backbench.own_agents.finding import method
from backbench.own_agents.osworld_actions import move_for
from recovery import prompts
from recovery.actions import Move
from recovery.desktop_actions import Screenshot
from recovery.episode import Episode
from recovery.models.function import FunctionModel
from recovery.models.protocol import LanguageModel

_NEED_A_TREE = ("a11y_tree", "screenshot_a11y_tree", "som")


def require_playable(agent: Any, spec: str) -> None:
    if (kind := getattr(agent, "observation_type", None)) in _NEED_A_TREE:
        raise AgentError(
            f"{spec} observes by {kind}, and the desktop has no accessibility tree; "
            'make it with observation_type="screenshot"'
        )
    _arguments_for(agent.predict, "", {}, spec)


class Driver:
    """Such an agent cannot say that it has seen enough, so its look-around is one screenshot."""

    def __init__(self, agent: Any, caller: Caller) -> None:
        self._predict = agent.predict
        self._caller = caller
        self._waiting: deque[Move] = deque()
        if reset := method(agent, "reset"):
            wants_logger = bool(_required(reset))
            caller(reset, *[logging.getLogger("osworld")] * wants_logger)

    def look(self, episode: Episode) -> Move | None:
        return Screenshot() if all(map(was_lost, episode.steps)) else None

    def act(self, episode: Episode) -> Move:
        news = [[f"[{each}]" for each in step.observation.news] for step in episode.steps]
        is_replanned = any(each.after == len(news) for each in episode.replans)
        if any(news[-1:]) or is_replanned or any(map(was_lost, episode.steps[-1:])):
            self._waiting.clear()
        if not self._waiting:
            briefing = episode.incident.model_copy(update={"evidence": []}).situation()
            go_ahead = prompts.render("agent_act", plan=episode.plan)
            response, actions = self._ask("\n\n".join([briefing, *chain(*news), go_ahead]), episode)
            if not actions:
                return unreadable(response, "predict returned no action")
            self._waiting.extend(
                move_for(action, response) for action in actions[: episode.steps_left]
            )
        return self._waiting.popleft()

    def as_model(self, episode: Episode) -> LanguageModel:
        """Its responses alone. The actions that come with them are dropped."""
        model = FunctionModel(lambda prompt: self._ask(prompt, episode)[0])
        model.name = self._caller.spec
        return model

    def _ask(self, instruction: str, episode: Episode) -> tuple[str, list[object]]:
        seen = [step.observation for step in episode.steps]
        obs = {
            "screenshot": next((each.png for each in reversed(seen) if each.png), None),
            "accessibility_tree": None,
            "terminal": seen[-1].output or None,
            "instruction": instruction,
        }
        arguments, named = _arguments_for(self._predict, instruction, obs, self._caller.spec)
        answer = self._caller(self._predict, *arguments, **named)
        if not isinstance(answer, tuple | list) or len(answer) < 2:
            raise AgentError(
                f"{self._caller.spec}: predict must return (response, actions), not {shown(answer)}"
            )
        response, actions = answer[:2]
        if not isinstance(actions, tuple | list):
            actions = [actions] if actions else []
        return _as_text(response), list(actions)


def _as_text(response: object) -> str:
    """Some agents respond with a dict of their texts."""
    parts = response.values() if isinstance(response, Mapping) else [response]
    return "\n".join(part for part in parts if isinstance(part, str))


def _required(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return [
        each
        for each in inspect.signature(function).parameters.values()
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]


def _arguments_for(
    predict: Callable[..., Any], instruction: str, obs: Mapping[str, object], spec: str
) -> tuple[list[object], dict[str, object]]:
    """By name where the names tell, and else in the usual order."""
    signature = inspect.signature(predict)
    by_name: dict[str, object] = {}
    for name, parameter in signature.parameters.items():
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            if name in ("obs", "observation"):
                by_name[name] = obs
            elif name in ("instruction", "task_instruction", "task"):
                by_name[name] = instruction
    required = {parameter.name for parameter in _required(predict)}
    if len(by_name) == 2 and required <= set(by_name):
        return [], by_name
    if len(by_name) == 1 and required == set(by_name) <= {"obs", "observation"}:
        return [], by_name
    try:
        signature.bind(instruction, obs)
    except TypeError as error:
        raise AgentError(f"{spec}: predict must take (instruction, obs): {error}") from error
    return [instruction, obs], {}
