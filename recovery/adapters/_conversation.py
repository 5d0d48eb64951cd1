"""For frameworks that show the whole conversation each time, and not what is new in it."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from recovery.guard.in_process import SIGNATURE, Guard
from recovery.guard.supervision import joined


@dataclass
class _Conversation:
    heard: list[str] = field(default_factory=list)
    # What the latest message brought, until the agent is given it.
    advice: str | None = None
    turn: threading.Lock = field(default_factory=threading.Lock)


# Kept by guard, since one conversation may pass through several agents and runs.
_conversations: WeakKeyDictionary[Guard, _Conversation] = WeakKeyDictionary()


def tell_what_is_new(guard: Guard, users_messages: Iterable[str]) -> None:
    """Each message is told once, since hearing from the user ends a pause and may bring plans."""
    # Advice goes to the model in the user's role, and must not count as the user's request.
    messages = [text for text in users_messages if text and not text.startswith(SIGNATURE)]
    conversation = _conversations.setdefault(guard, _Conversation())
    with conversation.turn:
        if new := messages[_count_heard(conversation.heard, messages) :]:
            for text in new:
                conversation.advice = guard.tell(text)
            conversation.heard = messages


def with_news(guard: Guard, advice: str | None = None) -> str | None:
    """`advice`, after any that the user's latest message brought and the agent has not had."""
    conversation = _conversations.setdefault(guard, _Conversation())
    with conversation.turn:
        waiting, conversation.advice = conversation.advice, None
    return joined([waiting, advice])


def _count_heard(heard: list[str], messages: list[str]) -> int:
    """The conversation's start may have been trimmed since."""
    counts = range(min(len(heard), len(messages)), 0, -1)
    return next((count for count in counts if heard[-count:] == messages[:count]), 0)
