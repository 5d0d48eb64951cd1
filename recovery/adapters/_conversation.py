"""For frameworks that show the whole conversation each time, and not what is new in it."""

import threading
from collections.abc import Iterable
from weakref import WeakKeyDictionary

from recovery.guard.in_process import Guard

# A reminder goes to the model in the user's role, and must not count as the user's request.
_OURS = "[recovery guard]"

# Kept by guard, since one conversation may pass through several agents and runs.
_heard: WeakKeyDictionary[Guard, list[str]] = WeakKeyDictionary()
_lock = threading.Lock()


def tell_what_is_new(guard: Guard, users_messages: Iterable[str]) -> None:
    """Each message is told once, since hearing from the user ends a pause."""
    messages = [text for text in users_messages if text and not text.startswith(_OURS)]
    with _lock:
        heard = _heard.get(guard, [])
        if messages == heard[max(len(heard) - len(messages), 0) :]:
            return  # The same, or with its start trimmed.
        for text in messages[len(heard) :] if messages[: len(heard)] == heard else messages:
            guard.tell(text)
        _heard[guard] = messages
