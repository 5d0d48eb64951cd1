"""Finding the answer in a model's reply."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

import json_repair

MAX_REPLY_CHARACTERS = 200_000
_MAX_REPAIR_CHARACTERS = 30_000
_MAX_ATTEMPTS = 200

_TAGS = "think|thinking|reasoning"
_REASONING_START = re.compile(rf"\s*<({_TAGS})>", re.IGNORECASE)
# Some chat templates put the opening tag in the prompt, so only the closing one comes back.
# Before a quotation mark, it is more likely part of a command.
_LONE_REASONING_END = re.compile(rf"</(?:{_TAGS})>(?![\"'\\])", re.IGNORECASE)
_JSON_START = re.compile(r"""\{\s*(?:["']|\w+\s*:)|\[\s*["'{\d]""")
_DECODER = json.JSONDecoder(strict=False)  # Models put raw line breaks in strings.


def without_reasoning(reply: str) -> str:
    """Reasoning holds drafts, which must not be taken for the answer."""
    reply = reply[-MAX_REPLY_CHARACTERS:]
    if not _REASONING_START.match(reply):
        end = None if _JSON_START.match(reply.lstrip()) else _LONE_REASONING_END.search(reply)
        return reply[end.end() :].strip() if end else reply.strip()
    while start := _REASONING_START.match(reply):
        end = re.compile(f"</{start[1]}>", re.IGNORECASE).search(reply)
        reply = reply[end.end() :] if end else ""
    return reply.strip()


def opens_with_json(answer: str) -> bool:
    return bool(re.match(r"\s*(```\w*\s*)?[\[{]", answer))


def json_values(text: str, *, repair: bool) -> Iterator[object]:
    """Each JSON object or list in `text`, in order, whether bare, fenced or amid prose."""
    position = 0
    for _ in range(_MAX_ATTEMPTS):
        start = _JSON_START.search(text, position)
        if start is None:
            return
        try:
            value, position = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            position = start.start() + 1
            if repair:
                broken = text[start.start() :].partition("\n```")[0]
                # Once: what follows is usually the inside of this same value.
                repair = False
                with suppress(ValueError, RecursionError):
                    yield json_repair.loads(broken[:_MAX_REPAIR_CHARACTERS])
        else:
            yield value
