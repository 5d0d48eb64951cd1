"""What an SDK's error means. Servers share few codes, so some are told apart by their words."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from recovery.models.endpoint import Endpoint
from recovery.models.protocol import ContextOverflow, ModelError, ModelUnavailable, Offer
from reward_model.support.errors import one_line

_TOO_LONG = re.compile(
    r"context.(length|size|window|limit)|too (long|many tokens)"
    r"|exceeds the maximum number of tokens"  # Gemini
    r"|tokens \+ `max_new_tokens` must be <=|`inputs` must have less than",  # TGI
    re.I,
)
_ABOUT_TOOLS = re.compile(r"\btool(s|_|\b)|function.call", re.I)
# Of tools: vLLM and Ollama answer 400, OpenRouter 404 and llama.cpp 500.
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
_NO_CREDIT_CODES = (
    *("insufficient_quota", "billing_hard_limit_reached"),  # OpenAI
    *("billing_error", "linked_billing_required", "linked_organization_spend_limit_reached"),
    *("enforced_spend_limit_reached", "contract_spend_limit_reached"),
)
# OpenAI's, for a request that its safety systems turn down. The key is as good as before.
_BLOCKING_CODES = (
    *("invalid_prompt", "bio_policy"),
    *("misalignment_policy_violation", "image_content_policy_violation"),
)
# Of a response that failed with status 200, and for what was in the request.
_LASTING_CODE = re.compile(r"image|data_residency")


class Unfinished(ValueError):
    """The server gave up on a reply, and sent what it had with status 200."""

    def __init__(self, cause: object, code: object = None) -> None:
        super().__init__(f"its reply broke off: {cause}")
        self.code = code


def lacks_tools(error: Exception, offer: Offer, model: str) -> bool:
    status, said = _status(error), str(error)
    if status not in _REJECTIONS or _is_bad_call(error) or _is_blocked(error):
        return False
    if _TOO_LONG.search(said) or (status == 500 and not _LACKING.search(said)):
        return False
    lacks_the_api = offer.screen and status == 404 and model not in said
    return bool(lacks_the_api or _ABOUT_TOOLS.search(said))


def wait_asked_for(error: Exception) -> float | None:
    """In seconds, or None if the same request would only fail again."""
    if _is_out_of_credit(error) or _is_blocked(error):
        return None
    if (status := _status(error)) is None:
        return None if _LASTING_CODE.search(str(getattr(error, "code", ""))) else 0
    headers = vars(error)["response"].headers
    may_pass = status in (408, 409, 429) or status >= 500 or _is_bad_call(error)
    advice = headers.get("x-should-retry")  # Both SDKs obey it.
    return retry_after(headers) if advice == "true" or (may_pass and advice != "false") else None


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a server asks us to wait, or 0."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return 0.0


def explained(error: Exception, endpoint: Endpoint) -> ModelError:
    """A fault in what a server answered, with its cause and without the key."""
    url, status = endpoint.url, _status(error)
    detail = one_line(endpoint.redact(str(error)), 200)
    if _is_blocked(error):
        return ModelError(f"{url} blocked the request: {detail}")
    if _is_out_of_credit(error):
        return ModelUnavailable(f"the account at {url} is out of credit: {detail}")
    if status in (401, 403):
        return ModelUnavailable(f"{url} refused {endpoint.key_variable}: {detail}")
    if status == 404:
        return ModelUnavailable(f"{url} has no model {endpoint.model}: {detail}")
    if status == 413 or (status in (400, 422) and _TOO_LONG.search(str(error))):
        return ContextOverflow(f"the request is too long for {endpoint.name}: {detail}")
    if status == 429:
        return ModelError(f"{url} is limiting the rate of requests: {detail}")
    failed = status or isinstance(error, Unfinished)
    return ModelError(f"{url} {'failed' if failed else 'sent an unreadable reply'}: {detail}")


def _status(error: Exception) -> int | None:
    return getattr(error, "status_code", None)


def _is_bad_call(error: Exception) -> bool:
    # The SDK leaves the code out of the error's text.
    return bool(_BAD_CALL.search(f"{getattr(error, 'code', '')} {error}"))


def _is_blocked(error: Exception) -> bool:
    return getattr(error, "code", None) in _BLOCKING_CODES


def _is_out_of_credit(error: Exception) -> bool:
    codes = (getattr(error, name, None) for name in ("code", "error_code", "type"))
    status = _status(error)
    says_so = status == 400 and bool(_NO_CREDIT.search(str(error)))  # Anthropic has no code for it.
    return says_so or any(code in _NO_CREDIT_CODES for code in codes) or status == 402
