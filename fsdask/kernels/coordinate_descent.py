"""Coordinate descent for the elastic net, with each feature's coefficients penalised together."""

import numpy as np

from fsdask.arrays import Integers, Matrix
from fsdask.kernels.compiler import vectorised

_MOST_SWEEPS = 20_000


@vectorised
def descend(
    features: Matrix,
    working: Integers,
    l1: float,
    l2: float,
    tolerance: float,
    coefficients: Matrix,
    residuals: Matrix,
) -> None:
    """Minimise |residuals|²/2n + l1·Σ|w| + l2·Σ|w|²/2 over the working features, in place.

    `features` (n_features, n_samples) are standardised. `coefficients` has a column for each
    target, and `residuals` a row. It ends once no coefficient changes by `tolerance`.
    """
    n_targets, n = residuals.shape
    free = np.empty(n_targets)
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for feature in working:
            length = 0.0
            for target in range(n_targets):
                dot = 0.0
                for row in range(n):
                    dot += features[feature, row] * residuals[target, row]
                free[target] = coefficients[feature, target] + dot / n
                length += free[target] ** 2
            length = np.sqrt(length)
            shrink = (length - l1) / (length * (1 + l2)) if length > l1 else 0.0
            for target in range(n_targets):
                change = shrink * free[target] - coefficients[feature, target]
                if change != 0:
                    coefficients[feature, target] = shrink * free[target]
                    largest = max(largest, abs(change))
                    for row in range(n):
                        residuals[target, row] -= change * features[feature, row]
        if largest < tolerance:
            return
