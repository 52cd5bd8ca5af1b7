"""Linear support vector machines for many more rows than features, with no full Gram matrix.

Where the classes are far apart, only a few rows matter, and the problem is solved on a working set
of rows that grows to hold them. Where the classes overlap, as under permuted labels, an
interior-point method is quicker.
"""

from itertools import combinations

import numpy as np

from fsdask.arrays import Floats, Labels, Matrix
from fsdask.kernels.svm.dual_solver import solve
from fsdask.kernels.svm.interior_point import interior_weights

_TOLERANCE = 1e-7
_FEWEST_NEW_ROWS = 48
_MOST_ROUNDS = 30
_STEPS_PER_ROW = 20


def is_tall(n_samples: int, n_features: int) -> bool:
    return n_samples > max(200, 4 * n_features)


def fit_pairs(X: Matrix, y: Labels, cost: Floats, duals: Matrix) -> tuple[Matrix, Floats]:
    """Weights and an intercept for each pair of classes, positive towards the first.

    `duals` are as for `solve_pairs`, but a pair that needs the interior-point method gets NaN,
    which sends it straight there the next time.
    """
    weights, intercepts = np.empty((len(duals), X.shape[1])), np.empty(len(duals))
    for pair, (first, second) in enumerate(combinations(range(y.max() + 1), 2)):
        rows = np.flatnonzero((y == first) | (y == second))
        own, signs, dual = X[rows], np.where(y[rows] == first, 1.0, -1.0), duals[pair, rows]
        centre = own.mean(axis=0)
        own -= centre
        if np.isnan(dual[0]) or not _solve_on_few(own, signs, cost[rows], dual):
            w, dual[:] = interior_weights(own, signs, cost[rows]), np.nan
        else:
            w = dual @ own
        weights[pair], duals[pair, rows] = w, dual
        intercepts[pair] = _intercept(signs - own @ w, signs, cost[rows]) - centre @ w
    return weights, intercepts


def _solve_on_few(X: Matrix, signs: Floats, cost: Floats, dual: Floats) -> bool:
    """Improve `dual` in place. Return whether a small working set was enough."""
    low, high = np.minimum(0, signs * cost), np.maximum(0, signs * cost)
    if dual.any():
        working = np.flatnonzero(dual)
    else:  # the rows of each class that lie furthest towards the other's mean
        order = np.argsort(signs * (X @ (signs @ X)))
        working = np.concatenate([order[signs[order] == s][:_FEWEST_NEW_ROWS] for s in (1, -1)])
    for _ in range(_MOST_ROUNDS):
        if len(working) > max(400, 4 * X.shape[1]):
            break
        few, own = X[working], dual[working]
        gram, limits = few @ few.T, (low[working], high[working])
        steps = _STEPS_PER_ROW * len(working)
        intercept = solve(gram, own, *limits, signs[working] - gram @ own, _TOLERANCE, steps)
        if np.isnan(intercept):
            break
        dual[working] = own
        margins = signs * (X @ (own @ few) + intercept)
        margins[working] = np.inf
        short = np.flatnonzero(margins < 1 - _TOLERANCE)
        if not len(short):
            return True
        support = working[own != 0]
        worst = short[np.argsort(margins[short])[: max(_FEWEST_NEW_ROWS, len(support))]]
        working = np.concatenate([support, worst])
    return False


def _intercept(kinks: Floats, signs: Floats, cost: Floats) -> float:
    """The middle of the values with the least hinge loss, which has a kink for each row."""
    order = np.argsort(kinks)
    slope = np.cumsum(cost[order]) - cost[signs > 0].sum()
    ends = np.searchsorted(slope, np.array([-1e-9, 1e-9]) * cost.mean())
    return float(kinks[order[ends]].mean())
