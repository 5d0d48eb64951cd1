"""What people write to say which plan is better, and how good each is."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from reward_model.preferences import Ratings
from reward_model.reading.columns import LETTERS, PLAN_WORDS, SIDES, words_of
from reward_model.reading.conversations import as_text
from reward_model.reading.json_rows import decoded
from reward_model.reading.limits import MAX_NUMBER
from reward_model.reading.rows import Ambiguous, BadRow, is_blank
from reward_model.support.errors import one_line

_PADDING = PLAN_WORDS | {
    *("model", "side", "the", "one", "is", "was", "are", "i", "wins", "won", "better", "best"),
    *("prefer", "preferred", "much", "slightly", "strongly", "somewhat", "clearly", "about"),
    *("significantly", "definitely", "far", "little", "they", "plans", "responses"),
    *("st", "nd", "rd"),
}
_TIE = re.compile(
    r"(tie|tied|draw|equal|equally|same|both|neither)"
    r"( (both|bothbad|equally|good|bad|inconsistent))*"
    r"|no (preference|difference)"
)
_NO_ANSWER = {"", "n/a", "n.a", "na", "nan", "null", "skip", "skipped", "unsure", "not sure"}
_NO_ANSWER |= {"can't decide", "can’t decide", "cannot decide", "don't know", "don’t know"}
_NUMBER = re.compile(
    r"([-+]?(?:\d+(?:\.\d*|,\d{1,2})?|\.\d+)(?:e[-+]?\d+)?)(?: ?/ ?\d+| *+[-–:=(]? *[^\W\d].*)?",
    re.I,
)


@dataclass
class Entry:
    """A plan in a row."""

    label: str
    text: str
    model: str = ""
    rank: float | None = None
    score: float | None = None
    ratings: Ratings = field(default_factory=dict)


@dataclass(frozen=True)
class Verdict:
    # By plan; higher is better, and None is not judged.
    merits: list[float | None]
    # Only the best was named, so nothing is known about the others' order.
    only_the_best: bool = False


def number(value: Any, what: str) -> float | None:
    """Such as 4, "4.5", "4,5", "4/5" or "4 - good"."""
    text = as_text(value).strip().replace("\N{MINUS SIGN}", "-")
    if _is_no_answer(text):
        return None
    if not (found := _NUMBER.fullmatch(text)):
        raise BadRow(f"the {what} {one_line(text, 40)!r} is not a number")
    if abs(result := float(found[1].replace(",", "."))) > MAX_NUMBER:
        raise BadRow(f"the {what} {one_line(text, 40)!r} is beyond ±{MAX_NUMBER:.0e}")
    return result


def read_winner(value: Any, plans: list[Entry], meanings: Mapping[str, str]) -> Verdict | None:
    """None if the row says that nobody judged."""
    text = as_text(value).strip()
    text = _as_explained(text, meanings)
    words = " ".join(word for word in words_of(text) if word not in _PADDING)
    if _TIE.fullmatch(words) or text == "=":
        return Verdict([0.0] * len(plans))
    if not any(text == plan.text.strip() for plan in plans if text):
        if _is_no_answer(text):
            return None
        if "<" in text and ">" not in text:
            return read_order(">".join(reversed(re.split("<+", text))), plans)
        if re.search("[>=]", text):
            return read_order(text, plans)
    best = _index_of(text, plans)
    return Verdict([float(index == best) for index in range(len(plans))], only_the_best=True)


def read_order(value: Any, plans: list[Entry], may_be_ranks: bool = False) -> Verdict | None:
    """From best to worst, as a list or as `B > A = C`."""
    value = decoded(value)
    if is_blank(value):
        return None
    text = ",".join(map(as_text, value)) if isinstance(value, list) else as_text(value)
    if may_be_ranks and re.fullmatch(r"[\d\s,;]+", text):
        raise Ambiguous(
            f"the ranking {one_line(text, 40)!r} could list the plans from best to worst or give "
            "each plan's rank; say --column order=NAME or --column ranks=NAME"
        )
    merits: list[float | None] = [None] * len(plans)
    for place, tier in enumerate(re.split(r">+|[,;]", text)):
        for name in tier.split("="):
            if merits[index := _index_of(name.strip(), plans)] is not None:
                raise BadRow(f"the ranking {one_line(text, 40)!r} names a plan twice")
            merits[index] = -place
    return Verdict(merits)


def _as_explained(text: str, meanings: Mapping[str, str]) -> str:
    for said, meant in meanings.items():
        if said.lower().removesuffix(".0") == text.lower().removesuffix(".0"):
            return meant
    numbered = any(_NUMBER.fullmatch(said) and meant in "ab" for said, meant in meanings.items())
    if numbered and re.fullmatch(r"[-+]?[\d.]+", text):
        raise Ambiguous(f"--winner explains other numbers, so it must also explain {text}")
    return text


def _is_no_answer(text: str) -> bool:
    return text.lower().strip(" #?.–—-") in _NO_ANSWER


def _index_of(text: str, plans: list[Entry]) -> int:
    whole = text.removesuffix(".0")  # As a spreadsheet writes a column that has gaps.
    words = [SIDES.get(word, word) for word in words_of(whole) if word not in _PADDING]
    labels = [plan.label for plan in plans]
    if len(words) == 1 and not re.match(r"[-+]\d", text):
        (word,) = words
        places = [*LETTERS[: len(plans)]]
        if word not in places and not labels[0].isdecimal():
            places = [str(place) for place in range(1, len(plans) + 1)]
        for names in (labels, places):
            if word in names:
                return names.index(word)
    for names in ([plan.text.strip() for plan in plans], [plan.model for plan in plans]):
        if text and names.count(text) == 1:
            return names.index(text)
    shown = one_line(text, 40)
    advice = f"say what it means, as in --winner {shlex.quote(shown)}=a, =b, =tie or =skip"
    if re.fullmatch(r"[-+]?[\d.]+|true|false", text, re.I):
        # If 0 is a plan, then 1 is not the first.
        raise Ambiguous(f"the winner {shown!r} could mean several things; {advice}, for each value")
    raise BadRow(f"the winner {shown!r} names no plan; {advice}")
