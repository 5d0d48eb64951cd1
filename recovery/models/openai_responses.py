"""OpenAI's Responses API, the only one of theirs that has the computer tool.

Nothing is stored on the server: each request carries the conversation, so that it can be trimmed.
"""

import io
import json
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import PIL.Image

from recovery.models.faults import Unfinished
from recovery.models.protocol import Call, Image, Message, Offer, Reply, Result, Stop

_RETURNED = ("reasoning", "message", "function_call", "computer_call")


def request_for(model: str, messages: Sequence[Message], offer: Offer) -> dict[str, Any]:
    assert offer.screen
    computer: dict[str, Any] = {"type": "computer"}
    request: dict[str, Any] = {"model": model, "store": False}
    if model.startswith("computer-use-preview"):
        width, height = offer.screen
        display = {"display_width": width, "display_height": height, "environment": "linux"}
        computer = {"type": "computer_use_preview", **display}
        request["truncation"] = "auto"  # That model takes no other.
    functions = [{"type": "function", "strict": False, **f.model_dump()} for f in offer.functions]
    items = [item for message in messages for item in _items(message)]
    return {**request, "tools": [computer, *functions], "input": items}


def read_response(response: Any) -> Reply:
    if response.error:
        raise Unfinished(response.error, getattr(response.error, "code", None))
    if response.status in ("failed", "cancelled", "queued", "in_progress"):
        raise Unfinished(response.status)
    items = [_as_input(item) for item in response.output if item.type in _RETURNED]
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    reason = getattr(response.incomplete_details, "reason", None)
    stop: Stop = "end"
    if reason == "content_filter" or any(part["type"] == "refusal" for part in parts):
        stop = "refusal"
    elif "incomplete" in (response.status, *(item.get("status") for item in items)):
        stop = "length"
    return Reply(
        text="".join(part.get("text") or part.get("refusal") or "" for part in parts),
        stop=stop,
        calls=[_call(item) for item in items if item["type"].endswith("_call")],
        native=items,
    )


def _as_input(item: Any) -> dict[str, Any]:
    fields = item.to_dict(warnings=False).items()
    return {name: value for name, value in fields if value is not None and name != "created_by"}


def _call(item: dict[str, Any]) -> Call:
    if item["type"] == "function_call":
        return Call(id=item["call_id"], name=item["name"], arguments=item["arguments"])
    checks = item.get("pending_safety_checks") or []
    actions = item.get("actions") or [item.get("action")]
    return Call(
        id=item["call_id"],
        name="computer",
        arguments=json.dumps({"actions": actions if isinstance(actions, list) else [actions]}),
        kind="openai_computer",
        warnings=[check.get("message") or check.get("code") or check["id"] for check in checks],
    )


def _items(message: Message) -> Iterator[dict[str, Any]]:
    if message.native:
        yield from message.native
        return
    yield from map(_output, message.results)
    # A computer call is answered with a picture alone, so its words follow.
    notes = [
        result.text if result.images else f"{result.text}\n(its picture is left blank)"
        for result in message.results
        if result.call.kind != "function"
    ]
    text = "\n\n".join(filter(None, [*notes, message.text]))
    if message.images:
        yield {"role": message.role, "content": _parts(text, message.images)}
    elif text:
        yield {"role": message.role, "content": text}


def _output(result: Result) -> dict[str, Any]:
    if result.call.kind == "function":
        output = _parts(result.text, result.images) if result.images else result.text
        return {"type": "function_call_output", "call_id": result.call.id, "output": output}
    image = result.images[-1] if result.images else _blank()
    screenshot = {"type": "computer_screenshot", "image_url": image.url()}
    return {"type": "computer_call_output", "call_id": result.call.id, "output": screenshot}


def _parts(text: str, images: Sequence[Image]) -> list[dict[str, Any]]:
    pictures = [{"type": "input_image", "image_url": i.url(), "detail": "auto"} for i in images]
    return [{"type": "input_text", "text": text}, *pictures]


@cache
def _blank() -> Image:
    png = io.BytesIO()
    PIL.Image.new("RGB", (32, 32), "gray").save(png, "PNG")
    return Image(data=png.getvalue())
