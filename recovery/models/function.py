"""A user's own function from a prompt to a reply, as a language model."""

from collections.abc import Callable, Sequence

from recovery.models.protocol import Message, ModelError, Reply


class FunctionModel:
    def __init__(self, function: Callable[[str], str]) -> None:
        self.name = getattr(function, "__name__", "the model")
        self._function = function

    def complete(self, messages: Sequence[Message]) -> Reply:
        reply = self._function("\n\n".join(message.text for message in messages))
        if not isinstance(reply, str):
            raise ModelError(f"{self.name} returned {type(reply).__name__}, not text")
        return Reply(text=reply)
