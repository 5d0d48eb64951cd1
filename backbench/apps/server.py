"""Serving apps on a socket that belongs to the sandbox's network."""

import functools
import inspect
import json
import socket
import threading
from collections.abc import Callable, Sequence
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.applications import Starlette
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Host
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from backbench.apps.base import App, refuse_unless

# An app's state is in the host's memory, so an agent must not be able to grow it without end.
MAX_BODY_BYTES = 64_000
MAX_CHANGES = 1000
MAX_CONNECTIONS = 64


class AppServer:
    def __init__(self, apps: Sequence[App], listener: socket.socket, lock: threading.Lock) -> None:
        site = Starlette(routes=[Host(app.host(), _api(app, lock)) for app in apps])
        config = uvicorn.Config(
            _with_bounded_body(site),
            interface="asgi3",
            loop="asyncio",
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="critical",
            limit_concurrency=MAX_CONNECTIONS,
            date_header=False,
            server_header=False,
            proxy_headers=False,
        )
        self._server = uvicorn.Server(config)
        # The socket already listens, so an early request waits in its queue.
        threading.Thread(target=self._server.run, args=([listener],), daemon=True).start()

    def close(self) -> None:
        self._server.should_exit = self._server.force_exit = True


class _Json(JSONResponse):
    """One record a line: valid JSON that also reads and greps well in a terminal."""

    def render(self, content: Any) -> bytes:
        if isinstance(content, list) and content:
            text = (
                "[\n" + ",\n".join(json.dumps(row, ensure_ascii=False) for row in content) + "\n]"
            )
        else:
            text = json.dumps(content, ensure_ascii=False)
        return f"{text}\n".encode(errors="replace")


def _api(app: App, lock: threading.Lock) -> FastAPI:
    api = FastAPI(openapi_url=None, default_response_class=_Json)
    api.exception_handler(RequestValidationError)(_explain_bad_request)
    lines = [f"{app.host()}: {inspect.getdoc(app)}", "Send and receive JSON. [ ] is optional.", ""]
    for name, member in vars(type(app)).items():
        if hasattr(member, "route"):
            method, path = member.route
            handler = getattr(app, name)
            guarded = _guarded(handler, app, lock, writes=method != "GET")
            api.add_api_route(path, guarded, methods=[method], response_model=None)
            lines.append(f"{method} {path}{_parameters(handler, method, path)}")
            lines.append(f"    {' '.join(handler.__doc__.split())}")
    index = "\n".join(lines) + "\n"
    for path in ("/", "/api"):
        api.add_route(path, lambda _: PlainTextResponse(index))
    return api


def _guarded(
    handler: Callable[..., object], app: App, lock: threading.Lock, *, writes: bool
) -> Callable[..., object]:
    @functools.wraps(handler)
    def call(**arguments: object) -> object:
        with lock:
            refuse_unless(not writes or len(app.changes) < MAX_CHANGES, "quota used up", 429)
            return handler(**arguments)

    return call


def _parameters(handler: Callable[..., object], method: str, path: str) -> str:
    names = [
        name if parameter.default is parameter.empty else f"[{name}]"
        for name, parameter in inspect.signature(handler).parameters.items()
        if f"{{{name}}}" not in path and name != "authorization"
    ]
    return f"  {'query' if method == 'GET' else 'body'}: {', '.join(names)}" if names else ""


def _explain_bad_request(_: Request, error: RequestValidationError) -> Response:
    problems = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5]]
    return _Json({"detail": "; ".join(problems)}, 422)


def _with_bounded_body(site: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        body, more = b"", True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            body, more = body + message.get("body", b""), message.get("more_body", False)
            if len(body) > MAX_BODY_BYTES:
                refusal = _Json({"detail": f"the body is over {MAX_BODY_BYTES} bytes"}, 413)
                await refusal(scope, receive, send)
                return

        async def replay() -> Message:
            return {"type": "http.request", "body": body}

        # `curl -d` calls its body a form. Forgetting the header is not what is being measured.
        headers = [header for header in scope["headers"] if header[0] != b"content-type"]
        headers.append((b"content-type", b"application/json"))
        await site({**scope, "headers": headers}, replay, send)

    return serve
