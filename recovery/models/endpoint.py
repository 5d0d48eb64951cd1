"""Where a hosted model is, and the key for it."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from recovery.models.protocol import ModelUnavailable

# The SDKs insist on a key, and local servers ignore it.
_NO_KEY = "none"
_PLACEHOLDER = re.compile(r".{1,7}|[a-z]{1,12}")


@dataclass(frozen=True)
class Endpoint:
    name: str
    model: str
    url: str
    key_variable: str
    key: str = field(repr=False)

    @classmethod
    def find(cls, provider: str, name: str, default_url: str) -> "Endpoint":
        """`name` is `MODEL` or `MODEL@URL`; without a URL, PROVIDER_BASE_URL is used if set."""
        model, *given = re.split(r"@(?=https?://)", name, maxsplit=1)
        url_variable, key_variable = f"{provider.upper()}_BASE_URL", f"{provider.upper()}_API_KEY"
        url = (given[0] if given else os.environ.get(url_variable) or default_url).rstrip("/")
        _require_plain_url(url, f"the address of {provider}:{model}", key_variable)
        key = os.environ.get(key_variable, "").strip()
        if not key and url == default_url:
            raise ModelUnavailable(
                f"{provider}:{model} needs a key: set {key_variable}, "
                f"or {url_variable} for a local server"
            )
        if not (key.isascii() and key.isprintable()):
            raise ModelUnavailable(f"{key_variable} holds characters that no key has")
        return cls(f"{provider}:{name}", model, url, key_variable, key or _NO_KEY)

    def redact(self, text: str) -> str:
        """Servers echo keys in errors. A placeholder such as "anything" is left: it is a word."""
        return text if _PLACEHOLDER.fullmatch(self.key) else text.replace(self.key, "[key]")


def _require_plain_url(url: str, what: str, key_variable: str) -> None:
    """The address is stored with results, so it must hold no secret, nor be echoed here."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable():
        raise ModelUnavailable(f"{what} must look like http://HOST:PORT/PATH")
    if "@" in parts.netloc or parts.query:
        raise ModelUnavailable(f"{what} must hold no password or query; use {key_variable}")
