"""The SDKs' HTTP client, with the bounds that it lacks."""

import time
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import httpx2

from recovery.models.protocol import MAX_REPLY_BYTES, ModelError, ModelUnavailable
from reward_model.support.errors import one_line

# A time-out bounds only silence, and some gateways send blanks for as long as a model works.
TIMEOUTS_PER_REPLY = 10


def http_client(sdk: ModuleType, url: str, timeout: float) -> Any:
    def stay_with_the_server(request: httpx2.Request) -> None:
        # A redirect would take along the conversation, and Anthropic's header with the key.
        if _server(request.url) != server:
            elsewhere = one_line(f"{request.url.scheme}://{request.url.netloc.decode()}", 100)
            raise ModelUnavailable(f"{url} redirects to {elsewhere}; if you trust that, name it")

    def bound(response: httpx2.Response) -> None:
        read, deadline = response.iter_bytes, time.monotonic() + TIMEOUTS_PER_REPLY * timeout

        def iter_bytes(chunk_size: int | None = None) -> Iterator[bytes]:
            size = 0
            for chunk in read(chunk_size):
                size += len(chunk)
                if size > MAX_REPLY_BYTES:
                    raise ModelError(f"{url} sent a reply of more than {MAX_REPLY_BYTES:,} bytes")
                if time.monotonic() > deadline:
                    seconds = TIMEOUTS_PER_REPLY * timeout
                    raise ModelError(f"{url} did not finish a reply within {seconds:g} seconds")
                yield chunk

        # Not `response.stream`, whose bytes may still be compressed.
        vars(response)["iter_bytes"] = iter_bytes

    hooks = {"request": [stay_with_the_server], "response": [bound]}
    try:
        server = _server(httpx2.URL(url))
        return sdk.DefaultHttpxClient(event_hooks=hooks)
    except (httpx2.InvalidURL, ImportError, ValueError, OSError) as error:
        # Only its kind, since a proxy's address may hold a password.
        raise ModelUnavailable(
            f"cannot connect to {url} ({type(error).__name__}): check that address, and the "
            "settings for proxies and certificates, such as ALL_PROXY and SSL_CERT_FILE"
        ) from None


def _server(url: httpx2.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port
