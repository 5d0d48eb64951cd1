"""A comparison's figures. Pairs of one scenario are not independent, so scenarios are resampled."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean

import numpy as np
from pydantic import BaseModel

from backbench.compare.bradley_terry import gaps_of, groups_of
from backbench.compare.folder import StoredComparison
from backbench.compare.judgments import JudgeConduct, Judgments, judgments_of
from backbench.compare.records import (
    FORMAT_VERSION,
    Comparison,
    Contestant,
    Judge,
    LeftOut,
    question_about,
)
from backbench.running.fairness import no_fair_test
from reward_model.intervals import MIN_SUBJECTS, Array, Estimate, resamples
from reward_model.support.text import as_read, first_few

MEAN_RATING = 1000


class JudgedBy(Judge):
    # How many questions each has answered.
    raters: dict[str, int]


class Standing(Contestant):
    # Ratings compare only within a group, and one that is alone in its group has none.
    group: int
    rating: Estimate | None
    wins: int
    ties: int
    losses: int


class Difference(BaseModel):
    """`contestant` less `baseline`, with the record of their own pairs."""

    contestant: str
    baseline: str
    rating: Estimate | None
    wins: int
    ties: int
    losses: int


class Ratings(BaseModel):
    """An end of an interval is None where the judgments do not bound it."""

    version: int = FORMAT_VERSION
    judged_by: JudgedBy
    # The sum of the next three.
    pairs: int
    judged: int
    identical: int
    waiting: int
    # Pairs that read the same are one question.
    questions: int
    left_out: LeftOut
    rubric_judge: JudgeConduct | None
    contestants: list[Standing]
    differences: list[Difference]
    warnings: list[str]


@dataclass(frozen=True)
class _Game:
    scenario: str
    first: int
    second: int
    # The first's, as the mean over the raters.
    points: float
    weight: float = 1


def rate(stored: StoredComparison) -> Ratings:
    comparison, judgments = stored.comparison, judgments_of(stored)
    judged, identical = _games(comparison, judgments)
    games, contestants = judged + identical, comparison.contestants
    counted = [game for game in games if game.weight]
    groups = groups_of(_points(counted, len(contestants)).sum(axis=0))
    standings: dict[int, Standing] = {}
    gaps: dict[tuple[int, int], Estimate] = {}
    for number, group in enumerate(groups, 1):
        ratings, found = _fit(counted, group, len(contestants))
        gaps |= found
        for place in sorted(group, key=lambda each: -ratings[each].value if ratings else 0):
            standings[place] = Standing.model_validate(
                dict(contestants[place], group=number, rating=ratings.get(place))
                | _record(games, place)
            )
    differences, between = [], defaultdict(list)
    for game in games:
        between[frozenset((game.first, game.second))].append(game)
    for one, other in combinations(standings, 2):
        record = _record(between[frozenset((one, other))], one)
        if (one, other) in gaps or any(record.values()):
            names = {"contestant": contestants[one].name, "baseline": contestants[other].name}
            gap = gaps.get((one, other))
            differences.append(Difference.model_validate({**names, **record, "rating": gap}))
    waiting = len(comparison.pairs) - len(games)
    return Ratings(
        judged_by=JudgedBy(**dict(comparison.judge), raters=_raters(judgments)),
        pairs=len(comparison.pairs),
        judged=len(judged),
        identical=len(identical),
        waiting=waiting,
        questions=len(judgments.by_question),
        left_out=comparison.left_out,
        rubric_judge=judgments.conduct,
        contestants=list(standings.values()),
        differences=differences,
        warnings=_about_the_fit(counted, groups, contestants) + _cautions(comparison, judgments),
    )


def _games(comparison: Comparison, judgments: Judgments) -> tuple[list[_Game], list[_Game]]:
    """The judged pairs, and the identical ones."""
    places = {contestant.name: place for place, contestant in enumerate(comparison.contestants)}
    judged, identical = [], []
    is_judged = defaultdict(list)
    for a, b in comparison.sides():
        tie = _Game(a.scenario, places[a.contestant], places[b.contestant], 0.5)
        if (question := question_about(a, b)) is None:
            identical.append(tie)
            continue
        said = judgments.by_question[question.key]
        is_judged[tie.first, tie.second].append(bool(said))
        if said:
            points = fmean(p.target if p.a == a.account else 1 - p.target for p in said)
            judged.append(replace(tie, points=points))
    # These ties are all known from the start. In full, they would drown the first judgments.
    shares = {sides: fmean(flags) for sides, flags in is_judged.items()}
    return judged, [replace(g, weight=shares.get((g.first, g.second), 1)) for g in identical]


def _points(games: Sequence[_Game], contestants: int) -> Array:
    """A table of points for each scenario."""
    scenarios = {name: n for n, name in enumerate(sorted({game.scenario for game in games}))}
    points = np.zeros((len(scenarios), contestants, contestants))
    for game in games:
        table = points[scenarios[game.scenario]]
        table[game.first, game.second] += game.weight * game.points
        table[game.second, game.first] += game.weight * (1 - game.points)
    return points


def _among(games: Sequence[_Game], group: list[int]) -> list[_Game]:
    return [game for game in games if game.first in group and game.second in group]


def _fit(
    games: Sequence[_Game], group: list[int], contestants: int
) -> tuple[dict[int, Estimate], dict[tuple[int, int], Estimate]]:
    """One group's ratings, and the gaps between them."""
    if len(group) == 1:
        return {}, {}
    points = _points(_among(games, group), contestants)[:, group][:, :, group]
    gaps = gaps_of(points.sum(axis=0))
    draws = resamples(np.arange(len(points)))
    resampled = np.reshape([gaps_of(np.tensordot(n, points, 1)) for n in draws], (-1, *gaps.shape))
    with np.errstate(invalid="ignore"):  # Infinite gaps of both signs have no mean.
        leads = resampled.mean(axis=2)
    members = list(enumerate(group))
    return (
        {p: _estimate(MEAN_RATING + gaps[i].mean(), MEAN_RATING + leads[:, i]) for i, p in members},
        {(p, q): _estimate(gaps[i, j], resampled[:, i, j]) for i, p in members for j, q in members},
    )


def _estimate(value: float, resampled: Array) -> Estimate:
    """A resample that leaves the value unknown counts against both ends."""
    if len(resampled) == 0:
        return Estimate(value=value)
    unknown = np.isnan(resampled)
    low = np.quantile(np.where(unknown, -np.inf, resampled), 0.025, method="lower")
    high = np.quantile(np.where(unknown, np.inf, resampled), 0.975, method="higher")
    return Estimate(
        value=value, low=low if np.isfinite(low) else None, high=high if np.isfinite(high) else None
    )


def _record(games: Sequence[_Game], place: int) -> dict[str, int]:
    own = [game.points for game in games if game.first == place]
    own += [1 - game.points for game in games if game.second == place]
    wins, ties = sum(points > 0.5 for points in own), own.count(0.5)
    return {"wins": wins, "ties": ties, "losses": len(own) - wins - ties}


def _raters(judgments: Judgments) -> dict[str, int]:
    names = [pair.rater or "unnamed" for said in judgments.by_question.values() for pair in said]
    spellings: dict[str, str] = {}
    return dict(sorted(Counter(spellings.setdefault(as_read(n), n) for n in names).items()))


def _about_the_fit(
    games: Sequence[_Game], groups: list[list[int]], contestants: list[Contestant]
) -> list[str]:
    if not games:
        return ["Nothing has been judged yet."]
    met = _points(games, len(contestants)).sum(axis=0)

    def named(group: list[int]) -> str:
        return first_few([contestants[place].name for place in group])

    warnings = [
        f"{named(upper)} won every pair against {named(lower)}, so the gap has no finite estimate."
        for upper, lower in combinations(groups, 2)
        if met[np.ix_(upper, lower)].any()
    ]
    if len(apart := groups_of(met + met.T)) > 1:
        listed = "; ".join(map(named, apart))
        warnings.append(f"No judged pair links these, so they cannot be compared: {listed}.")
    for group in groups:
        if 0 < (count := len({game.scenario for game in _among(games, group)})) < MIN_SUBJECTS:
            warnings.append(
                f"Intervals need {MIN_SUBJECTS} scenarios, and {named(group)} met in {count}."
            )
    return warnings


def _cautions(comparison: Comparison, judgments: Judgments) -> list[str]:
    warnings = [
        no_fair_test(each.trained_on, f"The reward model of {each.name}")
        for each in comparison.contestants
        if each.trained_on
    ]
    if judgments.outdated:
        warnings.append(f"Judgments left out, as their trials have changed: {judgments.outdated}.")
    if judgments.conduct and (shortened := judgments.conduct.shortened):
        warnings.append(f"Requests that were shortened to fit the judge's context: {shortened}.")
    return warnings
