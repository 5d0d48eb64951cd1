"""Whether a page says something, whatever its case, punctuation and way of writing numbers."""

import re
import unicodedata

_NUMBER = r"(?:(?<!\w)-)?(?:\d{1,3}(?:[,\u2009\u202f]\d{3})+(?!\d)|\d+)(?:\.\d+)?"
# These scripts put no spaces between words, so each character stands for one.
_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
# Angle brackets count, so that typed markup can be told from markup that took effect.
_WORD = re.compile(rf"({_NUMBER})|[<>{_UNSPACED}]|[^\W\d_{_UNSPACED}]+")


def words_of(text: str) -> list[str]:
    plain = unicodedata.normalize("NFC", text).replace("\N{MINUS SIGN}", "-").casefold()
    return [_by_value(found[0]) if found[1] else found[0] for found in _WORD.finditer(plain)]


def says(text: str, phrase: str) -> bool:
    return f" {' '.join(words_of(phrase))} " in f" {' '.join(words_of(text))} "


def _by_value(number: str) -> str:
    digits = re.sub(r"[^\d.-]", "", number)
    return digits.rstrip("0").rstrip(".") if "." in digits else digits
