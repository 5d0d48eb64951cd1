"""Finding an action that a model wrote as text: our JSON, or a tool call that no server parsed."""

import re
from collections.abc import Iterator
from typing import Any

from recovery.actions import ACTION_TYPES
from recovery.agent.functions import READY
from recovery.models.protocol import Reply
from recovery.replies import (
    MAX_REPLY_CHARACTERS,
    POSSIBLE_JSON,
    BrokenJson,
    json_at,
    opens_with_json,
    without_reasoning,
)
from reward_model.support.errors import InputError

Fields = dict[str, Any]

# Qwen's and Llama's `<function=shell>`, Mistral's `[TOOL_CALLS]shell[ARGS]`, or plain JSON.
_START = re.compile(
    rf"<function=([^<>\s]+)>|\[TOOL_CALLS\](\w+)(?:\[ARGS\])?|{POSSIBLE_JSON.pattern}"
)
_PARAMETER = re.compile(r"\s*<parameter=(\w+)>\n?(.*?)\n?</parameter>", re.S)
_NOT_BLANK = re.compile(r"\S")
_CLOSING = re.compile(r"(?:\s|```|</function>|</tool_call>)*")


def written_action(reply: Reply) -> Fields | None:
    """The first action, since any later one assumes results that the model has not seen.

    Nothing is repaired: a guess at a broken command could run something that was not meant.
    """
    answer = without_reasoning(reply.text)
    # Prose that was cut off may be reasoning, and a command in it one that the model rejects.
    if reply.stop == "refusal" or (reply.stop == "length" and not opens_with_json(answer)):
        return None
    if len(reply.text) > MAX_REPLY_CHARACTERS:
        raise InputError("the reply is too long to read, and nothing in it was run; be briefer")
    if reply.only_reasoning:
        return _conclusion(answer)
    unknown = None
    for fields, _ in _objects(answer):
        if _is_action(fields):
            return fields
        if unknown is None and "type" in fields:
            unknown = fields
    return unknown


def _conclusion(reasoning: str) -> Fields | None:
    """Any other action in reasoning may be a draft that the model went on to reject."""
    actions = [(fields, end) for fields, end in _objects(reasoning) if _is_action(fields)]
    if not actions:
        return None
    fields, end = actions[0]
    if len(actions) > 1 or not _CLOSING.fullmatch(reasoning, end):
        raise InputError("the reply held only reasoning, and nothing was run; end with one action")
    return fields


def _is_action(fields: Fields) -> bool:
    """A mistaken one counts, so that the next is not run in its place."""
    return fields.get("type") in (*ACTION_TYPES, READY) or "command" in fields


def _objects(text: str) -> Iterator[tuple[Fields, int]]:
    """Each with its end. A broken one raises, since what follows may be inside it or rely on it."""
    position = 0
    while start := _START.search(text, position):
        if name := start[1] or start[2]:
            fields, position = _arguments_at(text, start.end())
            yield {**fields, "type": name}, position
            continue
        value, position = json_at(text, start.start())
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                yield _from_call(item) or item, position


def _from_call(value: Fields) -> Fields | None:
    if value.get("type", "function") not in ("function", "function_call", "tool_use"):
        return None
    call = value["function"] if isinstance(value.get("function"), dict) else value
    fields = next((call[key] for key in ("arguments", "parameters", "input") if key in call), None)
    if fields is None or "name" not in call:
        return None
    if isinstance(fields, str):
        fields, _ = _arguments_at(fields, 0)
    if not isinstance(fields, dict):
        raise BrokenJson("a call's arguments must be one object")
    return {**fields, "type": call["name"]}


def _arguments_at(text: str, position: int) -> tuple[Fields, int]:
    fields: Fields = {}
    while parameter := _PARAMETER.match(text, position):
        fields[parameter[1]], position = parameter[2], parameter.end()
    content = _NOT_BLANK.search(text, position)
    position = content.start() if content else len(text)
    if text.startswith("</function>", position):
        return fields, position
    value, position = json_at(text, position)
    if fields or not isinstance(value, dict):
        raise BrokenJson("a call's arguments must be one object")
    return value, position
