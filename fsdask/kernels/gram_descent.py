"""Coordinate descent on the products between a few features (Friedman, Hastie and Tibshirani 2010).

It takes the steps of `coordinate_descent.descend`, but keeps each feature's pull up to date in
place of the residuals. So a step needs no sum over the rows. It rounds differently, and so it
refuses an answer that rounding could have decided, as between two copies of a feature.
"""

import numpy as np

from fsdask.arrays import Floats, Integers, Matrix
from fsdask.kernels.compiler import vectorised
from fsdask.kernels.coordinate_descent import MOST_SWEEPS

_MOST_FEATURES = 256  # the products of more would outgrow the processor's cache
_VECTOR = 16  # values that a compiled loop takes at once
_CLOSE = 1e-8  # relative to the penalty
_ROUNDING = 1e-13  # relative to the residuals and coefficients


class UnsuitedError(Exception):
    """Only the plain descent will do."""


def descend_by_gram(
    features: Matrix,
    working: Integers,
    l1: float,
    l2: float,
    tolerance: float,
    coefficients: Matrix,
    residuals: Matrix,
) -> None:
    """`descend` for one target and few features. Otherwise it raises, and changes nothing."""
    n_targets, n = residuals.shape
    size = len(working)
    if n_targets > 1 or size > _MOST_FEATURES:
        raise UnsuitedError
    # Features of zeros fill out the last vector, and never get a coefficient.
    own = np.zeros((size + -size % _VECTOR, n))
    own[:size] = features[working]
    w = np.zeros(size + size % 2)
    w[:size] = coefficients[:, 0]
    slack = _sweep(own @ own.T / n, own @ residuals[0] / n, l1, l2, tolerance, w)

    gaps = np.diff(np.sort(np.abs(w[w != 0])))  # which order the features
    scale = max(np.abs(residuals).max(), np.abs(w).max(initial=0))
    if gaps.min(initial=slack) < _CLOSE * l1 + _ROUNDING * scale:
        raise UnsuitedError
    residuals[0] -= (w[:size] - coefficients[:, 0]) @ own[:size]
    coefficients[:, 0] = w[:size]


@vectorised
def _sweep(gram: Matrix, pulls: Floats, l1: float, l2: float, tolerance: float, w: Floats) -> float:
    """Update w in place. Return how near the last sweep came to letting a feature in or out."""
    shrink, slack = 1 / (1 + l2), l1
    for _ in range(MOST_SWEEPS):
        largest, slack = 0.0, l1
        for one in range(0, len(w), 2):  # two at a time, to go through the pulls less often
            two = one + 1
            free_one = w[one] + pulls[one]
            best_one = shrink * (free_one - min(max(free_one, -l1), l1))
            change_one = best_one - w[one]
            free_two = w[two] + pulls[two] - change_one * gram[one, two]
            best_two = shrink * (free_two - min(max(free_two, -l1), l1))
            change_two = best_two - w[two]
            w[one], w[two] = best_one, best_two
            for other in range(len(pulls)):
                pulls[other] -= change_one * gram[one, other] + change_two * gram[two, other]
            largest = max(largest, abs(change_one), abs(change_two))
            slack = min(slack, abs(abs(free_one) - l1), abs(abs(free_two) - l1))
        if largest < tolerance:
            break
    return slack
