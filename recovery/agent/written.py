"""Finding an action that a model wrote as text: our JSON, or a tool call that no server parsed."""

import json
import re
from contextlib import suppress
from typing import Any

from recovery.actions import ACTION_TYPES
from recovery.agent.functions import READY
from recovery.models.protocol import Reply
from recovery.replies import json_values, opens_with_json, without_reasoning

# Qwen's and Llama's `<function=shell>`, and Mistral's `[TOOL_CALLS]shell[ARGS]`.
_NAMED_CALL = re.compile(r"<function=(\w+)>|\[TOOL_CALLS\](\w+)(?:\[ARGS\])?")
_PARAMETER = re.compile(r"\s*<parameter=(\w+)>\n?(.*?)\n?</parameter>", re.S)
_INSIDE_JSON = re.compile(r'\{\s*"')


def written_action(reply: Reply) -> dict[str, Any] | None:
    """The first action, since any later one assumes results that the model has not seen.

    Nothing is repaired: a guess at a broken command could run something that was not meant.
    """
    answer = without_reasoning(reply.text)
    # Prose that was cut off may be reasoning, and a command in it one that the model rejects.
    if reply.stop == "refusal" or (reply.stop == "length" and not opens_with_json(answer)):
        return None
    named = _NAMED_CALL.search(answer)
    if named and not _INSIDE_JSON.search(answer, 0, named.start()):
        fields = _arguments_at_start(answer[named.end() :])
        return None if fields is None else {**fields, "type": named[1] or named[2]}
    found = json_values(answer, repair=False)
    values = [item for value in found for item in (value if isinstance(value, list) else [value])]
    actions = [_from_call(value) or value for value in values if isinstance(value, dict)]
    typed = [action for action in actions if "type" in action]
    known = [action for action in typed if action["type"] in (*ACTION_TYPES, READY)]
    return next(iter(known + typed), None)


def _from_call(value: dict[str, Any]) -> dict[str, Any] | None:
    if value.get("type", "function") not in ("function", "function_call", "tool_use"):
        return None
    call = value["function"] if isinstance(value.get("function"), dict) else value
    fields = next((call[key] for key in ("arguments", "parameters", "input") if key in call), None)
    if isinstance(fields, str):
        fields = _arguments_at_start(fields)
    return {**fields, "type": call["name"]} if isinstance(fields, dict) and "name" in call else None


def _arguments_at_start(text: str) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        value, _ = json.JSONDecoder(strict=False).raw_decode(text.lstrip())
        return value if isinstance(value, dict) else None
    fields, position = {}, 0
    while parameter := _PARAMETER.match(text, position):
        fields[parameter[1]], position = parameter[2], parameter.end()
    return fields if text[position:].lstrip().startswith("</function>") else None
