"""What every language model looks like to the rest of the project."""

import base64
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeGuard

from pydantic import BaseModel

from recovery import defaults
from reward_model.preferences import Text
from reward_model.support.errors import InputError

Stop = Literal["end", "length", "refusal"]
# Of a server's response. A reply of 128,000 tokens is under a tenth of it.
MAX_REPLY_BYTES = 8_000_000


class ModelError(RuntimeError):
    """One request failed for good. Another may work."""

    # What was paid for all the same.
    usage: "Usage | None" = None


class ContextOverflow(ModelError):
    """A shorter request may work."""


class ModelUnavailable(ModelError, InputError):
    """No request can work until the user mends something: a key, an address or a name."""


class ToolsRejected(ModelUnavailable):
    """A request that offers no tools may work."""


@dataclass(frozen=True)
class ModelOptions:
    max_tokens: int = defaults.MAX_TOKENS
    timeout: float = defaults.MODEL_TIMEOUT
    retries: int = 4


class Image(BaseModel):
    data: bytes
    media_type: Literal["image/png", "image/jpeg"] = "image/png"

    def base64(self) -> str:
        return base64.b64encode(self.data).decode()

    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64()}"


class Function(BaseModel):
    name: str
    description: str
    parameters: dict[str, Any]


class Offer(BaseModel):
    functions: list[Function]
    # A width and a height, to offer the provider's own computer-use tool as well.
    screen: tuple[int, int] | None = None


class Call(BaseModel):
    id: Text
    name: Text
    # As the model wrote them, so perhaps not JSON.
    arguments: Text
    kind: Literal["function", "anthropic_toolset", "anthropic_computer", "openai_computer"] = (
        "function"
    )
    # What the provider wants a person to confirm before the call is run.
    warnings: list[Text] = []

    def fields(self) -> dict[str, Any] | None:
        """None unless the arguments are one whole JSON object."""
        try:
            fields = json.loads(self.arguments)
        except (ValueError, RecursionError):
            return None
        return fields if isinstance(fields, dict) else None


class Result(BaseModel):
    call: Call
    text: Text
    images: list[Image] = []
    failed: bool = False


class Message(BaseModel):
    role: Literal["system", "user", "assistant"]
    text: Text
    images: list[Image] = []
    # A reply's `native`, which is sent in place of the text.
    native: list[dict[str, Any]] = []
    # One for each call in the message before.
    results: list[Result] = []


class Usage(BaseModel):
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def add(self, other: "Usage") -> None:
        self.requests += other.requests
        self.input_tokens += other.input_tokens
        self.output_tokens += other.output_tokens


class Reply(BaseModel):
    text: Text
    stop: Stop = "end"
    # The server sent no answer, so `text` is the model's reasoning and may hold drafts.
    only_reasoning: bool = False
    usage: Usage = Usage(requests=1)
    calls: list[Call] = []
    # The reply as its API wants it back: calls, thinking blocks and reasoning items.
    native: list[dict[str, Any]] = []


class LanguageModel(Protocol):
    name: str

    def complete(self, messages: Sequence[Message]) -> Reply: ...


class ToolModel(LanguageModel, Protocol):
    calls_tools: bool

    def call(self, messages: Sequence[Message], offer: Offer) -> Reply: ...


def calls_tools(model: LanguageModel) -> TypeGuard[ToolModel]:
    return getattr(model, "calls_tools", False)


class Tally(Protocol):
    def add(self, other: Usage, /) -> None: ...


class Metered:
    """A model whose usage is added to a tally, so that trials can share one model."""

    def __init__(self, model: LanguageModel, tally: Tally) -> None:
        self.name = model.name
        self.calls_tools = calls_tools(model)
        self._model = model
        self._tally = tally

    def complete(self, messages: Sequence[Message]) -> Reply:
        return self._counted(lambda: self._model.complete(messages))

    def call(self, messages: Sequence[Message], offer: Offer) -> Reply:
        model = self._model
        if not calls_tools(model):
            raise ToolsRejected(f"{self.name} has no tool calls")
        return self._counted(lambda: model.call(messages, offer))

    def _counted(self, ask: Callable[[], Reply]) -> Reply:
        try:
            reply = ask()
        except ModelError as error:
            if error.usage and error.usage.requests:
                self._tally.add(error.usage)
            raise
        self._tally.add(reply.usage)
        return reply
