"""OpenAI, and any server that speaks its chat completions."""

from collections.abc import Sequence
from typing import Any

import openai

from recovery.models.endpoint import Endpoint
from recovery.models.hosted import HostedModel
from recovery.models.protocol import Message, ModelOptions, Reply, Stop, Usage

OFFICIAL_URL = "https://api.openai.com/v1"
_STOPS: dict[str, Stop] = {"length": "length", "content_filter": "refusal"}


class OpenAIModel(HostedModel):
    def __init__(self, name: str, options: ModelOptions) -> None:
        endpoint = Endpoint.find("openai", name, OFFICIAL_URL)
        super().__init__(openai, endpoint, options)
        self._client = openai.OpenAI(
            api_key=endpoint.key, base_url=endpoint.url, timeout=options.timeout, max_retries=0
        )
        # OpenAI's reasoning models reject the old name, and some other servers ignore the new.
        self._limit_name = "max_completion_tokens" if endpoint.url == OFFICIAL_URL else "max_tokens"

    def _request(self, messages: Sequence[Message]) -> Any:
        try:
            return self._create(messages)
        except openai.BadRequestError as error:
            # A gateway in front of a reasoning model.
            if error.param != "max_tokens" or error.code != "unsupported_parameter":
                raise
        self._limit_name = "max_completion_tokens"
        return self._create(messages)

    def _create(self, messages: Sequence[Message]) -> Any:
        request: dict[str, Any] = {
            "model": self._endpoint.model,
            "messages": [{"role": m.role, "content": _content(m)} for m in messages],
            self._limit_name: self._options.max_tokens,
        }
        return self._client.chat.completions.create(**request)

    def _read(self, response: Any) -> Reply:
        choice = response.choices[0]
        message = choice.message
        stop: Stop = "refusal" if message.refusal else _STOPS.get(choice.finish_reason, "end")
        text = message.content or message.refusal
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part.get("type") == "text")
        if not text and stop == "end":
            # Some servers file the whole answer under reasoning. Cut off, it is only a draft.
            text = getattr(message, "reasoning_content", None) or getattr(message, "reasoning", "")
        usage = Usage(
            requests=1,
            input_tokens=getattr(response.usage, "prompt_tokens", 0) or 0,
            output_tokens=getattr(response.usage, "completion_tokens", 0) or 0,
        )
        return Reply(text=text or "", stop=stop, usage=usage)


def _content(message: Message) -> str | list[dict[str, Any]]:
    if not message.images:
        return message.text
    urls = [f"data:{image.media_type};base64,{image.base64()}" for image in message.images]
    images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return [{"type": "text", "text": message.text}, *images]
