"""The dual problem of one support vector machine, from its Gram matrix.

Sequential minimal optimisation, with the working pairs and the stopping rule of Fan, Chen and Lin
(2005) as in libsvm, soon finds which duals lie between their bounds, but then closes in slowly. So
now and then a Newton step solves for all of those at once.
"""

import numpy as np

from fsdask.arrays import Floats, Integers, Matrix
from fsdask.kernels.compiler import compiled, vectorised

_HEAD_START = 50  # steps' worth of credit, since a warm start needs little but Newton steps


@compiled
def solve(
    gram: Matrix,
    dual: Floats,
    low: Floats,
    high: Floats,
    residual: Floats,
    tolerance: float,
    most_steps: int,
) -> float:
    """Improve `dual` in place. Return the intercept, or NaN if the tolerance was not reached.

    `residual` is each row's label, less its decision value without the intercept. The features
    should have a range of about 1.
    """
    m = len(dual)
    free, top, bottom = np.empty(m, dtype=np.int64), -np.inf, np.inf
    # Newton steps may take about as long in all as the others, so they cannot slow it by much.
    count, credit = _find_free(dual, low, high, free), _HEAD_START * m
    for _ in range(most_steps):
        credit += m
        while count > 1 and credit >= _newton_cost(count, m):
            arrived = _newton(gram, free[:count], dual, low, high, residual)
            credit = 0 if arrived else credit - _newton_cost(count, m)
            count = _find_free(dual, low, high, free)
        up, top = -1, -np.inf
        for i in range(m):
            if residual[i] >= top and dual[i] < high[i]:
                up, top = i, residual[i]
        down, bottom, gain, step = -1, np.inf, 0.0, 0.0
        for j in range(m):
            if dual[j] > low[j]:
                bottom = min(bottom, residual[j])
                gap = top - residual[j]
                if gap > 0:
                    curvature = max(gram[up, up] + gram[j, j] - 2 * gram[up, j], 1e-12)
                    if gap * gap >= gain * curvature:
                        down, gain, step = j, gap * gap / curvature, gap / curvature
        if top - bottom < tolerance:
            break
        step = min(step, high[up] - dual[up], dual[down] - low[down])
        dual[up] = _moved(dual[up], step, low[up], high[up])
        dual[down] = _moved(dual[down], -step, low[down], high[down])
        for i in range(m):
            residual[i] -= step * (gram[up, i] - gram[down, i])
        count = _find_free(dual, low, high, free)
    if not (top - bottom < tolerance and np.isfinite(residual.sum())):
        return np.nan
    total = 0.0
    for i in free[:count]:
        total += residual[i]
    return total / count if count else (top + bottom) / 2


@compiled
def _newton_cost(count: int, m: int) -> int:
    """Roughly, where a step of minimal optimisation costs m."""
    return 2 * m + count * m // 8 + count**3 // 60


@compiled
def _find_free(dual: Floats, low: Floats, high: Floats, free: Integers) -> int:
    count = 0
    for i in range(len(dual)):
        free[count] = i
        count += (low[i] < dual[i]) & (dual[i] < high[i])
    return count


@compiled
def _moved(value: float, change: float, low: float, high: float) -> float:
    """One that only rounding keeps off its bound is put on it, or it would set the intercept."""
    bound, moved = high if change > 0 else low, value + change
    return bound if abs(bound - moved) <= 1e-12 * (abs(value) + abs(change)) else moved


@vectorised
def _newton(
    gram: Matrix, free: Integers, dual: Floats, low: Floats, high: Floats, residual: Floats
) -> bool:
    """Move the free duals towards their best values. Return whether no bound was in the way."""
    n, last = len(free) - 1, free[-1]  # the last one keeps their sum as it is
    factor, change = np.empty((n, n)), np.zeros(n + 1)
    for a in range(n):  # Cholesky's method, with reciprocals on the diagonal
        i = free[a]
        for b in range(a + 1):
            j = free[b]
            rest = gram[i, j] - gram[i, last] - gram[last, j] + gram[last, last]
            for c in range(b):
                rest -= factor[a, c] * factor[b, c]
            if b < a:
                factor[a, b] = rest * factor[b, b]
            else:
                ridge = 1e-10 * (1 + gram[i, i] + gram[last, last])  # as rows may be dependent
                factor[a, a] = 1 / np.sqrt(max(rest, 0) + ridge)
        rest = residual[i] - residual[last]
        for c in range(a):
            rest -= factor[a, c] * change[c]
        change[a] = rest * factor[a, a]
    for a in range(n - 1, -1, -1):
        own = change[a] * factor[a, a]
        change[a] = own
        change[n] -= own
        for c in range(a):
            change[c] -= own * factor[a, c]
    length = 1.0
    for a, i in enumerate(free):
        room = high[i] - dual[i] if change[a] > 0 else dual[i] - low[i]
        if length * abs(change[a]) > room:
            length = room / abs(change[a])
    for a, i in enumerate(free):
        step = length * change[a]
        dual[i] = _moved(dual[i], step, low[i], high[i])
        for j in range(len(dual)):
            residual[j] -= step * gram[i, j]
    return length == 1
