"""What the two SDK clients share: bounded retries, and errors that name a cause but no key.

The SDKs' own retries are off, because Anthropic's waits as long as any server tells it to.
"""

import json
import random
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, Generic, TypeVar

from recovery.models import faults
from recovery.models.endpoint import Endpoint
from recovery.models.protocol import (
    Message,
    ModelError,
    ModelOptions,
    ModelUnavailable,
    Offer,
    Reply,
    ToolsRejected,
    Usage,
)
from recovery.models.transport import http_client
from reward_model.support.errors import one_line
from reward_model.support.text import encodable

Client = TypeVar("Client")

FIRST_WAIT = 0.5
LONGEST_WAIT = 120.0


class HostedModel(ABC, Generic[Client]):
    calls_tools = True

    def __init__(
        self,
        sdk: ModuleType,
        client: Callable[..., Client],
        endpoint: Endpoint,
        options: ModelOptions,
    ) -> None:
        self.name = endpoint.name
        self._sdk = sdk
        self._endpoint = endpoint
        self._options = options
        self._has_answered = False
        self._has_taken_tools = False
        self._rejection_of_functions: str | None = None
        connection = http_client(sdk, endpoint.url, options.timeout)
        weakref.finalize(self, connection.close)
        self._client = client(
            api_key=endpoint.key,
            base_url=endpoint.url,
            timeout=options.timeout,
            max_retries=0,
            http_client=connection,
        )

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
            except ModelError:
                raise
            except (self._sdk.APIError, ValueError, RecursionError) as error:
                if isinstance(error.__cause__, ModelError):  # Our own, wrapped by Anthropic's SDK.
                    raise error.__cause__ from None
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
        if self._has_taken_tools or not faults.lacks_tools(error, offer, self._endpoint.model):
            return None
        said = self._endpoint.redact(str(error))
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
        except faults.Unfinished:
            raise
        except (AttributeError, TypeError, LookupError, ValueError) as error:
            raise ValueError(f"not a model's reply: {response}") from error

    def _wait_before_retry(self, error: Exception, attempt: int) -> float | None:
        asked = faults.wait_asked_for(error)
        if attempt >= self._options.retries or asked is None or asked > LONGEST_WAIT:
            return None
        return max(asked, min(FIRST_WAIT * 2.0**attempt, LONGEST_WAIT) * random.uniform(0.75, 1))

    def _explain(self, error: Exception) -> ModelError:
        url = self._endpoint.url
        detail = one_line(self._endpoint.redact(str(error.__cause__ or error)), 200)
        kind = ModelError if self._has_answered else ModelUnavailable
        if isinstance(error, self._sdk.APITimeoutError):
            return kind(f"{url} did not answer within {self._options.timeout:g} seconds")
        if isinstance(error, self._sdk.APIConnectionError):
            return kind(f"cannot reach {url}: {detail}")
        return faults.explained(error, self._endpoint)
