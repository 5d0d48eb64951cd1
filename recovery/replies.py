"""Finding the answer in a model's reply."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import json_repair

from reward_model.support.errors import InputError

MAX_REPLY_CHARACTERS = 200_000
_MAX_REPAIR_CHARACTERS = 30_000
_MAX_ATTEMPTS = 200

_TAGS = "think|thinking|reasoning"
_REASONING_START = re.compile(rf"\s*<({_TAGS})>", re.IGNORECASE)
# Some chat templates put the opening tag in the prompt, so only the closing one comes back.
# Before a quotation mark, it is more likely part of a command.
_LONE_REASONING_END = re.compile(rf"</(?:{_TAGS})>(?![\"'\\])", re.IGNORECASE)
_JSON_START = re.compile(r"""\{\s*(?:["']|\w+\s*:)|\[\s*["'{\d]""")
# Wider, for what will be run: any brace but those of prose, such as ${HOME} and {a,b}.
POSSIBLE_JSON = re.compile(r"""\{(?![^{}"':]*\})|\[\s*["'{]""")
_DECODER = json.JSONDecoder(strict=False)  # Models put raw line breaks in strings.


class BrokenJson(InputError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"the reply holds JSON that is not valid ({cause}), so nothing was run")


def without_reasoning(reply: str) -> str:
    """Reasoning holds drafts, which must not be taken for the answer."""
    position = 0
    while start := _REASONING_START.match(reply, position):
        end = re.compile(f"</{start[1]}>", re.IGNORECASE).search(reply, start.end())
        position = end.end() if end else len(reply)
    if not position and not _JSON_START.match(reply.lstrip()):
        end = _LONE_REASONING_END.search(reply)
        position = end.end() if end else 0
    return reply[position:].strip()[-MAX_REPLY_CHARACTERS:]


def opens_with_json(answer: str) -> bool:
    return bool(re.match(r"\s*(```\w*\s*)?[\[{]", answer))


def json_at(text: str, start: int) -> tuple[object, int]:
    """The value that starts there, and where it ends."""
    try:
        return _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        raise BrokenJson(error.msg.removesuffix(" at").removesuffix(" starting")) from error
    except (ValueError, RecursionError) as error:
        raise BrokenJson("too large or too deep") from error


def json_values(text: str, *, repair: bool) -> Iterator[object]:
    """Each JSON object or list in `text`, in order, whether bare, fenced or amid prose.

    Without `repair`, one broken value voids them all: the others may be its parts or its drafts.
    """
    return _repaired_values(text) if repair else iter(_whole_values(text))


def last_verdict(reply: str, field: str, kind: type) -> dict[str, Any] | None:
    """The last object in the answer that has this field, with a value of this kind."""
    for value in reversed(list(json_values(without_reasoning(reply), repair=True))):
        if isinstance(value, dict) and isinstance(value.get(field), kind):
            return value
    return None


def _whole_values(text: str) -> list[object]:
    values: list[object] = []
    position = 0
    while start := POSSIBLE_JSON.search(text, position):
        try:
            value, position = json_at(text, start.start())
        except BrokenJson:
            return []
        values.append(value)
    return values


def _repaired_values(text: str) -> Iterator[object]:
    position, may_repair = 0, True
    for _ in range(_MAX_ATTEMPTS):
        start = _JSON_START.search(text, position)
        if start is None:
            return
        try:
            value, position = json_at(text, start.start())
        except BrokenJson:
            position = start.start() + 1
            if may_repair:
                broken = text[start.start() :].partition("\n```")[0]
                # Once: what follows is usually the inside of this same value.
                may_repair = False
                with suppress(ValueError, RecursionError):
                    yield json_repair.loads(broken[:_MAX_REPAIR_CHARACTERS])
        else:
            yield value
