"""What every language model looks like to the rest of the project."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from pydantic import BaseModel

from recovery import defaults
from reward_model.preferences import Text
from reward_model.support.errors import InputError

Stop = Literal["end", "length", "refusal"]


class ModelError(RuntimeError):
    """One request failed for good. Another may work."""


class ContextOverflow(ModelError):
    """A shorter request may work."""


class ModelUnavailable(ModelError, InputError):
    """No request can work until the user mends something: a key, an address or a name."""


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


class Message(BaseModel):
    role: Literal["system", "user", "assistant"]
    text: Text
    images: list[Image] = []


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
    usage: Usage = Usage(requests=1)


class LanguageModel(Protocol):
    name: str

    def complete(self, messages: Sequence[Message]) -> Reply: ...


class Metered:
    """A model whose usage is added to a tally, so that trials can share one model."""

    def __init__(self, model: LanguageModel, tally: Usage) -> None:
        self.name = model.name
        self._model = model
        self._tally = tally

    def complete(self, messages: Sequence[Message]) -> Reply:
        reply = self._model.complete(messages)
        self._tally.add(reply.usage)
        return reply
