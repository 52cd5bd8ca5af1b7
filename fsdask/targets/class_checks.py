"""What `inspect` looks for in the classes: features that give them away, and too few samples."""

import math
from collections.abc import Collection, Mapping

import numpy as np

from fsdask.arrays import Integers, Labels, Mask, Matrix
from fsdask.errors import listed

_FEW_SAMPLES = 10
_IMBALANCED = 3


def gives_away(X: Matrix, y: Labels, categorical: Mask) -> Mask:
    """The features that, on their own, tell the class of every row. y has no gaps.

    In a numeric one the ranges of the classes do not overlap. In a categorical one each category
    has one class. In either it may instead be the gaps that tell some classes from the others.
    """
    by_class = [X[y == code] for code in np.unique(y)]
    low = np.array([np.fmin.reduce(rows) for rows in by_class])
    high = np.array([np.fmax.reduce(rows) for rows in by_class])
    order = np.argsort(low, axis=0)
    low = np.take_along_axis(low, order, 0)
    high = np.take_along_axis(high, order, 0)
    apart = np.asarray((high[:-1] < low[1:]).all(axis=0))
    for column in np.flatnonzero(categorical):
        known = ~np.isnan(X[:, column])
        codes = X[known, column]
        n_levels = len(set(codes))
        apart[column] = len(set(zip(codes, y[known], strict=True))) == n_levels <= len(codes) / 2
    gaps = np.array([np.isnan(rows).mean(axis=0) for rows in by_class])
    by_gaps = np.isin(gaps, (0, 1)).all(axis=0) & (np.ptp(gaps, axis=0) == 1)
    return (apart & (gaps <= 0.5).all(axis=0)) | by_gaps


def chance_of_separating(class_sizes: Collection[int]) -> float:
    """The share of all orders of the samples in which each class stands together."""
    log_chance = math.lgamma(len(class_sizes) + 1) - math.lgamma(sum(class_sizes) + 1)
    log_chance += sum(math.lgamma(size + 1) for size in class_sizes)
    return math.exp(log_chance)


def cramers_v(batch: Integers, y: Labels) -> float:
    from scipy.stats.contingency import association, crosstab

    counts = crosstab(batch, y).count
    return float(association(counts)) if len(counts) > 1 else 0.0


def size_warnings(counts: Mapping[str, int]) -> list[str]:
    warnings = []
    if len(counts) == 1:
        warnings.append("There is a single class, and a study needs two. Check the target.")
    small = [name for name, count in counts.items() if count < _FEW_SAMPLES]
    if small:
        warnings.append(
            f"There are fewer than {_FEW_SAMPLES} samples of {listed(small)}, so single samples "
            "will sway the selection."
        )
    ratio = max(counts.values()) / min(counts.values())
    if ratio >= _IMBALANCED:
        warnings.append(
            f"The classes are imbalanced, {ratio:.1f} to 1. Judge by balanced accuracy or AUC."
        )
    return warnings
