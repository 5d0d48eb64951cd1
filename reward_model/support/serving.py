"""Local web servers that other sites' pages, and other machines, cannot use."""

import ipaddress
import os
import re
import secrets
import socket
import sys
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from reward_model.settings import TOKEN_SETTING
from reward_model.support.errors import InputError, explain
from reward_model.support.text import encodable

MAX_REQUEST_BYTES = 4 << 20
# How long Ctrl-C waits for a client that has stalled.
GRACE_SECONDS = 5
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


def listen(host: str, port: int) -> socket.socket:
    """Call this before any slow work, so that a taken port fails at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise InputError(f"cannot listen on {host}, port {port}: {cause}") from error
    except TypeError as error:  # What the socket raises for a name that it cannot encode.
        raise InputError(f"cannot listen on {host!r}: it is no host's name") from error


def serve(site: FastAPI, listener: socket.socket) -> None:
    """Prints the address, and returns after Ctrl-C."""
    host, port = listener.getsockname()[:2]
    token = token_for(host)
    if not ipaddress.ip_address(host).is_loopback:
        print("Traffic to this address is not encrypted.", file=sys.stderr)
    guard(site, token)
    address = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
    print(f"{address}#{token}" if token else address, flush=True)
    try:
        server_for(site).run([listener])
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)


def server_for(site: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        site,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    return uvicorn.Server(config)


def token_for(host: str) -> str | None:
    chosen = os.environ.get(TOKEN_SETTING, "")
    # A browser would change these in the address, and the page would then send a wrong token.
    if re.search(r'[^!-~]|["<>`]', chosen):
        raise InputError(f'{TOKEN_SETTING} must be ASCII, with no space and none of " < > `')
    return chosen or (None if ipaddress.ip_address(host).is_loopback else secrets.token_urlsafe())


def guard(site: FastAPI, token: str | None) -> None:
    @site.middleware("http")
    async def check(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        response = _refusal(request, token) or await answer(request)
        response.headers.update(_HEADERS)
        return response

    @site.exception_handler(InputError)
    def explain_bad_input(_: Request, error: InputError) -> Response:
        return _error(400, str(error))

    @site.exception_handler(RequestValidationError)
    def explain_bad_request(_: Request, error: RequestValidationError) -> Response:
        return _error(422, explain(error))

    @site.exception_handler(HTTPException)
    def explain_other_fault(_: Request, error: HTTPException) -> Response:
        return _error(error.status_code, error.detail)


def _refusal(request: Request, token: str | None) -> Response | None:
    # The path that is routed. `request.url` is put together from the client's Host header.
    headers, path = request.headers, request.scope["path"]
    host = headers.get("host", "")
    # A browser sends no Origin for a picture or a link. A link to the page itself does no harm.
    is_embedded = headers.get("sec-fetch-site") in ("cross-site", "same-site") and path != "/"
    if is_embedded or headers.get("origin", f"//{host}").partition("//")[2] != host:
        return _error(403, "requests from other sites' pages are refused")
    if token is None:
        # Another site can point its own name at this machine.
        if not _is_local(host):
            return _error(403, "ask for localhost or 127.0.0.1")
    elif path != "/" and not path.startswith("/static/"):
        given = headers.get("authorization", "").removeprefix("Bearer ")
        if not secrets.compare_digest(given.encode(), token.encode()):
            return _error(401, "this needs the token at the end of the address that was printed")
    if "transfer-encoding" in headers:
        return _error(411, "give a Content-Length")
    if int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
        return _error(413, f"the request is over {MAX_REQUEST_BYTES >> 20} MiB")
    return None


def _is_local(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _error(status: int, message: str) -> Response:
    return JSONResponse({"message": encodable(message)}, status)
