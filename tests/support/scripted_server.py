"""A model server on loopback that speaks both APIs and says what a test tells it to."""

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


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def turns(self):
        contents = [message.get("content") or "" for message in self.body["messages"]]
        return [
            content if isinstance(content, str) else "".join(b.get("text", "") for b in content)
            for content in contents
        ]


def failure(status, message="it went wrong", headers=None, **more):
    return Raw({"error": {"message": message, **more}}, status, headers or {})


def completion(message, finish_reason="stop"):
    choice = {
        "index": 0,
        "message": {"role": "assistant", **message},
        "finish_reason": finish_reason,
    }
    usage = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}
    return Raw({"choices": [choice], "usage": usage})


def tool_call(name, /, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}
    return completion({"content": None, "tool_calls": [call]}, "tool_calls")


def response(kind, **fields):
    """A reply of OpenAI's Responses API, with one item."""
    name = uuid.uuid4().hex
    item = {"type": kind, "id": name, "call_id": f"call_{name}", "status": "completed", **fields}
    return Raw({"id": f"resp_{name}", "object": "response", "created_at": 0, "output": [item]})


def preferring(word):
    """Answers the rerank request: the plan that has this word wins."""

    def ranking(request):
        scores = enumerate(float(word in plan) for plan in request.body["documents"])
        return Raw({"results": [{"index": at, "relevance_score": score} for at, score in scores]})

    return ranking


def _in_the_apis_form(said, path):
    if path.endswith("/chat/completions"):
        reasons = {"end": "stop", "length": "length", "refusal": "content_filter"}
        return completion({"content": said.text}, reasons[said.stop])
    reasons = {"end": "end_turn", "length": "max_tokens", "refusal": "refusal"}
    return Raw(
        {
            "type": "message",
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "a draft", "signature": "s"},
                {"type": "text", "text": said.text},
            ],
            "stop_reason": reasons[said.stop],
            "usage": {"input_tokens": 11, "output_tokens": 7},
        }
    )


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
