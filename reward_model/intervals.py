"""95% intervals from resampling situations, since the pairs of one are not independent."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

RESAMPLES = 1000
# Fewer situations say nothing about their own spread.
MIN_SUBJECTS = 5
_AT_A_TIME = 100

Array = NDArray[Any]


class Estimate(BaseModel):
    value: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, value: float, resampled: Sequence[float] | Array) -> "Estimate":
        low, high = np.quantile(resampled, [0.025, 0.975]) if len(resampled) else (None, None)
        return cls(value=value, low=low, high=high)

    def excludes(self, value: float) -> bool:
        return self.low is not None and self.high is not None and not self.low <= value <= self.high

    def __str__(self) -> str:
        interval = "" if self.low is None else f" ({self.low:.2f} to {self.high:.2f})"
        return f"{self.value:.2f}{interval}"


def resamples(
    subjects: Sequence[str] | Array, count: int = RESAMPLES, seed: int = 0
) -> Iterator[Array]:
    """For each resample, how many times each row is in it."""
    rows, size = _numbered(subjects), len(set(subjects))
    for some in _draws(size, count, seed):
        for drawn in some:
            yield np.bincount(drawn, minlength=size)[rows]


def _numbered(subjects: Sequence[str] | Array) -> Array:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(subject, len(numbers)) for subject in subjects])


def _draws(size: int, count: int, seed: int) -> Iterator[Array]:
    """Resamples of `size` subjects, one in each row, a few at a time."""
    chance = np.random.default_rng(seed)
    for start in range(0, count if size >= MIN_SUBJECTS else 0, _AT_A_TIME):
        yield chance.integers(size, size=(min(_AT_A_TIME, count - start), size))


def estimate(statistic: Callable[[Array], float], subjects: Sequence[str] | Array) -> Estimate:
    """`statistic` is given the weight of each row."""
    resampled = [statistic(weights) for weights in resamples(subjects)]
    return Estimate.of(statistic(np.ones(len(subjects))), resampled)


def estimate_mean(
    values: Sequence[float] | Array, subjects: Sequence[str] | Array
) -> Estimate | None:
    """As `estimate` would give it, but fast enough for a table of hundreds."""
    if len(values) == 0:
        return None
    array, groups = np.asarray(values, float), _numbered(subjects)
    sums, sizes = np.bincount(groups, array), np.bincount(groups)
    drawn = _draws(len(sizes), RESAMPLES, 0)
    means = [sums[some].sum(1) / sizes[some].sum(1) for some in drawn]
    return Estimate.of(float(array.mean()), np.concatenate(means) if means else [])


def mean_of(
    values: Sequence[float] | Array, subjects: Sequence[str] | Array, lowest: float = 0
) -> Estimate | None:
    """For a share, which is at most 1. A difference of shares may be as low as -1."""
    found = estimate_mean(values, subjects)
    if found and found.low == found.high == found.value in (lowest, 0, 1):
        # Resampling sees no doubt in a clean sweep. This is the exact binomial bound.
        reach = 1 - 0.025 ** (1 / len(set(subjects)))
        found.low = found.value - reach * (found.value - lowest)
        found.high = found.value + reach * (1 - found.value)
    return found
