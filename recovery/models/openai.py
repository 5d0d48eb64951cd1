"""OpenAI, and any server that speaks its chat completions."""

import json
import re
import secrets
from collections.abc import Iterator, Sequence
from typing import Any

import openai

from recovery import prompts
from recovery.models import openai_responses
from recovery.models.endpoint import Endpoint
from recovery.models.faults import Unfinished
from recovery.models.hosted import HostedModel
from recovery.models.protocol import Call, Image, Message, ModelOptions, Offer, Reply, Stop, Usage

OFFICIAL_URL = "https://api.openai.com/v1"
_STOPS: dict[str, Stop] = {
    "length": "length",
    "model_length": "length",
    "content_filter": "refusal",
}
# OpenRouter's, vLLM's and DeepSeek's.
_FAILURES = ("error", "abort", "insufficient_system_resource")
# Servers that send these beside a call want them back.
_REASONING_FIELDS = ("reasoning_content", "reasoning_details")


class OpenAIModel(HostedModel[openai.OpenAI]):
    def __init__(self, name: str, options: ModelOptions) -> None:
        endpoint = Endpoint.find("openai", name, OFFICIAL_URL)
        super().__init__(openai, openai.OpenAI, endpoint, options)
        # OpenAI's reasoning models reject the old name, and some other servers ignore the new.
        self._limit_name = "max_completion_tokens" if endpoint.url == OFFICIAL_URL else "max_tokens"

    def _request(self, messages: Sequence[Message], offer: Offer | None) -> Any:
        if offer and offer.screen:
            request = openai_responses.request_for(self._endpoint.model, messages, offer)
            request["max_output_tokens"] = self._options.max_tokens
            return self._client.responses.create(**request)
        try:
            return self._create(messages, offer)
        except openai.BadRequestError as error:
            # A gateway in front of a reasoning model.
            if error.param != "max_tokens" or error.code != "unsupported_parameter":
                raise
        self._limit_name = "max_completion_tokens"
        return self._create(messages, offer)

    def _create(self, messages: Sequence[Message], offer: Offer | None) -> Any:
        request: dict[str, Any] = {
            "model": self._endpoint.model,
            "messages": [turn for message in messages for turn in _turns(message)],
            self._limit_name: self._options.max_tokens,
        }
        if offer:
            request["tools"] = [
                {"type": "function", "function": function.model_dump()}
                for function in offer.functions
            ]
        return self._client.chat.completions.create(**request)

    def _usage(self, counts: Any, offer: Offer | None) -> Usage:
        names = ("input", "output") if offer and offer.screen else ("prompt", "completion")
        read, written, total = (getattr(counts, f"{n}_tokens", 0) or 0 for n in (*names, "total"))
        # Some servers count reasoning in the total alone. It is billed as output.
        return Usage(requests=1, input_tokens=read, output_tokens=max(written, total - read))

    def _read(self, response: Any, offer: Offer | None) -> Reply:
        if offer and offer.screen:
            return openai_responses.read_response(response)
        if error := getattr(response, "error", None):
            raise Unfinished(error)
        choice = response.choices[0]
        if (error := getattr(choice, "error", None)) or choice.finish_reason in _FAILURES:
            raise Unfinished(error or choice.finish_reason)
        message = choice.message
        stop: Stop = "refusal" if message.refusal else _STOPS.get(choice.finish_reason, "end")
        text = message.content or message.refusal
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part.get("type") == "text")
        calls = _calls(message.tool_calls or [])
        # Some servers file the whole answer under reasoning. Cut off, it is only a draft.
        only_reasoning = not text and not calls and stop == "end"
        if only_reasoning:
            text = getattr(message, "reasoning_content", None) or getattr(message, "reasoning", "")
        native = [_to_send_back(message, text, calls)] if calls else []
        return Reply(
            text=text or "", stop=stop, only_reasoning=only_reasoning, calls=calls, native=native
        )


def _calls(sent: Sequence[Any]) -> list[Call]:
    calls: dict[str, Call] = {}
    for each in sent:
        arguments = each.function.arguments or "{}"
        # Some servers give no id, or the same one to every call.
        unique = each.id if each.id and each.id not in calls else f"call_{secrets.token_hex(8)}"
        calls[unique] = Call(
            id=unique,
            name=each.function.name or "",
            arguments=arguments if isinstance(arguments, str) else json.dumps(arguments),
        )
    return list(calls.values())


def _to_send_back(message: Any, text: str | None, calls: Sequence[Call]) -> dict[str, Any]:
    """Servers reject a history that holds a malformed call, even one of their own."""
    tool_calls = []
    for call, sent in zip(calls, message.tool_calls, strict=True):
        function = {
            "name": re.sub(r"[^a-zA-Z0-9_-]", "_", call.name)[:64] or "unnamed",
            "arguments": "{}" if call.fields() is None else call.arguments,
        }
        signature = _present(sent, ("extra_content",))  # Gemini's, for its reasoning.
        tool_calls.append({"id": call.id, "type": "function", "function": function, **signature})
    reasoning = _present(message, _REASONING_FIELDS)
    return {"role": "assistant", "content": text or "", "tool_calls": tool_calls, **reasoning}


def _present(sent: Any, names: Sequence[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(sent, name, None)) is not None}


def _turns(message: Message) -> Iterator[dict[str, Any]]:
    if message.native:
        yield from message.native
        return
    # A tool's message cannot hold a picture.
    images = [image for result in message.results for image in result.images] + message.images
    answers = [
        {"role": "tool", "tool_call_id": result.call.id, "content": result.text}
        for result in message.results
    ]
    # Mistral's models reject a user's turn straight after a tool's.
    if answers and not images:
        if message.text:
            answers[-1]["content"] += f"\n\n{message.text}"
        yield from answers
        return
    if answers:
        yield from answers
        yield {"role": "assistant", "content": prompts.render("agent_before_picture")}
    yield {"role": message.role, "content": _content(message.text, images)}


def _content(text: str, images: Sequence[Image]) -> str | list[dict[str, Any]]:
    if not images:
        return text
    pictures = [{"type": "image_url", "image_url": {"url": image.url()}} for image in images]
    return [{"type": "text", "text": text}, *pictures] if text else [*pictures]
