"""Linear support vector machines on a Gram matrix, one against one."""

import numpy as np

from fsdask.arrays import Floats, Integers, Labels, Matrix
from fsdask.kernels.compiler import compiled
from fsdask.kernels.svm.dual_solver import solve

_MOST_STEPS = 10_000_000
_ROUGH = 1e-3  # libsvm's usual tolerance, which has to do where rounding rules out a finer one


@compiled
def solve_pairs(gram: Matrix, y: Labels, cost: Floats, tolerance: float, duals: Matrix) -> Floats:
    """Improve `duals` in place, and return the intercepts.

    There is a row of duals for each pair of classes, (0, 1), (0, 2) and so on, with one value per
    sample: its α, positive for the first class and negative for the second. Start from 0, or from
    the solution of a similar problem.
    """
    intercepts, pair = np.empty(len(duals)), 0
    for first in range(y.max()):
        for second in range(first + 1, y.max() + 1):
            rows = np.flatnonzero((y == first) | (y == second))
            m, own = len(rows), gram if len(rows) == len(y) else _among(gram, rows)
            dual, low, high, residual = np.empty(m), np.zeros(m), np.zeros(m), np.empty(m)
            for i in range(m):
                dual[i] = duals[pair, rows[i]]
                if y[rows[i]] == first:
                    residual[i], high[i] = 1.0, cost[rows[i]]
                else:
                    residual[i], low[i] = -1.0, -cost[rows[i]]
            for i in range(m):
                for j in range(m if dual[i] else 0):
                    residual[j] -= dual[i] * own[i, j]
            for goal, steps in ((tolerance, _MOST_STEPS), (_ROUGH, 1)):
                intercepts[pair] = solve(own, dual, low, high, residual, goal, steps)
                if not np.isnan(intercepts[pair]):
                    break
            else:
                raise ValueError("the support vector machine did not converge. Give a smaller C.")
            for i in range(m):
                duals[pair, rows[i]] = dual[i]
            pair += 1
    return intercepts


@compiled
def _among(gram: Matrix, rows: Integers) -> Matrix:
    own = np.empty((len(rows), len(rows)))
    for i in range(len(rows)):
        for j in range(len(rows)):
            own[i, j] = gram[rows[i], rows[j]]
    return own


@compiled
def squared_weights(X: Matrix, duals: Matrix) -> Floats:
    """Summed over the pairs of classes. Equal columns get equal sums, to the last bit."""
    n, p = X.shape
    total, weights = np.zeros(p), np.empty(p)
    for pair in range(len(duals)):
        weights[:] = 0
        for row in range(n):
            dual = duals[pair, row]
            for column in range(p if dual else 0):
                weights[column] += dual * X[row, column]
        for column in range(p):
            total[column] += weights[column] ** 2
    return total


@compiled
def eliminate(
    X: Matrix, gram: Matrix, y: Labels, cost: Floats, tolerance: float, duals: Matrix
) -> Integers:
    """Drop the column of least weight, or the last of several, until all are ranked, best first.

    Each fit starts from the last, and `gram` is kept up to date in place.
    """
    n, p = X.shape
    ranking, alive, values = np.empty(p, dtype=np.int64), np.ones(p, dtype=np.bool_), np.empty(n)
    for place in range(p - 1, 0, -1):
        solve_pairs(gram, y, cost, tolerance, duals)
        weights, worst = squared_weights(X, duals), -1
        for column in range(p):
            if alive[column] and (worst < 0 or weights[column] <= weights[worst]):
                worst = column
        ranking[place], alive[worst] = worst, False
        for i in range(n):
            values[i] = X[i, worst]
        for i in range(n):
            for j in range(n):
                gram[i, j] -= values[i] * values[j]
    ranking[0] = np.argmax(alive)
    return ranking


@compiled
def class_scores(decisions: Matrix, n_classes: int) -> tuple[Labels, Matrix]:
    """From a decision value per row and pair, the predictions and a score per row and class.

    Scores are as in scikit-learn: the margin for two classes; otherwise votes, with margins to
    part them. A tied vote goes to the first class.
    """
    predictions = np.zeros(len(decisions), dtype=np.int64)
    scores, votes = np.zeros((len(decisions), n_classes)), np.zeros(n_classes)
    for row in range(len(decisions)):
        votes[:], pair = 0, 0
        for first in range(n_classes):
            for second in range(first + 1, n_classes):
                votes[first if decisions[row, pair] > 0 else second] += 1
                scores[row, first] += decisions[row, pair]
                scores[row, second] -= decisions[row, pair]
                pair += 1
        for code in range(n_classes):
            if votes[code] > votes[predictions[row]]:
                predictions[row] = code
            if n_classes > 2:
                scores[row, code] = votes[code] + scores[row, code] / (
                    3 * abs(scores[row, code]) + 3
                )
    return predictions, scores
