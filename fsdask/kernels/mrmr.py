"""mRMR's picks by correlation, working out only the correlations that could matter."""

import numpy as np

from fsdask.arrays import Floats, Integers, Matrix
from fsdask.kernels.compiler import compiled, vectorised

# Stands in for a redundancy of 0 in a quotient, so that such features rank by their relevance.
LEAST_REDUNDANCY = 1e-12


@compiled
def least_redundant(points: Matrix, merit: Floats, k: int, quotient: bool) -> Integers:
    """`points` are the features at unit length. Of equal scores, the first wins.

    A feature's summed correlation can only grow, so a part of the sum bounds its score.
    """
    p, n = points.shape
    picks, picked = np.empty(k, dtype=np.int64), np.zeros(p, dtype=np.bool_)
    chosen = np.zeros((k + 3, n))  # the picks' points, then zeros that add nothing
    total, counted, bound = np.zeros(p), np.zeros(p, dtype=np.int64), np.empty(p)
    best, runner_up = int(np.argmax(merit)), 0
    for step in range(1, k):
        picks[step - 1], picked[best] = best, True
        for index in range(n):
            chosen[step - 1, index] = points[best, index]
        for feature in range(p):
            bound[feature] = _score(merit[feature], total[feature] / step, quotient)
        best, most, hint = -1, -np.inf, runner_up
        for turn in range(-1, p):  # a likely winner first, to rule out more of the rest
            feature = hint if turn < 0 else turn
            score = bound[feature]
            if score < most or picked[feature]:
                continue
            while counted[feature] < step and score >= most:
                for correlation in _four_products(points, feature, chosen, counted[feature]):
                    total[feature] += abs(correlation)
                counted[feature] = min(step, counted[feature] + 4)
                bound[feature] = score = _score(merit[feature], total[feature] / step, quotient)
            if best < 0 or score > most or (score == most and feature < best):
                best, most, runner_up = feature, score, max(best, 0)
    picks[k - 1] = best
    return picks


@compiled
def _score(merit: float, redundancy: float, quotient: bool) -> float:
    return merit / max(redundancy, LEAST_REDUNDANCY) if quotient else merit - redundancy


@vectorised
def _four_products(points: Matrix, feature: int, chosen: Matrix, first: int) -> tuple[float, ...]:
    """Fetching a point takes longer than several products with it."""
    a = b = c = d = 0.0
    for index in range(points.shape[1]):
        value = points[feature, index]
        a, b = a + value * chosen[first, index], b + value * chosen[first + 1, index]
        c, d = c + value * chosen[first + 2, index], d + value * chosen[first + 3, index]
    return a, b, c, d
