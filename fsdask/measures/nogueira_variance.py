"""The variance of Nogueira's stability, with its interval and tests, for independent runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import nan, sqrt
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import norm

from fsdask.errors import QueryError
from fsdask.measures.base import MEASURES
from fsdask.measures.formulas.frequency import frequencies, nogueira
from fsdask.measures.parse_selections import read_runs


class Significance(NamedTuple):
    """A standard normal statistic and its p-value. Both are NaN where there is no variance."""

    statistic: float
    p_value: float


@dataclass(frozen=True)
class NogueiraEstimate:
    """Nogueira's stability. The interval is asymptotic, and too narrow with few runs."""

    value: float
    variance: float
    lower: float
    upper: float

    def test_above(self, threshold: float) -> Significance:
        """One-sided: is the stability greater than the threshold?"""
        statistic = _standardised(self.value - threshold, self.variance)
        return Significance(statistic, float(norm.sf(statistic)))

    def test_against(self, other: "NogueiraEstimate") -> Significance:
        """Two-sided, for independent collections. It is positive where this one is more stable."""
        statistic = _standardised(self.value - other.value, self.variance + other.variance)
        return Significance(statistic, float(2 * norm.sf(abs(statistic))))


def nogueira_estimate(
    selections: Iterable[Any], /, *, n_features: int | None = None, confidence: float = 0.95
) -> NogueiraEstimate:
    """Nogueira's stability with its variance, for runs that are independent of each other.

    The folds of a cross-validation are not; for those, `Results.summary` has an interval.

    >>> round(nogueira_estimate([[0, 1], [0, 2], [0, 1]], n_features=10).value, 3)
    0.583
    """
    check_confidence(confidence)
    runs = read_runs(MEASURES["nogueira"], selections, n_features=n_features)
    m, p = len(runs), runs.features.count
    value = float(nogueira(frequencies(runs, np.full(m, True))))
    if np.isnan(value):
        return NogueiraEstimate(nan, nan, nan, nan)
    own, mean = runs.sizes / p, runs.sizes.mean() / p
    agreement = runs.shared.sum(axis=1) / (m * p)
    influence = agreement - own * mean + value / 2 * (2 * own * mean - own - mean + 1)
    variance = float(4 / m * np.var(influence / (mean * (1 - mean))))
    variance = variance if variance > 1e-24 else 0.0  # all that rounding can leave of none
    margin = float(norm.isf((1 - confidence) / 2)) * sqrt(variance)
    low, high = MEASURES["nogueira"].bounds
    return NogueiraEstimate(
        value, variance, max(value - margin, float(low)), min(value + margin, float(high))
    )


def check_confidence(confidence: Any) -> None:
    if not isinstance(confidence, float) or not 0 < confidence < 1:
        raise QueryError(f"confidence = {confidence!r}, but it should be a fraction such as 0.95.")


def _standardised(difference: float, variance: float) -> float:
    return difference / sqrt(variance) if variance > 0 else nan
