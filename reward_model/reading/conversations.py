"""Situations and plans as text, from cells that may hold chat messages."""

import json
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from reward_model.reading.json_rows import decoded
from reward_model.reading.rows import BadRow, is_blank

Message = tuple[str, str]
_LAST_TURN = "\n\nAssistant:"


def as_text(value: Any) -> str:
    """For a number, as a spreadsheet would show it."""
    if isinstance(value, list | dict) and value:
        raise BadRow("a list or object stands where text should")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value if isinstance(value, str) else "" if is_blank(value) else str(value)


def texts_of(situation: Any, plans: Sequence[Any]) -> tuple[str, list[str]]:
    """What the plans' conversations start with belongs to the situation."""
    opening = _messages(situation)
    given = _transcript(opening) if opening else as_text(situation)
    chats = [chat for plan in plans if (chat := _messages(plan))]
    if not chats:
        texts = list(map(as_text, plans))
        return (given, texts) if given else _split_transcripts(texts)
    if len(chats) < len(plans):
        raise BadRow("one plan is a list of messages and another is not")
    count = 0
    while count < min(map(len, chats)) - 1 and len({chat[count] for chat in chats}) == 1:
        count += 1
    shared = _transcript(chats[0][:count])
    whole = shared if given in shared else "\n\n".join(filter(None, (given, shared)))
    return whole, [_transcript(chat[count:]) for chat in chats]


def _split_transcripts(texts: list[str]) -> tuple[str, list[str]]:
    """Where each plan is a whole transcript, they part at the assistant's last shared turn."""
    alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))
    shared, mark, _ = "".join(letters[0] for letters in alike).rpartition(_LAST_TURN)
    if not mark:
        return "", texts
    return shared.strip(), [text[len(shared + mark) :].strip() for text in texts]


def as_conversations(prompts: Any, plans: Sequence[Any]) -> list[Any] | None:
    """Chatbot Arena can give the user's turns as one list, and each side's as another."""
    questions, *sides = lists = [decoded(cell) for cell in (prompts, *plans)]
    if not all(isinstance(turns, list) and turns and not _messages(turns) for turns in lists):
        return None
    if any(len(answers) != len(questions) for answers in sides):
        raise BadRow("the prompt and the responses have different numbers of turns")
    return [
        [
            {"role": role, "content": text}
            for turn in zip(questions, answers, strict=True)
            for role, text in zip(("user", "assistant"), turn, strict=True)
        ]
        for answers in sides
    ]


def _messages(value: Any) -> list[Message]:
    value = decoded(value)
    items = value if isinstance(value, list) else [value]
    messages = []
    for item in items:
        if not isinstance(item, dict) or not ("role" in item or {"from", "value"} <= item.keys()):
            return []
        content = item.get("content", item.get("value"))
        parts = [_part(part) for part in (content if isinstance(content, list) else [content])]
        if calls := item.get("tool_calls"):
            parts.append(json.dumps(calls, ensure_ascii=False, default=str))
        messages.append((str(item.get("role") or item.get("from")), "\n".join(filter(None, parts))))
    return messages


def _part(part: Any) -> str:
    if not isinstance(part, dict):
        return as_text(part)
    return as_text(part.get("text")) if part.get("type") in (None, "text") else f"[{part['type']}]"


def _transcript(messages: Sequence[Message]) -> str:
    if len(messages) == 1:
        return messages[0][1]
    return "\n\n".join(f"{role.capitalize()}: {content}" for role, content in messages)
