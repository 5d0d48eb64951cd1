"""Which attributes predict the choice: logistic regression on the differences in ratings."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain

import numpy as np
from pydantic import BaseModel
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from reward_model.baselines import FOLDS
from reward_model.groups import folds_of
from reward_model.intervals import MIN_SUBJECTS, Array, Estimate, resamples
from reward_model.preferences import Pair
from reward_model.rubric import RUBRIC, Attribute

MIN_PAIRS = 20
MAX_GROUPS = 12
RESAMPLES = 400


class GroupWeights(BaseModel):
    pairs: int
    weights: dict[Attribute, Estimate]
    # This group's weight, less that of all the other pairs.
    shifts: dict[Attribute, Estimate]


class Weights(BaseModel):
    pairs: int
    # The log-odds that one more point than the other plan adds.
    overall: dict[Attribute, Estimate]
    # For each attribute, the pairs in which both plans have a rating.
    rated: dict[Attribute, int]
    # Of the choices, predicted from the ratings in cross-validation.
    accuracy: float | None
    groups: dict[str, GroupWeights]
    groups_left_out: int


def fit_weights(pairs: Sequence[Pair], groups: Sequence[str | None]) -> Weights | None:
    used = [n for n, p in enumerate(pairs) if p.ratings_a.keys() & p.ratings_b and not p.inferred]
    pairs, labels = [pairs[n] for n in used], np.array([groups[n] for n in used], object)
    gaps = np.array([[_gap(pair, name) for name in RUBRIC] for pair in pairs])
    if len(pairs) < MIN_PAIRS or not gaps.any():
        return None
    attributes = [name for name, column in zip(RUBRIC, gaps.T, strict=True) if column.any()]
    study = _Study(gaps[:, gaps.any(axis=0)], pairs)
    sizes = Counter(label for label in labels if label is not None)
    large = _comparable_groups(pairs, labels)[:MAX_GROUPS]

    def named(fits: Array, *parts: Array) -> dict[Attribute, Estimate]:
        """Where an attribute hardly varies, its weight is zero whatever people think of it."""
        return {
            name: Estimate.of(column[0], column[1:])
            for name, column, varies in zip(
                attributes, fits.T, gaps[:, gaps.any(axis=0)].T != 0, strict=True
            )
            if all(varies[part].sum() >= MIN_PAIRS / 2 for part in parts)
        }

    # The fits are many and tiny: threads and checks would cost more than the work.
    with threadpool_limits(1), config_context(assume_finite=True, skip_parameter_validation=True):
        by_group = {}
        for name in sorted(large):
            inside, outside = study.fits(labels == name), study.fits(labels != name, seed=1)
            by_group[name] = GroupWeights(
                pairs=sizes[name],
                weights=named(inside, labels == name),
                shifts=named(inside - outside, labels == name, labels != name),
            )
        return Weights(
            pairs=len(pairs),
            overall=named(study.fits(np.ones(len(pairs), bool))),
            rated={
                n: sum(n in p.ratings_a and n in p.ratings_b for p in pairs) for n in attributes
            },
            accuracy=study.accuracy(np.array(folds_of(pairs, FOLDS))),
            groups=by_group,
            groups_left_out=len(sizes) - len(large),
        )


def _comparable_groups(pairs: Sequence[Pair], labels: Array) -> list[str]:
    """Those with enough pairs and situations both inside and outside them, the largest first."""
    sizes, homes = Counter(labels), defaultdict(set)
    for pair, label in zip(pairs, labels, strict=True):
        homes[pair.subject].add(label)
    inside = Counter(label for some in homes.values() for label in some)
    only_inside = Counter(label for some in homes.values() if len(some) == 1 for label in some)
    return [
        label
        for label, size in sizes.most_common()
        if label is not None
        and min(size, len(pairs) - size) >= MIN_PAIRS
        and min(inside[label], len(homes) - only_inside[label]) >= MIN_SUBJECTS
    ]


def _gap(pair: Pair, name: Attribute) -> float:
    """A missing rating counts as no difference."""
    both = name in pair.ratings_a and name in pair.ratings_b
    return pair.ratings_a[name] - pair.ratings_b[name] if both else 0


class _Study:
    def __init__(self, gaps: Array, pairs: Sequence[Pair]) -> None:
        self._gaps = gaps
        self._targets = np.array([pair.target for pair in pairs])
        self._subjects = np.unique(
            np.array([p.subject for p in pairs], object), return_inverse=True
        )[1]

    def fits(self, chosen: Array, seed: int = 0) -> Array:
        """The weights for the chosen pairs, and below them those of each resample."""
        counts = chain([np.ones(chosen.sum())], resamples(self._subjects[chosen], RESAMPLES, seed))
        return np.array([self._fit(chosen, each) for each in counts])

    def accuracy(self, folds: Array) -> float | None:
        decided = self._targets != 0.5
        if len(set(folds)) < 2 or not decided.any():
            return None
        leads = np.zeros(len(folds))
        for fold in set(folds):
            weights = self._fit(folds != fold, np.ones((folds != fold).sum()))
            leads[folds == fold] = self._gaps[folds == fold] @ weights
        return float(np.mean((np.sign(leads * (self._targets - 0.5)) + 1)[decided] / 2))

    def _fit(self, chosen: Array, counts: Array) -> Array:
        """Each pair is a win and a loss, weighted by its result, which makes a tie half of each.

        The default penalty keeps the weights finite when the ratings explain every choice.
        """
        gaps, targets = self._gaps[chosen], self._targets[chosen]
        model = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
        model.fit(
            np.vstack([gaps, gaps]),
            np.repeat([1, 0], len(gaps)),
            sample_weight=np.concatenate([counts * targets, counts * (1 - targets)]),
        )
        return np.asarray(model.coef_[0])
