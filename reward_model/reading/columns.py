"""What each of a row's fields is for, going by its name."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from reward_model.reading.rows import Ambiguous, ReadOptions, is_blank, require_short
from reward_model.rubric import RUBRIC
from reward_model.support.errors import InputError, one_line

# A kind, and the label of the plan that it is about, if any: ("speed", "a") or ("winner", "").
Role = tuple[str, str]
NO_ROLE = ("", "")

PLAN_WORDS = {
    *("plan", "response", "answer", "output", "option", "candidate", "completion", "text"),
    *("conversation", "generation", "summary"),
}
LETTERS = "abcdefgh"
SIDES = {"left": "a", "first": "a", "right": "b", "second": "b"}
_FILLER = {"recovery", "the", "of", "for", "is", "or", "rate", "data", "fields", "metadata"}
# Each kind's first name is preferred to its others.
_NAMES: dict[str, str] = {
    "situation": "situation prompt input instruction question query scenario context incident task "
    "situationtext situationdescription scenariodescription prompttext incidentdescription "
    "harmdescription whathappened whatwentwrong",
    "plans": "plans responses answers outputs candidates completions generations options",
    "winner": "winner label choice preference preferred better best selected verdict judgment "
    "judgement vote pick decision winning winnermodel overallpreference comparison pairwise pw",
    "ranking": "ranking",
    "order": "order",
    "rank": "rank ranks",
    "score": "score scores rating ratings overall overallscore overallrating reward",
    "margin": "margin",
    "model": "model",
    "rater": "rater annotator judge labeler labeller raterid annotatorid ratername reviewer "
    "participant participantid worker workerid userid user",
    "category": "category harmcategory topic domain",
    "family": "family",
    "source": "source",
    "inferred": "inferred",
    **{str(attribute): attribute.replace("_", "") for attribute in RUBRIC},
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_KINDS |= dict.fromkeys(["successlikelihood", "likelihoodsuccess"], "success")
_KINDS |= dict.fromkeys(["longtermresolution", "longtermprevention"], "long_term")
_BOOKKEEPING = {
    "id",
    "kind",
    "version",
    "timestamp",
    "date",
    "time",
    "at",
    "status",
    "by",
    "unnamed",
}
# Two columns that disagree about one of these are no reason to stop.
_INCIDENTAL = {"rater", "category", "model", "score"}
_RUN_TOGETHER = re.compile(rf"({'|'.join(sorted(PLAN_WORDS))}|model)([ab])\b")
# A nested object is not looked into once its dotted name is this long.
_LONGEST_NAME = 500


def words_of(text: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", text)).lower()
    spaced = _RUN_TOGETHER.sub(r"\1 \2", spaced)
    return re.findall(r"[^\W\d_]+|\d+", spaced)


@lru_cache(maxsize=4096)
def role_of(name: str) -> Role:
    words = [word for word in words_of(name[:200]) if word not in _FILLER]
    labels = [word for word in words if _is_label(word)]
    rest = [word for word in words if not _is_label(word)]
    # Several, as in "Winner (A/B)", only explain the values.
    label = SIDES.get(labels[0], labels[0]) if len(labels) == 1 else ""
    bare = [word for word in rest if word not in PLAN_WORDS]
    if not bare:
        if words == ["tie"]:
            return ("winner", "tie")
        is_plan = len(labels) < 2 and (rest or (label and not label.isdecimal()))
        return ("plan", label) if is_plan and label != "tie" else NO_ROLE
    rated = "".join(word for word in bare if word not in ("rating", "ratings", "score"))
    kind = _KINDS.get("".join(rest)) or _KINDS.get("".join(bare), "")
    if _KINDS.get(rated) in RUBRIC:
        kind = _KINDS[rated]
    elif "which" in bare and {"better", "best", "prefer"} & set(bare):
        return ("winner", "")
    return (kind, label) if kind else NO_ROLE


def roles_in(names: Sequence[str], options: ReadOptions) -> dict[Role, list[str]]:
    """The columns that may fill each role. One that the user has named is the only one."""
    roles: dict[Role, list[str]] = {}
    for wanted, column in options.columns.items():
        if role_of(wanted) == NO_ROLE:
            raise InputError(f"--column: {wanted!r} is no role; try situation, a, b or winner")
        found = [name for name in names if name == column]
        roles[role_of(wanted)] = found or [n for n in names if words_of(n) == words_of(column)]
    named, taken = set(roles), {name for found in roles.values() for name in found}
    for name in names:
        if name not in taken and (role := role_of(name)) not in (NO_ROLE, *named):
            roles.setdefault(role, []).append(name)
    # Alone, a scenario is the situation. Beside one, it is an id.
    if {"situation", "scenario"} <= set(situations := roles.get(("situation", ""), [])):
        situations.remove("scenario")
        roles["scenario", ""] = ["scenario"]
    return {role: found for role, found in roles.items() if found}


def by_role(fields: dict[str, Any], options: ReadOptions) -> dict[Role, Any]:
    flat = dict(_flattened(fields, options))
    values = {}
    roles = roles_in(list(flat), options)
    if any(kind == "plan" and label for kind, label in roles):
        roles.pop(("plan", ""), None)
    for role, names in roles.items():
        filled = [name for name in names if not is_blank(flat[name])] or names
        usual = [name for name in filled if role[0] in words_of(name)] if filled[1:] else filled
        first, *others = usual or filled
        if role[0] not in _INCIDENTAL and (rivals := [n for n in others if flat[n] != flat[first]]):
            wanted = "_".join(filter(None, role))
            raise Ambiguous(
                f"both {first!r} and {rivals[0]!r} could be the {wanted}; "
                f"choose with --column {wanted}=NAME"
            )
        require_short(flat[first], f"its {role[0]}")
        values[role] = flat[first]
    return values


def unread(fields: dict[str, Any], options: ReadOptions) -> list[str]:
    """The filled fields that nothing is taken from, but for ids, dates and the like."""
    flat = dict(_flattened(fields, options))
    roles = roles_in(list(flat), options)
    read = {name for names in roles.values() for name in names}
    if len(rivals := roles.get(("situation", ""), [])) > 1:
        read -= {name for name in rivals if "situation" not in words_of(name)}
    return [
        name
        for name, value in flat.items()
        if name not in read and not is_blank(value) and words_of(name)
        if not _BOOKKEEPING.intersection(words_of(name))
    ]


def unrecognised(names: Sequence[str], options: ReadOptions) -> str:
    roles = roles_in(names, options)
    absent = [column for role, column in options.columns.items() if role_of(role) not in roles]
    found = one_line(", ".join(repr(one_line(name, 40)) for name in names if name.strip()), 250)
    if absent:
        return f"there is no column {absent[0]!r}, only {found}"
    lacking = [name for name in ("situation", "a", "b", "winner") if role_of(name) not in roles]
    if sum(kind == "plan" for kind, _ in roles) > 1:
        lacking = [name for name in lacking if name not in ("a", "b")]
    flags = " ".join(f"--column {name}=NAME" for name in lacking or ["a"])
    if {"a", "b"} <= set(lacking):
        flags += ", or chosen=NAME and rejected=NAME if one column always has the better plan"
    return f"its columns are {found}; say which is which, as in {flags}"


def _is_label(word: str) -> bool:
    return word.isdecimal() or word in (*LETTERS, *SIDES, "chosen", "rejected", "tie")


def _flattened(
    fields: dict[str, Any], options: ReadOptions, prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    """Nested objects get dotted names. A chat message stays whole."""
    for key, value in fields.items():
        name = f"{prefix}{key}"
        is_whole = name in options.columns.values() or not isinstance(value, dict)
        if is_whole or len(name) > _LONGEST_NAME or "content" in value or "selected" in value:
            yield name, value
        else:
            yield from _flattened(value, options, f"{name}.")
