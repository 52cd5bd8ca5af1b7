"""Coordinate descent for the elastic net."""

import numpy as np

from fsdask.arrays import Floats, Integers, Matrix
from fsdask.kernels.compiler import vectorised

MOST_SWEEPS = 20_000
_LEAST_STEEPNESS = 1e-13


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

    `features` (n_features, n_samples) are standardised. `coefficients` has a row for each working
    feature and a column for each target. `residuals` has a row for each target. A feature's
    coefficients are penalised together. It ends once no coefficient changes by `tolerance`.
    """
    n_targets, n = residuals.shape
    free = np.empty(n_targets)
    for _ in range(MOST_SWEEPS):
        largest = 0.0
        for place, feature in enumerate(working):
            length = 0.0
            for target in range(n_targets):
                dot = 0.0
                for row in range(n):
                    dot += features[feature, row] * residuals[target, row]
                free[target] = coefficients[place, target] + dot / n
                length += free[target] ** 2
            length = np.sqrt(length)
            shrink = (length - l1) / (length * (1 + l2)) if length > l1 else 0.0
            for target in range(n_targets):
                change = shrink * free[target] - coefficients[place, target]
                if change != 0:
                    coefficients[place, target] = shrink * free[target]
                    largest = max(largest, abs(change))
                    for row in range(n):
                        residuals[target, row] -= change * features[feature, row]
        if largest < tolerance:
            return


@vectorised
def minimise_wide(
    root: Matrix, pull: Floats, l1: Floats, l2: Floats, tolerance: float, start: Floats
) -> Floats:
    """`active_set.minimise` for the curvature root·rootᵀ + diag(l2), which it never forms.

    It is the quicker once the ridge penalty has let in far more terms than `root` has columns.
    """
    n_terms, n = root.shape
    w, moved = start.copy(), np.zeros(n)
    steepness = (root**2).sum(axis=1) + l2 + _LEAST_STEEPNESS
    for _ in range(MOST_SWEEPS):
        largest = 0.0
        for term in range(n_terms):
            free = steepness[term] * w[term] + pull[term] - l2[term] * (w[term] - start[term])
            for row in range(n):
                free -= root[term, row] * moved[row]
            best = np.sign(free) * max(abs(free) - l1[term], 0) / steepness[term]
            change, w[term] = best - w[term], best
            if change != 0:
                largest = max(largest, abs(change) * steepness[term])
                for row in range(n):
                    moved[row] += change * root[term, row]
        if largest < tolerance:
            break
    return w
