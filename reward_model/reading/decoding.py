"""From a file's bytes to its text."""

import json
import re

import charset_normalizer

from reward_model.reading.rows import Reading
from reward_model.support.errors import InputError

# A whole character of UTF-8 beyond ASCII, with none of another encoding's on either side.
_UTF8 = re.compile(
    rb"(?<![\x80-\xff])(?:[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2})+(?![\x80-\xff])"
)
# People type these between letters, with or without meaning to.
_PUNCTUATION = "\u2018’“”–—…•\xa0"


def decode(content: bytes, reading: Reading) -> str:
    """The text, with Unix line endings and no byte order mark."""
    # This tells UTF-8, -16 and -32 apart by the first bytes, with or without a mark.
    encoding = reading.options.encoding or json.detect_encoding(content)
    try:
        text = content.decode(encoding)
    except LookupError as error:
        raise InputError(f"there is no text encoding called {encoding!r}") from error
    except UnicodeDecodeError as error:
        may_guess = encoding == "utf-8" and not reading.options.encoding
        if not (guess := may_guess and _legacy_encoding(content)):
            line = content.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{reading.name}, line {line}: not valid {encoding}; save the file as UTF-8, "
                "or name its encoding with --encoding"
            ) from error
        reading.remark(f"not UTF-8, so read as {guess}; if that is wrong, give --encoding")
        text = content.decode(guess)
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _legacy_encoding(content: bytes) -> str | None:
    runs = sum(1 for _ in re.finditer(rb"[\x80-\xff]+", content))
    if 10 * sum(1 for _ in _UTF8.finditer(content)) > runs:
        return None  # UTF-8 with damage, or two files joined. Any one encoding would garble it.
    # Western text has its accents one at a time, and too few for a detector to go on.
    if len(content.translate(None, bytes(range(0x80)))) < 2 * runs:
        return min(("cp1252", "mac_roman"), key=lambda name: _oddness(content, name))
    best = charset_normalizer.from_bytes(content).best()
    return best.encoding if best else None


def _oddness(content: bytes, encoding: str) -> float:
    """Within a word, the wrong one of the two gives capitals and symbols, and no "it’s"."""
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        return float("inf")
    within = (found[0] for found in re.finditer(r"(?<=[a-z])[^\0-\x7f](?=[a-z])", text))
    ending = (found[0] for found in re.finditer(r"(?<=[a-z])[^\0-\x7f]", text))
    odd = sum(not letter.islower() and letter not in _PUNCTUATION for letter in within)
    usual = re.finditer(r"(?<=[A-Za-z])’(?:s|t|d|m|re|ll|ve)\b|“[^“”\n]{1,200}”", text)
    return odd + sum(letter.isupper() for letter in ending) - sum(1 for _ in usual)
