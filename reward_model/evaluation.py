"""How well a scorer agrees with a set of judgments."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

import numpy as np
from pydantic import BaseModel

from reward_model.baselines import length_gaps, tfidf_gaps
from reward_model.groups import Group, group_by_situation
from reward_model.intervals import Array, Estimate, estimate, mean_of, resamples
from reward_model.preferences import Pair
from reward_model.support.errors import InputError
from reward_model.support.templates import templates

Scorer = Callable[[str, Sequence[str]], Sequence[float]]
CONFIDENCE_BINS = 10


class Agreement(BaseModel):
    """Ties are left out, and equal scores count as half right."""

    accuracy: Estimate
    # None if no situation has three or more plans with a clear best.
    top_1: Estimate | None


class Evaluation(BaseModel):
    pairs: int
    ties: int
    situations: int
    accuracy: float
    # The reward model's and each baseline's.
    judges: dict[str, Agreement]
    calibration_error: Estimate
    log_loss: Estimate

    def __str__(self) -> str:
        return templates("reward_model").get_template("evaluation.md").render(result=self)


def evaluate(
    score: Scorer,
    pairs: Sequence[Pair],
    training: Sequence[Pair] | None = None,
    track: Callable[[list[Group]], Iterable[Group]] = iter,
) -> Evaluation:
    """`training` is what the TF-IDF baseline learns from."""
    require_decided(pairs)
    gaps = score_gaps(score, pairs, track)
    judges = {
        "model": agreement(gaps, pairs),
        "length": agreement(length_gaps(pairs), pairs),
        "tfidf": agreement(tfidf_gaps(pairs, training), pairs),
    }
    leads, subjects = _winners_leads(gaps, pairs)
    losses = np.logaddexp(0, -leads)
    return Evaluation(
        pairs=len(pairs),
        ties=len(pairs) - len(leads),
        situations=len({pair.question for pair in pairs}),
        accuracy=judges["model"].accuracy.value,
        judges=judges,
        calibration_error=_calibration(leads, subjects),
        log_loss=estimate(lambda weights: float(np.average(losses, weights=weights)), subjects),
    )


def require_decided(pairs: Sequence[Pair], name: str = "the file") -> None:
    if all(pair.winner == "tie" for pair in pairs):
        raise InputError(f"every judgment in {name} is a tie, so no plan is known to be better")


def score_gaps(
    score: Scorer, pairs: Sequence[Pair], track: Callable[[list[Group]], Iterable[Group]] = iter
) -> Array:
    """For each pair, the first plan's lead."""
    scores: dict[tuple[str, str], float] = {}
    for group in track(group_by_situation(pairs)):
        keys = [(group.situation, plan) for plan in group.plans]
        scores.update(zip(keys, score(group.situation, group.plans), strict=True))
    return np.array([scores[p.situation, p.a] - scores[p.situation, p.b] for p in pairs], float)


def agreement(gaps: Array, pairs: Sequence[Pair]) -> Agreement:
    leads, subjects = _winners_leads(gaps, pairs)
    accuracy = mean_of(_credit(leads), subjects)
    assert accuracy
    asked = defaultdict(list)
    for pair, gap in zip(pairs, gaps, strict=True):
        asked[pair.subject, pair.question].append((pair, gap))
    hits = {key: hit for key, some in asked.items() if (hit := _top_hit(some)) is not None}
    top_1 = mean_of(list(hits.values()), [subject for subject, _ in hits])
    return Agreement(accuracy=accuracy, top_1=top_1)


def _winners_leads(gaps: Array, pairs: Sequence[Pair]) -> tuple[Array, list[str]]:
    signs = np.array([2 * pair.target - 1 for pair in pairs])
    return (gaps * signs)[signs != 0], [pair.subject for pair in pairs if pair.winner != "tie"]


def _credit(leads: Array) -> Array:
    return np.asarray((np.sign(leads) + 1) / 2)


def _top_hit(judged: Sequence[tuple[Pair, float]]) -> float | None:
    """Whether the scorer puts first the one plan that was judged better than each of the others."""
    results: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    leads: dict[str, dict[str, float]] = defaultdict(dict)
    for pair, gap in judged:
        results[pair.a][pair.b].append(pair.target)
        results[pair.b][pair.a].append(1 - pair.target)
        leads[pair.a][pair.b], leads[pair.b][pair.a] = gap, -gap
    for plan, against in results.items():
        if len(against) == len(results) - 1 >= 2 and all(fmean(r) > 0.5 for r in against.values()):
            gaps = list(leads[plan].values())
            return 0.0 if min(gaps) < 0 else 1 / (1 + gaps.count(0))
    return None


def _calibration(leads: Array, subjects: Sequence[str]) -> Estimate:
    value = _calibration_error(leads, np.ones(len(leads)))
    again = np.array([_calibration_error(leads, weights) for weights in resamples(subjects)])
    # Noise only ever adds to this error, so the resamples lie too high.
    return Estimate.of(value, (again - np.median(again) + value).clip(0) if len(again) else again)


def _calibration_error(leads: Array, weights: Array) -> float:
    """The mean distance between confidence and accuracy, over bins of confidence."""
    confidence = 1 / (1 + np.exp(-np.abs(leads)))
    bins = np.minimum((confidence - 0.5) * 2 * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(int)
    excess = np.bincount(bins, weights * (confidence - _credit(leads)))
    return float(np.abs(excess).sum() / weights.sum())
