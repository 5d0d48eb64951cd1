"""What the two SDK clients share: bounded retries, and errors that name a cause but no key.

The SDKs' own retries are off, because Anthropic's waits as long as any server tells it to.
"""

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
    Reply,
)
from reward_model.support.errors import one_line

FIRST_WAIT = 0.5
LONGEST_WAIT = 120.0
# Servers share no code for this.
_TOO_LONG = re.compile(r"context.(length|size|window|limit)|too (long|many tokens)", re.I)


class HostedModel(ABC):
    def __init__(self, sdk: ModuleType, endpoint: Endpoint, options: ModelOptions) -> None:
        self.name = endpoint.name
        self._sdk = sdk
        self._endpoint = endpoint
        self._options = options
        self._has_answered = False

    @abstractmethod
    def _request(self, messages: Sequence[Message]) -> Any: ...

    @abstractmethod
    def _read(self, response: Any) -> Reply: ...

    def complete(self, messages: Sequence[Message]) -> Reply:
        attempt = 0
        while True:
            try:
                response = self._request(messages)
                reply = self._read_or_reject(response)
            except (self._sdk.APIError, ValueError) as error:
                wait = self._wait_before_retry(error, attempt)
                if wait is None:
                    # Not chained: the SDK's error may quote the key.
                    raise self._explain(error) from None
            else:
                self._has_answered = True
                return reply.model_copy(update={"text": self._endpoint.redact(reply.text)})
            time.sleep(wait)
            attempt += 1

    def _read_or_reject(self, response: Any) -> Reply:
        # The SDKs do not validate: a proxy's web page or a body with no choices gets this far.
        try:
            return self._read(response)
        except (AttributeError, TypeError, LookupError, ValueError) as error:
            raise ValueError(f"not a chat completion: {response}") from error

    def _wait_before_retry(self, error: Exception, attempt: int) -> float | None:
        if attempt >= self._options.retries or _is_out_of_credit(error):
            return None
        backoff = min(FIRST_WAIT * 2.0**attempt, LONGEST_WAIT) * random.uniform(0.75, 1)
        if not isinstance(error, self._sdk.APIStatusError):
            return backoff
        if error.status_code not in (408, 409, 429) and error.status_code < 500:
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
        return ModelError(f"{url} {'failed' if status else 'sent an unreadable reply'}: {detail}")


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a server asks us to wait, or 0."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return 0.0


def _is_out_of_credit(error: Exception) -> bool:
    code, status = getattr(error, "code", None), getattr(error, "status_code", None)
    return code == "insufficient_quota" or status == 402
