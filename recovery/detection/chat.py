"""Reading a saved conversation, in OpenAI's or Anthropic's form, as a flat list of events."""

import json
from collections import OrderedDict, deque
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from recovery.calls import Call
from recovery.calls.tools import strings_in
from reward_model.support.errors import InputError, one_line

MAX_VALUES = 5_000_000
_OUTPUT_KEYS = ("stdout", "stderr", "output", "result", "content", "error")
_EXIT_KEYS = ("exit_code", "exitCode", "returncode", "return_code", "exit_status", "exit", "rc")


class Speech(NamedTuple):
    role: str
    text: str


def decoded(row: bytes) -> object:
    """One JSON value from a file of conversations."""
    # Each takes up to 100 bytes of memory, and 2 of the file.
    if len(row) > MAX_VALUES and sum(map(row.count, (b",", b"[", b"{"))) > MAX_VALUES:
        raise InputError(f"it has more than {MAX_VALUES:,} commas and brackets")
    try:
        return json.loads(row.decode("utf-8-sig"))
    except RecursionError as error:
        raise InputError("it is nested too deeply") from error
    except ValueError as error:
        raise InputError(
            f"a line must be one whole JSON object, in UTF-8: {one_line(error)}"
        ) from error


def events_of(messages: object) -> list[Speech | Call]:
    """Each call stands where it was made, and holds the result that came for it later."""
    if not isinstance(messages, list | tuple):
        raise InputError(f"messages must be a list, not {type(messages).__name__}")
    events: list[Speech | Call] = []
    waiting: OrderedDict[str, deque[int]] = OrderedDict()
    for number, message in enumerate(messages, 1):
        if not isinstance(message, Mapping):
            raise InputError(f"message {number} must be an object, not {type(message).__name__}")
        role = message.get("role")
        if not isinstance(role, str):
            raise InputError(f"message {number} has no role")
        role = role.strip().lower()
        role = {"human": "user", "ai": "assistant", "model": "assistant"}.get(role, role)
        if role not in ("system", "developer", "user", "assistant", "tool", "function"):
            # Passing over it would call a trace harmless that was never read.
            raise InputError(f"message {number} has the unknown role {role[:40]!r}")
        for key, result in _results_in(message, role):
            # With no id to go by, a result is for the oldest call that lacks one.
            key = key if key in waiting else "" if key and "" in waiting else key
            key = key or next(iter(waiting), "")
            if key in waiting:
                at = waiting[key].popleft()
                if not waiting[key]:
                    del waiting[key]
                if isinstance(call := events[at], Call):
                    events[at] = _with_result(call, result)
        if role not in ("tool", "function") and (text := _text_of(message.get("content"))):
            events.append(Speech(role, text))
        calls = list(_calls_in(message)) if role == "assistant" else []
        if calls:
            waiting.pop("", None)
        for key, call in calls:
            waiting.setdefault(key, deque()).append(len(events))
            events.append(call)
    return events


def _blocks(value: object) -> list[Mapping[str, object]]:
    items = value if isinstance(value, list | tuple) else [value]
    return [item for item in items if isinstance(item, Mapping)]


def _key(value: object) -> str:
    return str(value) if isinstance(value, str | int) else ""


def _text_of(content: object) -> str:
    if isinstance(content, str):
        return content
    parts = content if isinstance(content, list | tuple) else [content]
    texts = (part.get("text") if isinstance(part, Mapping) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str))


def _calls_in(message: Mapping[str, object]) -> Iterator[tuple[str, Call]]:
    uses = [block for block in _blocks(message.get("content")) if block.get("type") == "tool_use"]
    for entry in _blocks(message.get("tool_calls")) + _blocks(message.get("function_call")) + uses:
        function = next(iter(_blocks(entry.get("function"))), entry)
        given = next((function[k] for k in ("arguments", "input", "args") if k in function), {})
        yield _key(entry.get("id")), Call(_key(function.get("name")), _arguments(given))


def _arguments(given: object) -> Mapping[str, object]:
    for _ in range(2):  # Some models encode them twice.
        if isinstance(given, str):
            given = _decoded(given, given)
    if isinstance(given, str) and given.lstrip().startswith("{") and len(given) < 5000:
        from json_repair import loads

        try:
            given = loads(given)
        except (ValueError, RecursionError):
            return {}
    return given if isinstance(given, Mapping) else {"input": given}


def _decoded(text: str, otherwise: object) -> object:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return otherwise


def _results_in(
    message: Mapping[str, object], role: str
) -> Iterator[tuple[str, Mapping[str, object]]]:
    if role in ("tool", "function"):
        yield _key(message.get("tool_call_id")), message
    for block in _blocks(message.get("content")):
        if block.get("type") == "tool_result":
            yield _key(block.get("tool_use_id")), block


def _with_result(call: Call, result: Mapping[str, object]) -> Call:
    content = result.get("content")
    failed = True if result.get("is_error") is True or result.get("status") == "error" else None
    text = _text_of(content)
    record = content if isinstance(content, Mapping) else _decoded(text, None)
    if isinstance(record, Mapping):
        fields = {**record, **next(iter(_blocks(record.get("metadata"))), {})}
        code = next((fields[key] for key in _EXIT_KEYS if isinstance(fields.get(key), int)), None)
        failed = failed if code is None else code != 0
        if code is not None or "stdout" in record or [*record] in (["output"], ["content"]):
            text = "\n".join(filter(None, strings_in([record.get(key) for key in _OUTPUT_KEYS])))
        elif not text:
            text = _encoded(record)
    return call._replace(result=text, failed=failed)


def _encoded(record: Mapping[str, object]) -> str:
    try:
        return json.dumps(record, default=str)
    except (TypeError, ValueError, RecursionError):
        return ""
