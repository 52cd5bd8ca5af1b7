"""Describing a cohort without any one sample's values."""

from collections import Counter
from typing import Any

import numpy as np

from fsdask.arrays import Floats, Matrix
from fsdask.datasets.loading.covariates import gaps_of

_MOST_VALUES_COUNTED = 5


def covariate_summary(values: Any) -> str:
    """Counts, or the median and quartiles.

    >>> covariate_summary(np.array([1.0, 1.0, 2.0, np.nan]))
    '1: 2; 2: 1; missing: 1'
    >>> covariate_summary(np.arange(40.0, 61))
    'median 50 (quartiles 45 to 55)'
    """
    known = values[~gaps_of(values)]
    counts = sorted(Counter(known).items())
    if values.dtype == object:
        parts = [f"{level}: {count:,}" for level, count in counts]
    elif len(counts) <= _MOST_VALUES_COUNTED:
        parts = [f"{value:g}: {count:,}" for value, count in counts]
    else:
        low, median, high = np.quantile(known, [0.25, 0.5, 0.75])
        parts = [f"median {median:.4g} (quartiles {low:.4g} to {high:.4g})"]
    if len(known) < len(values):
        parts.append(f"missing: {len(values) - len(known):,}")
    return "; ".join(parts)


def mean_and_sd(X: Matrix) -> tuple[Floats, Floats]:
    """Of each column's known values. The divisor is n, and both are 0 if there are none."""
    count = np.maximum(1, (~np.isnan(X)).sum(axis=0))
    least = np.nan_to_num(np.fmin.reduce(X, axis=0))  # so that a constant has an sd of exactly 0
    span = np.fmax(np.fmax.reduce(X, axis=0) - least, np.finfo(float).tiny)
    scaled = (X - least) / span
    mean = np.nansum(scaled, axis=0) / count
    return least + span * mean, span * np.sqrt(np.nansum((scaled - mean) ** 2, axis=0) / count)
