"""A row's situation, plans and verdict, whichever way a file lays them out."""

import re
from typing import Any

from reward_model.preferences import FORMAT_VERSION, MAX_PLANS
from reward_model.reading.columns import LETTERS, Role, by_role, role_of, roles_in
from reward_model.reading.conversations import as_conversations, as_text, texts_of
from reward_model.reading.json_rows import decoded
from reward_model.reading.rows import (
    Ambiguous,
    BadRow,
    Reading,
    ReadOptions,
    Row,
    is_blank,
    require_short,
)
from reward_model.reading.verdicts import Entry, Verdict, number, read_order, read_winner
from reward_model.rubric import RUBRIC
from reward_model.support.errors import require_known_version

Values = dict[Role, Any]

SITUATION, WINNER, ONE_PLAN = ("situation", ""), ("winner", ""), ("plan", "")
CHOSEN, REJECTED = ("plan", "chosen"), ("plan", "rejected")
STATED = {"winner", "ranking", "order", "rank", "score"}
VERDICTS = {*STATED, *RUBRIC, "plans"}
# Excel takes a text that starts with a dash for a formula, and shows one of these.
_FORMULA_ERROR = re.compile(r"#(NAME\?|REF!|VALUE!|ERROR!|SPILL!)")


def holds_judgments(names: list[str], reading: Reading) -> bool:
    roles = roles_in(names, reading.options)
    kinds = {kind for kind, _ in roles}
    if any(role_of(name) not in roles for name in reading.options.columns):
        return False
    if CHOSEN in roles and REJECTED in roles:
        return True
    # A labelling tool's verdicts are recognised by their values.
    exported = any(name.endswith((".responses", "annotation_id")) for name in names)
    return bool(kinds & {"plan", "plans"} and (kinds & VERDICTS or CHOSEN in roles or exported))


def holds_situations(names: list[str], reading: Reading) -> bool:
    return SITUATION in roles_in(names, reading.options)


def values_of(row: Row, reading: Reading) -> Values:
    values = by_role(row.fields, reading.options)
    if "situation" in row.fields:  # In another tool's file, a version is not ours.
        place = f"{reading.name}, {row.place}"
        require_known_version(row.fields.get("version"), FORMAT_VERSION, place)
    has_others = any(
        role[0] == "plan" and role[1] and role not in (CHOSEN, REJECTED) for role in values
    )
    chosen = values.get(CHOSEN, "")
    if has_others and isinstance(chosen, str | int) and len(str(chosen)) < 12:
        values.pop(REJECTED, None)  # These two name the plans in other columns.
    if REJECTED in values and CHOSEN not in values:
        if _is_number(values.get(WINNER, 0)):
            raise BadRow("it has a rejected plan and no chosen one; give --column chosen=NAME")
        values[CHOSEN] = values.pop(WINNER)  # As in "Preferred plan" and "Rejected plan".
    if CHOSEN in values and REJECTED not in values:
        values.setdefault(WINNER, values.pop(CHOSEN))  # It says which plan was chosen.
    return values


def plans_in(values: Values, options: ReadOptions) -> tuple[str, list[Entry]]:
    labels = sorted(
        (label for kind, label in values if kind == "plan" and label),
        key=lambda label: (len(label), label),
    )
    if REJECTED in values:
        labels = ["chosen", "rejected"]
    elif not labels and ("plans", "") in values:
        labels = _spread_list(values, options)
    elif not labels and ONE_PLAN in values:
        labels = [""]
    require_few_plans(len(labels))
    if not set(labels) & set(LETTERS):  # Beside plans 1 and 2, "left" is about the first.
        for letter, label in zip(LETTERS, labels, strict=False):
            sided = [kind for kind, side in values if side == letter and kind != "winner"]
            values.update(
                {(kind, label): values[kind, letter] for kind in sided if label.isdecimal()}
            )
    cells, situation = [values.get(("plan", label)) for label in labels], values.get(SITUATION)
    if cells and (chats := as_conversations(situation, cells)):
        cells, situation = chats, None
    situation, texts = texts_of(situation, cells)
    require_short(situation, "its situation")
    require_short(max(texts, key=len, default=""), "its plan")
    if error := next(filter(_FORMULA_ERROR.fullmatch, (situation, *texts)), None):
        raise BadRow(f"the spreadsheet has put {error} in place of a text")
    return situation, [
        _entry(label, text, values) for label, text in zip(labels, texts, strict=True)
    ]


def require_few_plans(count: int) -> None:
    if count > MAX_PLANS:
        raise BadRow(f"its situation has more than {MAX_PLANS} plans")


def _spread_list(values: Values, options: ReadOptions) -> list[str]:
    """Gives the items of `plans`, and of lists beside it, the roles of numbered columns."""
    items = decoded(values["plans", ""])
    if is_blank(items):
        return []
    if not isinstance(items, list):
        raise BadRow("the plans are not a list")
    require_few_plans(len(items))
    labels = [str(place) for place in range(1, len(items) + 1)]
    for kind in ("rank", "score"):
        if not is_blank(beside := decoded(values.get((kind, "")))):
            if isinstance(beside, str):
                beside = re.split(r"[,;\s]+", beside.strip())
            if not isinstance(beside, list) or len(beside) != len(items):
                raise BadRow(f"the {len(items)} plans do not have one {kind} each")
            values.update(zip(((kind, label) for label in labels), beside, strict=True))
    for label, item in zip(labels, items, strict=True):
        is_record = isinstance(item, dict) and "role" not in item
        own = by_role(item, ReadOptions()) if is_record else {ONE_PLAN: item}
        if ONE_PLAN not in own:
            raise BadRow(f"plan {label} has no text")
        values.update({(kind, label): value for (kind, _), value in own.items()})
    return labels


def _entry(label: str, text: str, values: Values) -> Entry:
    rated = {name: number(values.get((name, label)), f"rating for {name}") for name in RUBRIC}
    return Entry(
        label,
        text,
        model=as_text(values.get(("model", label))),
        rank=number(values.get(("rank", label)), "rank"),
        score=number(values.get(("score", label)), "score"),
        ratings={name: rating for name, rating in rated.items() if rating is not None},
    )


def stated_verdict(plans: list[Entry], values: Values, options: ReadOptions) -> Verdict | None:
    # Chosen and rejected plans may have been judged again. A number there is some other label.
    is_other_label = _is_number(values.get(WINNER)) and "winner" not in options.columns
    if REJECTED in values and (WINNER not in values or is_other_label):
        return Verdict([1, 0])
    if WINNER in values:
        return read_winner(values[WINNER], plans, options.winners)
    if marks := {label: cell for (kind, label), cell in values.items() if kind == "winner"}:
        if len(marks) == 1:
            raise Ambiguous(
                "a column marks whether one plan won; say what its values mean, as in "
                "--column winner=NAME --winner 1=a --winner 0=b"
            )
        on = [label for label, cell in marks.items() if is_marked(cell)]
        if len(on) > 1:
            raise BadRow(f"it marks {' and '.join(on)} as the winner at once")
        return read_winner(on[0], plans, {}) if on else None
    for kind in ("order", "ranking"):
        if (kind, "") in values and all(plan.rank is None for plan in plans):
            return read_order(values[kind, ""], plans, may_be_ranks=kind == "ranking")
    if any(plan.rank is not None for plan in plans):
        return Verdict([None if plan.rank is None else -plan.rank for plan in plans])
    if any(plan.score is not None for plan in plans):
        return Verdict([plan.score for plan in plans])
    return None


def _is_number(cell: Any) -> bool:
    return isinstance(cell, int | float) or str(cell).replace(".", "").isdecimal()


def is_marked(cell: Any) -> bool:
    text = as_text(cell).strip().lower()
    if text not in ("", "0", "0.0", "false", "no", "1", "1.0", "true", "yes", "x"):
        raise BadRow(f"{text[:40]!r} is neither 1 nor 0")
    return text in ("1", "1.0", "true", "yes", "x")


def optional_text(values: Values, kind: str) -> str | None:
    value = values.get((kind, ""))
    return None if isinstance(value, list | dict) else as_text(value).strip() or None
