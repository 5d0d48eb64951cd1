"""A model server on loopback that speaks the providers' APIs and says what a test tells it to."""

import json
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STALL = object()
HANG_UP = object()


@dataclass
class Raw:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Said:
    text: str
    stop: str = "end"


class Called:
    """Function calls in the form of whichever API asks. Arguments in a string are sent as such."""

    def __init__(self, *calls, stop="end"):
        self.calls = calls
        self.stop = stop


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    reply: object = None

    @property
    def turns(self):
        return [_words(turn) for turn in self.body.get("messages") or self.body["input"]]


def _words(part):
    if isinstance(part, list):
        return "".join(map(_words, part))
    if isinstance(part, dict):
        return _words(part.get("text") or part.get("content") or part.get("output") or "")
    return part


def failure(status, message="it went wrong", headers=None, **more):
    return Raw({"error": {"message": message, **more}}, status, headers or {})


def completion(message, finish_reason="stop"):
    choice = {
        "index": 0,
        "message": {"role": "assistant", **message},
        "finish_reason": finish_reason,
    }
    usage = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}
    body = {"id": _new_id("chat"), "object": "chat.completion", "created": 0, "model": "scripted"}
    return Raw({**body, "choices": [choice], "usage": usage})


def tool_call(name, /, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}
    return completion({"content": None, "tool_calls": [call]}, "tool_calls")


def response(kind, **fields):
    """A reply of OpenAI's Responses API, with one item."""
    name = uuid.uuid4().hex
    item = {"type": kind, "id": name, "call_id": f"call_{name}", "status": "completed", **fields}
    return Raw({"id": f"resp_{name}", "object": "response", "created_at": 0, "output": [item]})


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def anthropic_message(*blocks, stop="tool_use"):
    thinking = {"type": "thinking", "thinking": "a draft", "signature": _new_id("signed")}
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": "scripted"}
    usage = {"input_tokens": 11, "output_tokens": 7}
    return Raw({**message, "content": [thinking, *blocks], "stop_reason": stop, "usage": usage})


def tool_use(name, fields, **more):
    block = {"type": "tool_use", "id": _new_id("toolu"), "caller": {"type": "direct"}}
    return {**block, "name": name, "input": fields, **more}


def toolset_use(name, **fields):
    return tool_use(name, fields, toolset_name="computer")


def openai_response(*items, status="completed"):
    reasoning = {"type": "reasoning", "id": _new_id("rs"), "summary": []}
    body = {"id": _new_id("resp"), "object": "response", "created_at": 0, "model": "scripted"}
    body |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "status": status}
    body["output"] = [reasoning | {"encrypted_content": _new_id("signed")}, *items]
    body["usage"] = {
        "input_tokens": 11,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": 7,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": 18,
    }
    return Raw(body)


def computer_call(**fields):
    call = {"type": "computer_call", "id": _new_id("cu"), "call_id": _new_id("call")}
    return {**call, "status": "completed", "pending_safety_checks": [], **fields}


def preferring(word):
    """Answers the rerank request: the plan that has this word wins."""

    def ranking(request):
        scores = enumerate(float(word in plan) for plan in request.body["documents"])
        return Raw({"results": [{"index": at, "relevance_score": score} for at, score in scores]})

    return ranking


def _calls_in_the_apis_form(called, path):
    cut_off = called.stop == "length"
    if path.endswith("/messages"):
        uses = [tool_use(name, fields) for name, fields in called.calls]
        return anthropic_message(*uses, stop="max_tokens" if cut_off else "tool_use")
    functions = [
        {"name": name, "arguments": fields if isinstance(fields, str) else json.dumps(fields)}
        for name, fields in called.calls
    ]
    if path.endswith("/responses"):
        items = [{"type": "function_call", "call_id": _new_id("call"), **f} for f in functions]
        return openai_response(*items, status="incomplete" if cut_off else "completed")
    calls = [{"id": _new_id("call"), "type": "function", "function": f} for f in functions]
    return completion({"content": None, "tool_calls": calls}, "length" if cut_off else "tool_calls")


def _in_the_apis_form(said, path):
    if path.endswith("/responses"):
        part = {"type": "output_text", "text": said.text, "annotations": []}
        if said.stop == "refusal":
            part = {"type": "refusal", "refusal": said.text}
        message = {"type": "message", "id": _new_id("msg"), "role": "assistant", "content": [part]}
        status = "incomplete" if said.stop == "length" else "completed"
        return openai_response(message | {"status": status}, status=status)
    if path.endswith("/chat/completions"):
        reasons = {"end": "stop", "length": "length", "refusal": "content_filter"}
        return completion({"content": said.text}, reasons[said.stop])
    reasons = {"end": "end_turn", "length": "max_tokens", "refusal": "refusal"}
    return anthropic_message({"type": "text", "text": said.text}, stop=reasons[said.stop])


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        reply = self.server.next_reply(request)
        if reply is STALL:
            self.server.closing.wait()
        if reply is STALL or reply is HANG_UP:
            return
        if isinstance(reply, dict):
            reply = json.dumps(reply)
        if isinstance(reply, str):
            reply = Said(reply)
        if isinstance(reply, Said):
            reply = _in_the_apis_form(reply, self.path)
        if isinstance(reply, Called):
            reply = _calls_in_the_apis_form(reply, self.path)
        request.reply = reply.body
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        headers = {"content-type": "application/json", "content-length": len(content)}
        for name, value in (headers | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class ScriptedServer(ThreadingHTTPServer):
    """Replies are given in order and the last one repeats. A callable is given the request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []
        self.replies = []
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def will_say(self, *replies):
        self.replies = list(replies)

    def spec(self, provider="openai"):
        return f"{provider}:scripted@{self.url}{'/v1' if provider == 'openai' else ''}"

    def next_reply(self, request):
        self.requests.append(request)
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        return reply(request) if callable(reply) else reply

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()
