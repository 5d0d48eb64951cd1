"""Where a page's requests are answered from. The check's browser has no network of its own."""

import base64
import json
import mimetypes
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol
from urllib.parse import unquote, urlsplit

from backbench.sandbox.protocol import MEGABYTE, Sandbox

_ANSWER_SECONDS = 5
_MAX_REQUESTS = 40
_MAX_BODY_BYTES = 64_000
_HEADERS_SENT = ("accept", "content-type", "cookie", "origin", "referer")
_HEADERS_KEPT = ("content-type", "set-cookie")
# Python's own table, which unlike the system's is the same on every machine.
_TYPES = mimetypes.MimeTypes()


@dataclass(frozen=True)
class Request:
    url: str
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)


class Site(Protocol):
    origin: str

    def answer(self, request: Request) -> Answer | None:
        """None if nothing answers."""


class FolderSite:
    """Files, as a plain web server would offer them."""

    def __init__(self, files: Mapping[str, bytes], port: int) -> None:
        # Each port has its own storage. Being local, it counts as secure, so that `crypto` works.
        self.origin = f"http://localhost:{port}"
        self._files = files

    def answer(self, request: Request) -> Answer:
        if request.method not in ("GET", "HEAD"):
            return Answer(405, b"Method not allowed")
        path = unquote(urlsplit(request.url).path)
        name = (f"{path}index.html" if path.endswith("/") else path).lstrip("/")
        if name not in self._files:
            return Answer(404, b"Not found")
        kind = _TYPES.guess_type(f"/{name}")[0] or "application/octet-stream"
        if kind != "application/wasm":  # The browser would refuse it with a charset.
            kind += "; charset=utf-8"
        return Answer(200, self._files[name], {"content-type": kind})


class ServedSite:
    """A server in a trial's sandbox. Unless `may_change`, it is only ever read."""

    def __init__(self, sandbox: Sandbox, url: str, user_agent: str, may_change: bool) -> None:
        self.origin = "{0.scheme}://{0.netloc}".format(urlsplit(url))
        self._sandbox = sandbox
        self._user_agent = user_agent
        self._may_change = may_change
        self._history: list[tuple[Request, Answer | None]] = []

    def answer(self, request: Request) -> Answer | None:
        if len(self._history) >= _MAX_REQUESTS or len(request.body) > _MAX_BODY_BYTES:
            return None
        if request.method not in ("GET", "HEAD") and not self._may_change:
            return Answer(204)
        answer = self.fetch(request)
        self._history.append((request, answer))
        return answer

    def answers_as_before(self) -> bool:
        return all(self.fetch(request) == answer for request, answer in self._history)

    def fetch(self, request: Request) -> Answer | None:
        # Redirects are followed here, since Playwright would send them to the network.
        curl = ["/usr/bin/curl", "-q", "-gsL", "--max-redirs", "5", "-m", str(_ANSWER_SECONDS)]
        curl += ["-b", "", "-A", self._user_agent, "--url", request.url]
        curl += ["-w", "%{stderr}%{http_code} %{header_json}\n\n"]
        for name, value in request.headers.items():
            if name in _HEADERS_SENT or name.startswith("x-"):
                curl += ["-H", f"{name}: {value}"]
        if request.method == "HEAD":
            curl += ["-I"]
        elif request.method != "GET":
            curl += ["--data-binary", "@-", *(["-X", request.method] * (request.method != "POST"))]
        body = base64.b64encode(request.body).decode()
        # Held back in a variable, the body comes after the headers.
        script = (
            f"set -o pipefail; body=$(base64 -d <<<'{body}' | {shlex.join(curl)} | "
            f'head -c {MEGABYTE} | base64 -w0) && echo "$body"'
        )
        done = self._sandbox.run(script, _ANSWER_SECONDS + 5, output_bytes=2 * MEGABYTE)
        head, _, content = done.output.rpartition("\n\n")
        status, _, headers = head.partition(" ")
        try:
            found = json.loads(headers)
            kept = {name: "\n".join(found[name]) for name in _HEADERS_KEPT if name in found}
            return None if done.exit_code else Answer(int(status), base64.b64decode(content), kept)
        except ValueError:
            return None
