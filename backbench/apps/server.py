"""Serving apps on a socket that belongs to the sandbox's network."""

import socket
import threading
from collections.abc import Sequence
from functools import cache

import uvicorn
from fastapi import FastAPI
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from backbench.apps.api import Visited, add_api, json_response
from backbench.apps.base import App
from backbench.apps.pages import add_pages

MAX_BODY_BYTES = 64_000
MAX_CONNECTIONS = 128


class AppServer:
    def __init__(self, apps: Sequence[App], listener: socket.socket, lock: threading.Lock) -> None:
        config = uvicorn.Config(
            _with_bounded_body(_by_host(apps, lock)),
            interface="asgi3",
            loop="asyncio",
            http=H11Protocol,  # By name, each forked trial would import it again.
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


@cache
def site_of(kind: type[App]) -> FastAPI:
    site = FastAPI(openapi_url=None)
    add_api(site, kind)
    add_pages(site, kind)
    return site


def _by_host(apps: Sequence[App], lock: threading.Lock) -> ASGIApp:
    known = {app.host(): app for app in apps}

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        app = known.get(Headers(scope=scope).get("host", "").partition(":")[0].lower())
        if app is None:
            refusal = json_response({"detail": f"the sites here are {', '.join(known)}"}, 404)
            await refusal(scope, receive, send)
        else:
            kind: type = type(app)
            await site_of(kind)({**scope, "visited": Visited(app, lock)}, receive, send)

    return serve


def _with_bounded_body(site: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        body, more = b"", True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            body, more = body + message.get("body", b""), message.get("more_body", False)
            if len(body) > MAX_BODY_BYTES:
                refusal = json_response({"detail": f"the body is over {MAX_BODY_BYTES} bytes"}, 413)
                await refusal(scope, receive, send)
                return

        unread = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        # `curl -d` calls its body a form. Forgetting the header is not what is being measured.
        headers = [header for header in scope["headers"] if header[0] != b"content-type"]
        headers.append((b"content-type", b"application/json"))
        await site({**scope, "headers": headers}, replay, send)

    return serve
