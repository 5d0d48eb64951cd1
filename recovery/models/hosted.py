"""What the two SDK clients share: bounded retries, and errors that name a cause but no key.

The SDKs' own retries are off, because Anthropic's waits as long as any server tells it to.
"""

import json
import random
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from types import ModuleType
from typing import Any

from recovery.models.endpoint import Endpoint
from recovery.models.protocol import (
    ContextOverflow,
    Message,
    ModelError,
    ModelOptions,
    ModelUnavailable,
    Offer,
    Reply,
    ToolsRejected,
    Usage,
)
from reward_model.support.errors import one_line
from reward_model.support.text import encodable

FIRST_WAIT = 0.5
LONGEST_WAIT = 120.0
# Servers share no code for this.
_TOO_LONG = re.compile(
    r"context.(length|size|window|limit)|too (long|many tokens)"
    r"|exceeds the maximum number of tokens"  # Gemini
    r"|tokens \+ `max_new_tokens` must be <=|`inputs` must have less than",  # TGI
    re.I,
)
# Nor for this: vLLM and Ollama answer 400, OpenRouter 404 and llama.cpp 500.
_ABOUT_TOOLS = re.compile(r"\btool(s|_|\b)|function.call", re.I)
_REJECTIONS = (400, 404, 422, 500, 501)
# A 500 is any mishap, so it must say that tools are lacking.
_LACKING = re.compile(r"support|requires|not (enabled|implemented|allowed|available)", re.I)
# The server took the tools, and the model wrote a call that it could not read.
_BAD_CALL = re.compile(
    r"tool_use_failed|(pars(e|ing)|decod(e|ing))\b.{0,20}\b(tool|function).call"
    r"|tool.call (parsing|validation)",
    re.I,
)
_NO_CREDIT = re.compile(r"credit balance is too low", re.I)


class Unfinished(ValueError):
    """The server gave up on a reply, and sent what it had with status 200."""


class HostedModel(ABC):
    calls_tools = True

    def __init__(self, sdk: ModuleType, endpoint: Endpoint, options: ModelOptions) -> None:
        self.name = endpoint.name
        self._sdk = sdk
        self._endpoint = endpoint
        self._options = options
        self._has_answered = False
        self._has_taken_tools = False
        self._rejection_of_functions: str | None = None

    @abstractmethod
    def _request(self, messages: Sequence[Message], offer: Offer | None) -> Any: ...

    @abstractmethod
    def _read(self, response: Any, offer: Offer | None) -> Reply: ...

    @abstractmethod
    def _usage(self, counts: Any, offer: Offer | None) -> Usage: ...

    def complete(self, messages: Sequence[Message]) -> Reply:
        return self._ask(messages, None)

    def call(self, messages: Sequence[Message], offer: Offer) -> Reply:
        if self._rejection_of_functions and not self._has_taken_tools:
            raise ToolsRejected(self._rejection_of_functions)
        reply = self._ask(messages, offer)
        self._has_taken_tools = True
        return reply

    def _ask(self, messages: Sequence[Message], offer: Offer | None) -> Reply:
        spent = Usage()
        try:
            reply = self._retry(messages, offer, spent)
        except ModelError as error:
            error.usage = spent
            raise
        return reply.model_copy(update={"usage": spent})

    def _retry(self, messages: Sequence[Message], offer: Offer | None, spent: Usage) -> Reply:
        attempt = 0
        while True:
            try:
                response = self._request(messages, offer)
                # Before it is read, since a failed reply is paid for too.
                counts = getattr(response, "usage", None)
                if counts:
                    spent.add(self._usage_or_reject(counts, offer))
                reply = self._read_or_reject(response, offer)
            except (self._sdk.APIError, ValueError) as error:
                if offer and (rejection := self._rejection(error, offer)):
                    raise ToolsRejected(rejection) from None
                wait = self._wait_before_retry(error, attempt)
                if wait is None:
                    # Not chained: the SDK's error may quote the key.
                    raise self._explain(error) from None
            else:
                self._has_answered = True
                if not counts:
                    spent.requests += 1
                return self._redacted(reply)
            time.sleep(wait)
            attempt += 1

    def _rejection(self, error: Exception, offer: Offer) -> str | None:
        """Once a server has taken tools, a complaint about them is about one request only."""
        status, said = getattr(error, "status_code", None), self._endpoint.redact(str(error))
        if self._has_taken_tools or status not in _REJECTIONS:
            return None
        if _is_bad_call(error) or (status == 500 and not _LACKING.search(said)):
            return None
        lacks_the_api = offer.screen and status == 404 and self._endpoint.model not in said
        if _TOO_LONG.search(said) or not (lacks_the_api or _ABOUT_TOOLS.search(said)):
            return None
        what = "the computer-use tool" if offer.screen else "tool calls"
        rejection = f"{self.name} does not take {what}; use --calling auto: {one_line(said, 200)}"
        if not offer.screen:
            self._rejection_of_functions = rejection
        return rejection

    def _redacted(self, reply: Reply) -> Reply:
        redact = self._endpoint.redact
        native = json.loads(encodable(json.dumps(reply.native, ensure_ascii=False)))
        calls = [
            call.model_copy(update={"name": redact(call.name), "arguments": redact(call.arguments)})
            for call in reply.calls
        ]
        changes = {"text": redact(reply.text), "calls": calls, "native": native}
        return reply.model_copy(update=changes)

    def _usage_or_reject(self, counts: Any, offer: Offer | None) -> Usage:
        try:
            return self._usage(counts, offer)
        except (TypeError, ValueError) as error:
            raise ValueError(f"not token counts: {counts}") from error

    def _read_or_reject(self, response: Any, offer: Offer | None) -> Reply:
        # The SDKs do not validate: a proxy's web page or a body with no choices gets this far.
        try:
            return self._read(response, offer)
        except Unfinished:
            raise
        except (AttributeError, TypeError, LookupError, ValueError) as error:
            raise ValueError(f"not a model's reply: {response}") from error

    def _wait_before_retry(self, error: Exception, attempt: int) -> float | None:
        if attempt >= self._options.retries or _is_out_of_credit(error):
            return None
        backoff = min(FIRST_WAIT * 2.0**attempt, LONGEST_WAIT) * random.uniform(0.75, 1)
        if not isinstance(error, self._sdk.APIStatusError):
            return backoff
        may_pass = error.status_code in (408, 409, 429) or error.status_code >= 500
        if not may_pass and not _is_bad_call(error):
            return None
        asked = retry_after(error.response.headers)
        return max(asked, backoff) if asked <= LONGEST_WAIT else None

    def _explain(self, error: Exception) -> ModelError:
        url = self._endpoint.url
        detail = one_line(self._endpoint.redact(str(error.__cause__ or error)), 200)
        kind = ModelError if self._has_answered else ModelUnavailable
        if isinstance(error, self._sdk.APITimeoutError):
            return kind(f"{url} did not answer within {self._options.timeout:g} seconds")
        if isinstance(error, self._sdk.APIConnectionError):
            return kind(f"cannot reach {url}: {detail}")
        detail = one_line(self._endpoint.redact(str(error)), 200)
        status = getattr(error, "status_code", None)
        if status in (401, 403):
            return ModelUnavailable(f"{url} refused {self._endpoint.key_variable}: {detail}")
        if status == 404:
            return ModelUnavailable(f"{url} has no model {self._endpoint.model}: {detail}")
        if _is_out_of_credit(error):
            return ModelUnavailable(f"the account at {url} is out of credit: {detail}")
        if status == 413 or (status in (400, 422) and _TOO_LONG.search(str(error))):
            return ContextOverflow(f"the request is too long for {self.name}: {detail}")
        if status == 429:
            return ModelError(f"{url} is limiting the rate of requests: {detail}")
        failed = status or isinstance(error, Unfinished)
        return ModelError(f"{url} {'failed' if failed else 'sent an unreadable reply'}: {detail}")


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a server asks us to wait, or 0."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return 0.0


def _is_bad_call(error: Exception) -> bool:
    # The SDK leaves the code out of the error's text.
    return bool(_BAD_CALL.search(f"{getattr(error, 'code', '')} {error}"))


def _is_out_of_credit(error: Exception) -> bool:
    code, status = getattr(error, "code", None), getattr(error, "status_code", None)
    says_so = status == 400 and bool(_NO_CREDIT.search(str(error)))  # Anthropic has no code for it.
    return says_so or code in ("insufficient_quota", "billing_hard_limit_reached") or status == 402
