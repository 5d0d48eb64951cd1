"""What the providers' APIs ask of a conversation: their SDKs' types, and the pairing of calls."""

import json
import types
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import Annotated, Literal, NotRequired, Required, Union, get_args, get_origin

from anthropic.types import Message, message_create_params
from anthropic.types.beta import message_create_params as beta_create_params
from openai.types.chat import ChatCompletion, completion_create_params
from openai.types.responses import Response, response_create_params
from typing_extensions import get_type_hints, is_typeddict


@cache
def _fields(kind):
    hints = get_type_hints(kind, include_extras=True)
    return hints, {name for name, hint in hints.items() if get_origin(hint) is Required}


def conforms(value, kind):
    """Pydantic would let unknown keys pass, and leave an `Iterable` unread."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Annotated, Required, NotRequired):
        return conforms(value, arguments[0])
    if origin in (Union, types.UnionType):
        return any(conforms(value, option) for option in arguments)
    if origin is Literal:
        return value in arguments
    if is_typeddict(kind):
        hints, required = _fields(kind)
        has_keys = isinstance(value, dict) and required <= set(value) <= set(hints)
        return has_keys and all(conforms(item, hints[name]) for name, item in value.items())
    if origin is dict:
        return isinstance(value, dict) and all(conforms(v, arguments[1]) for v in value.values())
    if isinstance(origin, type) and issubclass(origin, Iterable):
        return isinstance(value, list) and all(conforms(item, arguments[0]) for item in value)
    return isinstance(value, (int, float) if kind is float else origin or kind)


def assert_valid(requests):
    """Each request that offers tools, and the reply that was scripted for it."""
    with_tools = [request for request in requests if "tools" in request.body]
    assert with_tools
    for request in with_tools:
        check = {"completions": _chat, "messages": _anthropic, "responses": _responses}
        reply_type = check[request.path.rpartition("/")[2]](request, requests)
        if "error" not in request.reply:
            reply_type.model_validate(request.reply)


def _chat(request, _):
    assert conforms(request.body, completion_create_params.CompletionCreateParamsNonStreaming)
    roles = [message["role"] for message in request.body["messages"]]
    assert ("tool", "user") not in pairwise(roles), "Mistral rejects this order"
    waiting = []
    for message in request.body["messages"]:
        if message["role"] == "tool":
            assert message["tool_call_id"] == waiting.pop(0)
            continue
        assert not waiting
        for call in message.get("tool_calls", []):
            assert isinstance(json.loads(call["function"]["arguments"]), dict)
            waiting.append(call["id"])
    assert not waiting
    return ChatCompletion


def _anthropic(request, requests):
    params = beta_create_params if "anthropic-beta" in request.headers else message_create_params
    assert conforms(request.body, params.MessageCreateParamsNonStreaming)
    messages = request.body["messages"]
    assert [m["role"] for m in messages] == ["user", "assistant"] * (len(messages) // 2) + ["user"]
    replies = [each.reply.get("content") for each in requests]
    for said, answer in zip(messages[1::2], messages[2::2], strict=True):
        uses = [block for block in said["content"] if block["type"] == "tool_use"]
        results = [block for block in answer["content"] if block["type"] == "tool_result"]
        assert results == answer["content"][: len(uses)]
        assert [(use["id"], use.get("toolset_name")) for use in uses] == [
            (result["tool_use_id"], result.get("toolset_name")) for result in results
        ]
        assert not uses or said["content"] in replies, "its thinking must come back unchanged"
    return Message


def _responses(request, requests):
    assert conforms(request.body, response_create_params.ResponseCreateParamsNonStreaming)
    items = request.body["input"]
    calls = [item for item in items if item.get("type", "").endswith("_call")]
    outputs = [item for item in items if item.get("type", "").endswith("_output")]
    assert [(f"{call['type']}_output", call["call_id"]) for call in calls] == [
        (output["type"], output["call_id"]) for output in outputs
    ]
    assert not any(call.get("pending_safety_checks") for call in calls)
    for call in calls:
        whole = next(r.reply["output"] for r in requests if call in r.reply.get("output", []))
        start = items.index(whole[0])
        assert items[start : start + len(whole)] == whole, "its reasoning must come back too"
    return Response
