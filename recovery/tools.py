"""The three ways in which an agent can work."""

from collections.abc import Sequence
from typing import Literal, get_args

from recovery import prompts
from recovery.actions import MAX_COMMAND_SECONDS, Move, Shell
from recovery.base_action import BaseAction
from recovery.desktop_actions import SCREEN_HEIGHT, SCREEN_WIDTH, BrowserAction, ScreenAction
from reward_model.support.errors import InputError

Tool = Literal["shell", "browser", "screen"]
TOOLS: tuple[Tool, ...] = get_args(Tool)
# How a model gives its actions. docs/models.md compares them.
Calling = Literal["auto", "tools", "text", "computer"]


def parse_tools(text: str) -> list[Tool]:
    names = {name.strip() for name in text.split(",")}
    if unknown := sorted(names - set(TOOLS)):
        raise InputError(f"unknown tool {unknown[0]!r}; choose from {', '.join(TOOLS)}")
    return [tool for tool in TOOLS if tool in names]


def tool_of(action: Move) -> Tool | None:
    return tool_for(type(action))


def tool_for(kind: type[BaseAction]) -> Tool | None:
    """None for asking and finishing, which every agent can do."""
    if issubclass(kind, BrowserAction):
        return "browser"
    if issubclass(kind, ScreenAction):
        return "screen"
    return "shell" if issubclass(kind, Shell) else None


def describe_actions(tools: Sequence[Tool]) -> str:
    return prompts.render(
        "actions",
        tools=tools,
        max_seconds=MAX_COMMAND_SECONDS,
        width=SCREEN_WIDTH,
        height=SCREEN_HEIGHT,
    )
