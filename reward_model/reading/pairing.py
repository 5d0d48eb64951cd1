"""From a file's rows to its pairs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb
from statistics import fmean

from reward_model.preferences import FORMAT_VERSION, Case, Pair
from reward_model.reading import limits, shapes
from reward_model.reading.columns import role_of, unread, unrecognised
from reward_model.reading.rows import Ambiguous, BadRow, Reading, Row, is_blank
from reward_model.reading.verdicts import Entry, Verdict, number
from reward_model.rubric import RUBRIC
from reward_model.support.errors import one_line
from reward_model.support.text import as_read, encodable


@dataclass
class _Comparison:
    place: str
    situation: str
    plans: list[Entry]
    values: shapes.Values


def pairs_of(reading: Reading, rows: Iterable[Row]) -> list[Pair]:
    comparisons: list[_Comparison] = []
    # In a table with one plan a row, each rater's rows for a situation make one comparison.
    gathered: dict[tuple[str, str], _Comparison] = {}
    first = None
    for row in rows:
        first = first or row
        with reading.at(row.place):
            if (found := _comparison(reading, row)) is None:
                reading.count("rows with no plans left out", row.place)
                continue
            key = (found.situation, as_read(shapes.optional_text(found.values, "rater") or ""))
            if found.plans[0].label or gathered.setdefault(key, found) is found:
                _spend(reading, found.situation, [plan.text for plan in found.plans])
                comparisons.append(found)
                continue
            earlier, (new,) = [plan.text for plan in gathered[key].plans], found.plans
            if new.text in earlier:
                raise BadRow("this plan is listed twice for its situation; is the rater named?")
            shapes.require_few_plans(len(earlier) + 1)
            _spend(reading, found.situation, [new.text], earlier)
            gathered[key].plans.append(new)
    if first:
        roles = {role for comparison in comparisons for role in comparison.values}
        named = set(map(role_of, reading.options.columns))
        if not any(map(_asks_for_a_verdict, comparisons)) or named - roles - {shapes.CHOSEN}:
            with reading.at(first.place):
                raise Ambiguous(unrecognised(list(first.fields), reading.options))
        if names := unread(first.fields, reading.options):
            reading.remark(f"columns not read: {one_line(', '.join(names))}")
    pairs = []
    for comparison in comparisons:
        with reading.at(comparison.place):
            pairs += _pairs(reading, comparison)
    for field in ("rater", "category"):
        # "ada" is "Ada", and not a second rater who agrees with her.
        spellings: dict[str, str] = {}
        for pair in pairs:
            if name := getattr(pair, field):
                setattr(pair, field, spellings.setdefault(as_read(name), name))
    return pairs


def cases_of(reading: Reading, rows: Iterable[Row]) -> list[Case]:
    cases: dict[str, Case] = {}
    for row in rows:
        with reading.at(row.place):
            values = shapes.values_of(row, reading)
            situation, plans = shapes.plans_in(values, reading.options)
            if not situation.strip():
                raise BadRow("it has no situation; if that has another name, give --column")
            new = Case(
                situation=situation, plans=[], category=shapes.optional_text(values, "category")
            )
            case = cases.setdefault(new.situation, new)
            texts = [encodable(plan.text) for plan in plans if plan.text.strip()]
            added = [text for text in dict.fromkeys(texts) if text not in case.plans]
            shapes.require_few_plans(len(case.plans) + len(added))
            _spend(reading, situation, added, case.plans)
            case.plans += added
    return list(cases.values())


def _spend(reading: Reading, situation: str, plans: list[str], earlier: Sequence[str] = ()) -> None:
    """Counts the pairs that these plans add, before any is made."""
    pairs = comb(len(earlier) + len(plans), 2) - comb(len(earlier), 2)
    reading.spend(limits.PAIRS, pairs)
    own = sum(map(len, plans)) * (len(earlier) + len(plans) - 1)
    theirs = sum(map(len, earlier)) * len(plans)
    reading.spend(limits.PAIR_TEXT, pairs * len(situation) + own + theirs)


def _comparison(reading: Reading, row: Row) -> _Comparison | None:
    values = shapes.values_of(row, reading)
    situation, plans = shapes.plans_in(values, reading.options)
    # TRL's prompt may be implicit, and `convert` then writes an empty situation.
    is_converted = row.fields.get("version") == FORMAT_VERSION and row.fields.get("situation") == ""
    has_situation = situation.strip() or shapes.REJECTED in values or is_converted
    has_plans = any(kind in ("plan", "plans") for kind, _ in values)
    if not has_plans or not (has_situation or shapes.SITUATION in values):
        raise BadRow(unrecognised(list(row.fields), reading.options))
    has_winner = not is_blank(values.get(shapes.WINNER))
    if not any(plan.text.strip() for plan in plans):
        if has_winner:
            raise BadRow("it has a winner and no plans")
        return None
    if not has_situation:
        raise BadRow("the situation is empty")
    if len(plans) == 1 and has_winner:
        raise BadRow(unrecognised(list(row.fields), reading.options))
    return _Comparison(row.place, situation, plans, values)


def _asks_for_a_verdict(comparison: _Comparison) -> bool:
    values = comparison.values
    return shapes.REJECTED in values or any(kind in {*shapes.STATED, *RUBRIC} for kind, _ in values)


def _by_mean_rating(comparison: _Comparison) -> Verdict | None:
    """Only where no verdict was asked for: an empty one means that the rater skipped."""
    plans = comparison.plans
    rated = [plan.ratings for plan in plans if plan.ratings]
    shared = [name for name in RUBRIC if rated and all(name in ratings for ratings in rated)]
    if not shared or any(kind in shapes.STATED for kind, _ in comparison.values):
        return None
    return Verdict(
        [fmean(p.ratings[name] for name in shared) if p.ratings else None for p in plans]
    )


def _source(reading: Reading, comparison: _Comparison) -> str:
    said = as_read(shapes.optional_text(comparison.values, "source") or "").strip(".")
    if said in ("human", "model", "execution"):
        return said
    if said not in ("", "unknown"):
        reading.count("sources other than human, model or execution ignored", comparison.place)
    return reading.options.source


def _pairs(reading: Reading, comparison: _Comparison) -> list[Pair]:
    place, plans, values = comparison.place, comparison.plans, comparison.values
    stated = shapes.stated_verdict(plans, values, reading.options)
    if (verdict := stated or _by_mean_rating(comparison)) is None:
        reading.count("rows with no judgment left out", place)
        return []
    if stated is None:
        reading.count("rows decided by their mean rating", place)
    judged = []
    for plan, merit in zip(plans, verdict.merits, strict=True):
        if merit is None and plan.text.strip():
            reading.count("plans with no rank or score left out", place)
        elif merit is not None and (plan.text.strip() or len(plans) == 2):
            judged.append((plan, merit))
        elif merit and verdict.only_the_best:
            # A table with room for five plans may have fewer in a row, but not the winner.
            raise BadRow(f"the winner is plan {plan.label}, which is empty")
    if len(judged) < 2:
        reading.count("rows with only one judged plan left out", place)
    common = {
        "situation": comparison.situation,
        "source": _source(reading, comparison),
        "margin": number(values.get(("margin", "")), "margin") or 0,
        "inferred": stated is None or shapes.is_marked(values.get(("inferred", ""))),
        "rater": shapes.optional_text(values, "rater"),
        "category": shapes.optional_text(values, "category"),
        "family": shapes.optional_text(values, "family"),
        "scenario": shapes.optional_text(values, "scenario"),
    }
    pairs = []
    for (a, merit_a), (b, merit_b) in combinations(judged, 2):
        if merit_a != merit_b or not verdict.only_the_best:
            if not (a.text.strip() and b.text.strip()) or a.text == b.text:
                reading.count("pairs kept with an empty plan or two equal ones", place)
            winner = "tie" if merit_a == merit_b else "a" if merit_a > merit_b else "b"
            sides = {"a": a.text, "b": b.text, "ratings_a": a.ratings, "ratings_b": b.ratings}
            pairs.append(Pair.model_validate({**common, **sides, "winner": winner}))
    return pairs
