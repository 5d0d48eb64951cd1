"""Anthropic's Messages API."""

import json
import re
from collections.abc import Sequence
from typing import Any

import anthropic

from recovery.models.endpoint import Endpoint
from recovery.models.faults import Unfinished
from recovery.models.hosted import HostedModel
from recovery.models.protocol import (
    Call,
    ContextOverflow,
    Image,
    Message,
    ModelOptions,
    Offer,
    Reply,
    Result,
    Stop,
    Usage,
)

OFFICIAL_URL = "https://api.anthropic.com"
_STOPS: dict[str, Stop] = {"max_tokens": "length", "refusal": "refusal"}
# Neither leaves an answer, and the calls of the second must not be run.
_FAILURES = ("pause_turn", "schema_enforcement_failed")
_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_RETURNED = ("thinking", "redacted_thinking", "text", "tool_use")
# Newest first, each with its beta. A model that lacks one is offered the next.
_COMPUTER_TOOLS = (
    ("computer_toolset_20260801", None),
    ("computer_20251124", "computer-use-2025-11-24"),
    ("computer_20250124", "computer-use-2025-01-24"),
)
# Some models tie a thinking block to all that came before it, which trimming changes.
_STALE_THINKING = re.compile(r"(?=.*thinking).*(signature|binding|conversation)", re.S)
_BINDING_BETA = "thinking-binding-controls-2026-08-01"
_DROP_STALE = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}


class AnthropicModel(HostedModel[anthropic.Anthropic]):
    def __init__(self, name: str, options: ModelOptions) -> None:
        endpoint = Endpoint.find("anthropic", name, OFFICIAL_URL)
        super().__init__(anthropic, anthropic.Anthropic, endpoint, options)
        self._computer_version = 0
        self._drops_stale_thinking = False

    def _request(self, messages: Sequence[Message], offer: Offer | None) -> Any:
        while True:
            # Read once, since other threads may change them.
            version, drops_stale = self._computer_version, self._drops_stale_thinking
            try:
                return self._create(messages, offer, version, drops_stale)
            except anthropic.BadRequestError as error:
                has_older = offer and offer.screen and version + 1 < len(_COMPUTER_TOOLS)
                if has_older and _COMPUTER_TOOLS[version][0] in str(error):
                    self._computer_version = max(self._computer_version, version + 1)
                elif offer and not drops_stale and _STALE_THINKING.match(str(error)):
                    self._drops_stale_thinking = True
                else:
                    raise

    def _create(
        self, messages: Sequence[Message], offer: Offer | None, version: int, drops_stale: bool
    ) -> Any:
        system = "\n\n".join(message.text for message in messages if message.role == "system")
        request: dict[str, Any] = {
            "model": self._endpoint.model,
            "max_tokens": self._options.max_tokens,
            "system": system or anthropic.omit,
            "messages": [
                {"role": message.role, "content": _content(message)}
                for message in messages
                if message.role != "system"
            ],
        }
        betas = []
        if offer:
            request["tools"] = [
                {"name": f.name, "description": f.description, "input_schema": f.parameters}
                for f in offer.functions
            ]
        if offer and offer.screen:
            kind, beta = _COMPUTER_TOOLS[version]
            computer: dict[str, Any] = {"type": kind}
            if beta:
                width, height = offer.screen
                computer.update(name="computer", display_width_px=width, display_height_px=height)
                betas.append(beta)
            request["tools"].append(computer)
        if offer and drops_stale:
            request["thinking"] = _DROP_STALE
            betas.append(_BINDING_BETA)
        if betas:
            request["extra_headers"] = {"anthropic-beta": ",".join(betas)}
        return self._client.messages.create(**request)

    def _usage(self, counts: Any, offer: Offer | None) -> Usage:
        return Usage(
            requests=1,
            input_tokens=sum(getattr(counts, name, 0) or 0 for name in _INPUT_COUNTS),
            output_tokens=getattr(counts, "output_tokens", 0) or 0,
        )

    def _read(self, response: Any, offer: Offer | None) -> Reply:
        if response.stop_reason == "model_context_window_exceeded":
            raise ContextOverflow(f"the request is too long for {self.name} to finish its reply")
        if response.stop_reason in _FAILURES:
            raise Unfinished(response.stop_reason)
        blocks = [
            block.to_dict(exclude_none=True, warnings=False)
            for block in response.content
            # The API sends blank text blocks, and rejects them.
            if block.type in _RETURNED and (block.type != "text" or block.text.strip())
        ]
        return Reply(
            text="".join(block.text for block in response.content if block.type == "text"),
            stop=_STOPS.get(response.stop_reason, "end"),
            calls=[_call(block) for block in blocks if block["type"] == "tool_use"],
            native=blocks,
        )


def _call(block: dict[str, Any]) -> Call:
    call = Call(id=block["id"], name=block["name"], arguments=json.dumps(block["input"]))
    if block.get("toolset_name") == "computer":
        call.kind = "anthropic_toolset"
    elif call.name == "computer":
        call.kind = "anthropic_computer"
    return call


def _content(message: Message) -> list[dict[str, Any]]:
    # Results must come first.
    return message.native or [
        *map(_result, message.results),
        *_blocks(message.text, message.images),
    ]


def _result(result: Result) -> dict[str, Any]:
    block = {
        "type": "tool_result",
        "tool_use_id": result.call.id,
        "content": _blocks(result.text, result.images),
        "is_error": result.failed,
    }
    return block | ({"toolset_name": "computer"} if result.call.kind == "anthropic_toolset" else {})


def _blocks(text: str, images: Sequence[Image]) -> list[dict[str, Any]]:
    blocks: list[dict[str, Any]] = [
        {
            "type": "image",
            "source": {"type": "base64", "media_type": image.media_type, "data": image.base64()},
        }
        for image in images
    ]
    # The API rejects an empty text block.
    return [*blocks, {"type": "text", "text": text}] if text else blocks
