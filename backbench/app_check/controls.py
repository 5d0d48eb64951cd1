"""Finding a control as a person would: by what kind of thing it is, and what it is called."""

import re
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, Literal

from playwright.async_api import Locator, Page
from pydantic import BaseModel

Kind = Literal["field", "button", "checkbox", "list", "option", "group", "picture"]
_ROLES: dict[Kind, tuple[Any, ...]] = {
    "field": ("textbox", "spinbutton", "searchbox", "combobox", "slider"),
    "button": ("button", "link", "menuitem", "tab", "gridcell"),
    "checkbox": ("checkbox", "switch", "menuitemcheckbox", "radio"),
    "list": ("combobox", "listbox"),
    "option": ("radio", "option", "menuitemradio", "tab", "button"),
    "group": ("radiogroup", "group", "tablist"),
    "picture": ("img", "figure", "graphics-document"),
}
# The patterns run in JavaScript, whose \W takes every letter outside ASCII for punctuation.
_NO_LETTER = r"[^\w\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u1fff\u3040-\ud7ff]"


class Control(BaseModel):
    """What the page says of a candidate, which is checked because the page could say anything."""

    index: int
    problem: str | None = None
    x: float = 0
    y: float = 0
    typed: bool = False
    options: list[str] = []


def candidates(page: Page, kind: Kind, wordings: Sequence[str], in_row: bool) -> Iterator[Locator]:
    """The better matches first: a whole label, then one that starts so, then one that has it."""
    first, either = _pattern(wordings[0]), f"({'|'.join(map(_pattern, wordings))})"
    patterns = [rf"(^|\W){either}(\W|$)"]
    # Within a row, labels often name it too, as in "Delete Order rope".
    if not in_row:
        start, end = f"^{_NO_LETTER}*", f"{_NO_LETTER}*$"
        patterns[:0] = [f"{start}({first}){end}", start + either + end, rf"{start}{either}(\W|$)"]
    for pattern in dict.fromkeys(patterns):
        yield _named(page, kind, re.compile(pattern, re.I))


def row_pattern(row: str) -> str:
    """For JavaScript: the row's words and numbers, with any punctuation between them."""
    gap = r"[^\p{L}\p{N}]*"
    words = gap.join(re.findall(r"[^\W_]+", row))
    return rf"(?<![\p{{L}}\p{{N}}]){words}(?![\p{{L}}\p{{N}}])"


def _pattern(wording: str) -> str:
    # Written as escapes, quotes and slashes cannot end Playwright's selector early.
    def escaped(word: str) -> str:
        return re.sub(r"[!-/:-@\[-`{-~]", lambda found: f"\\x{ord(found[0]):02x}", word)

    return r"\s+".join(map(escaped, wording.split()))


def _named(page: Page, kind: Kind, name: re.Pattern[str]) -> Locator:
    found = [page.get_by_role(role, name=name) for role in _ROLES[kind]]
    if kind == "field":
        # Some kinds of input, such as a password's, have no role.
        labelled = page.get_by_label(name).or_(page.get_by_placeholder(name))
        found.append(labelled.and_(page.locator("input:not([type=checkbox], [type=radio])")))
    elif kind == "picture":
        found.append(page.get_by_label(name))
    return reduce(Locator.or_, found)
