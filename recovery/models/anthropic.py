"""Anthropic's Messages API."""

from collections.abc import Sequence
from typing import Any

import anthropic

from recovery.models.endpoint import Endpoint
from recovery.models.hosted import HostedModel
from recovery.models.protocol import Message, ModelOptions, Reply, Stop, Usage

OFFICIAL_URL = "https://api.anthropic.com"
_STOPS: dict[str, Stop] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}
_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class AnthropicModel(HostedModel):
    def __init__(self, name: str, options: ModelOptions) -> None:
        endpoint = Endpoint.find("anthropic", name, OFFICIAL_URL)
        super().__init__(anthropic, endpoint, options)
        self._client = anthropic.Anthropic(
            api_key=endpoint.key, base_url=endpoint.url, timeout=options.timeout, max_retries=0
        )

    def _request(self, messages: Sequence[Message]) -> Any:
        system = "\n\n".join(message.text for message in messages if message.role == "system")
        turns: Any = [
            {"role": message.role, "content": _content(message)}
            for message in messages
            if message.role != "system"
        ]
        return self._client.messages.create(
            model=self._endpoint.model,
            max_tokens=self._options.max_tokens,
            system=system or anthropic.omit,
            messages=turns,
        )

    def _read(self, response: Any) -> Reply:
        usage = Usage(
            requests=1,
            input_tokens=sum(getattr(response.usage, name, 0) or 0 for name in _INPUT_COUNTS),
            output_tokens=getattr(response.usage, "output_tokens", 0) or 0,
        )
        text = "".join(block.text for block in response.content if block.type == "text")
        return Reply(text=text, stop=_STOPS.get(response.stop_reason, "end"), usage=usage)


def _content(message: Message) -> list[dict[str, Any]]:
    blocks: list[dict[str, Any]] = [
        {
            "type": "image",
            "source": {"type": "base64", "media_type": image.media_type, "data": image.base64()},
        }
        for image in message.images
    ]
    # The API rejects an empty text block.
    return [*blocks, {"type": "text", "text": message.text}] if message.text else blocks
