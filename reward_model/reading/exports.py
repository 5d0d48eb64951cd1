"""Labelling tools keep several people's answers in one record. Here each gets a row."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from reward_model.reading.columns import NO_ROLE, role_of
from reward_model.reading.json_rows import decoded
from reward_model.reading.rows import Ambiguous, BadRow, Reading, Row
from reward_model.reading.shapes import STATED
from reward_model.support.text import first_few

Fields = dict[str, Any]
_RESPONSES = ".responses"


def unwrap(reading: Reading, rows: Sequence[Row]) -> Iterator[Row]:
    # Label Studio's CSV and JSON-MIN have the answer under whatever name the question has.
    questions = {name for row in rows for name, cell in row.fields.items() if _selected(cell)}
    for row in rows:
        with reading.at(row.place):
            try:
                answers = _answers(row.fields, questions)
            except (TypeError, KeyError, AttributeError, ValueError) as error:
                raise BadRow(f"it looks like a labelling tool's, but is not: {error!r}") from error
            for fields in answers or [None]:
                if fields is None:
                    reading.count("tasks or answers that were not submitted left out", row.place)
                else:
                    yield Row(row.place, fields)


def _answers(fields: Fields, questions: set[str]) -> list[Fields | None]:
    if isinstance(fields.get("annotations"), list) and isinstance(fields.get("data"), dict):
        return [_label_studio(fields["data"], answer) for answer in fields["annotations"]]
    if isinstance(fields.get("responses"), dict) and isinstance(fields.get("fields"), dict):
        return _argilla(_as_parallel_lists(fields))
    if asked := {name: cell for name, cell in fields.items() if _are_responses(cell)}:
        task = {name: cell for name, cell in fields.items() if name not in asked}
        return _argilla(_as_parallel_lists({"fields": task, "responses": asked}))
    if any(name.endswith(_RESPONSES) for name in fields):
        return _argilla(fields)
    if len(questions) > 1:
        raise Ambiguous(f"it has several pairwise questions: {first_few(sorted(questions))}")
    for name in questions:
        task = {key: cell for key, cell in fields.items() if key != name}
        side = _side(_selected(fields.get(name)))
        return [_with_answers(task, {"winner": side}, task.get("annotator"), 1) if side else None]
    return [fields]


def _selected(value: Any) -> str | None:
    value = decoded(value) if isinstance(value, str) and "selected" in value[:20] else value
    only = value[0] if isinstance(value, list) and len(value) == 1 else value
    return str(only["selected"]) if isinstance(only, dict) and set(only) == {"selected"} else None


def _side(selected: str | None) -> str | None:
    """Clicking the chosen side again leaves it at "none"."""
    return None if selected == "none" else selected


def _label_studio(data: Fields, annotation: Fields) -> Fields | None:
    if annotation.get("was_cancelled") or not annotation.get("result"):
        return None
    rater = annotation.get("completed_by")
    answers = {}
    for result in annotation["result"]:
        value = result["value"]
        if result.get("type") == "pairwise":
            answers["winner"] = _side(value.get("selected"))
        elif len(choices := value.get("choices", [])) == 1:
            answers[result["from_name"]] = choices[0]
        elif "rating" in value or "number" in value:
            answers[result["from_name"]] = value.get("rating", value.get("number"))
    rater = rater.get("email") or rater["id"] if isinstance(rater, dict) else rater
    return _with_answers(data, answers, rater, len(answers))


def _are_responses(cell: Any) -> bool:
    """As the first Argilla wrote them."""
    first = cell[0] if isinstance(cell, list) and cell else None
    return isinstance(first, dict) and {"user_id", "value"} <= first.keys()


def _as_parallel_lists(record: Fields) -> Fields:
    fields = {**record["fields"], "metadata": record.get("metadata")}
    for question, answers in record["responses"].items():
        for suffix, key in (("", "value"), (".users", "user_id"), (".status", "status")):
            fields[f"{question}{_RESPONSES}{suffix}"] = [answer.get(key) for answer in answers]
    return fields


def _argilla(fields: Fields) -> list[Fields | None]:
    shared = {k: v for k, v in fields.items() if _RESPONSES not in k and ".suggestion" not in k}
    people: dict[Any, Fields] = {}
    questions = [name for name in fields if name.endswith(_RESPONSES)]
    for name in questions:
        values = decoded(fields[name]) or []
        users = decoded(fields.get(f"{name}.users")) or [None] * len(values)
        states = decoded(fields.get(f"{name}.status")) or [None] * len(values)
        for number, (value, user, status) in enumerate(zip(values, users, states, strict=True)):
            answers = people.setdefault(user or number + 1, {})
            if status in (None, "submitted") and value is not None:
                answers[name.removesuffix(_RESPONSES)] = _as_order(value)
    return [
        _with_answers(shared, given, user, len(questions)) if given else None
        for user, given in people.items()
    ]


def _as_order(value: Any) -> Any:
    """An answer to a ranking question, spelt as `x > y = z`."""
    if isinstance(value, dict) and "rank" in value:
        value = [
            {"rank": r, "value": v} for r, v in zip(value["rank"], value["value"], strict=True)
        ]
    if not isinstance(value, list) or len(value) < 2:
        return value[0] if isinstance(value, list) and value else value
    if all(isinstance(item, dict) for item in value):
        ranked = sorted((item["rank"], item["value"]) for item in value if item["rank"] is not None)
        tiers = groupby(ranked, key=lambda item: item[0])
        return " > ".join(" = ".join(name for _, name in tier) for _, tier in tiers)
    return " > ".join(map(str, value))


def _with_answers(task: Fields, answers: Fields, rater: object, questions: int) -> Fields:
    # A lone question with an unfamiliar name is about which plan is better, unless it is a rating.
    for name, value in answers.items():
        if questions == 1 and role_of(name) == NO_ROLE and isinstance(value, str):
            answers = {"winner": value}
    # A label that came with the task is not this rater's.
    own = {name: cell for name, cell in task.items() if role_of(name)[0] not in STATED}
    if "rejected" in task and not any(role_of(name)[0] == "winner" for name in answers):
        own["winner"] = None
    return {**own, **answers, "rater": rater}
