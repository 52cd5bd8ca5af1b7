"""Turning values into categories, for information measures. It sees training rows only."""

from typing import Any, Literal

import numpy as np

from fsdask.arrays import Floats, Integers, Labels, Mask, Matrix
from fsdask.kernels.compiler import compiled
from fsdask.kernels.information import count_logs
from fsdask.kernels.rows import Rows, once_per_matrix
from fsdask.kernels.scaling import ranks

Discretisation = Literal["mdl", "equal_width", "equal_frequency", "categories"]
_MOST_SORTED_BYTES = 64 * 2**20  # twice this stays in memory for as long as the matrix does


def discretised(
    X: Any, y: Labels, method: Discretisation, bins: int, categorical: Mask | None = None
) -> Integers:
    """Codes from 0, of shape (n_features, n_samples). Equal values always share a code.

    With no categorical column, X may be `Rows`, whose matrix "mdl" then sorts only once.
    """
    codes: Any
    if isinstance(X, Rows) and not (method == "mdl" and _is_worth_sorting_once(X)):
        X = X.matrix[X.indices]
    if isinstance(X, Rows):
        codes = _mdl_bins(*_sorted_once(X.matrix), X.indices, y.astype(np.int64)).T
    elif method == "mdl":
        codes = _mdl_bins(*_sorted(X), np.arange(len(X)), y.astype(np.int64)).T
    elif method == "equal_width":
        codes = np.minimum((X - X.min(axis=0)) * bins // np.ptp(X, axis=0), bins - 1)
    elif method == "equal_frequency":
        codes = (ranks(X) - 0.5) * bins // len(X)
    else:
        codes = ranks(X, "dense") - 1
    if categorical is not None and categorical.any():
        codes[:, categorical] = ranks(X[:, categorical], "dense") - 1
    return np.ascontiguousarray(codes.T, dtype=np.int32)


def _is_worth_sorting_once(rows: Rows) -> bool:
    return 2 * len(rows.indices) >= len(rows.matrix) and rows.matrix.nbytes <= _MOST_SORTED_BYTES


def _sorted(X: Matrix) -> tuple[Matrix, Integers]:
    """A row of values for each feature, and the order that sorts each."""
    values = X.T.copy()
    return values, np.argsort(values, axis=1)


_sorted_once = once_per_matrix(_sorted)


@compiled
def _mdl_bins(values: Matrix, orders: Integers, samples: Integers, y: Labels) -> Integers:
    """Fayyad and Irani's discretisation of those samples, whose classes are y."""
    n = len(y)
    place_of = np.full(values.shape[1], n)  # n for one that is left out
    label_of = np.zeros(values.shape[1], np.int64)
    for place, sample in enumerate(samples):
        place_of[sample], label_of[sample] = place, y[place]
    table, counts = count_logs(n), np.zeros((2, y.max() + 1), dtype=np.uint32)
    rises = table[1:] - table[:-1]
    codes = np.zeros((len(values), n), dtype=np.int32)
    ordered, places = np.empty(n + 1), np.empty(n + 1, np.int64)
    labels = np.empty(n + 1, np.uint32)  # Numba need not check an unsigned index for a minus
    ends = np.empty(n, np.int64)  # of the intervals that are still to be cut, the lowest last
    for feature in range(len(values)):
        at = 0
        for sample in orders[feature]:
            ordered[at], labels[at] = values[feature, sample], label_of[sample]
            places[at] = place_of[sample]
            at += place_of[sample] < n  # or else the next sample overwrites this one
        low, code, ends[0], n_ends = 0, 0, n, 1
        while n_ends:
            high = ends[n_ends - 1]
            cut = _accepted_cut(ordered[low:high], labels[low:high], counts, table, rises)
            if cut > 0:
                ends[n_ends] = low + cut
                n_ends += 1
                continue
            for at in range(low, high if code else low):
                codes[feature, places[at]] = code
            low, code, n_ends = high, code + 1, n_ends - 1
    return codes


@compiled
def _accepted_cut(values: Floats, y: Labels, counts: Integers, table: Floats, rises: Floats) -> int:
    """How many of the sorted values lie below the best cut, or 0 if MDL rejects it."""
    n = len(y)
    _count(y, 0, counts)
    whole, present = _entropy(counts[1], n, table)
    if present == 1:
        return 0
    # This is n times the entropy that a cut leaves, less that with no cut. Each step moves one row.
    remaining, least = 0.0, np.inf
    best = candidates = 0
    for cut in range(1, n):
        code = y[cut - 1]
        n_below, n_above = counts[0, code], counts[1, code] - 1
        counts[0, code], counts[1, code] = n_below + 1, n_above
        remaining += (rises[cut - 1] - rises[n - cut]) - (rises[n_below] - rises[n_above])
        can_cut = values[cut - 1] < values[cut]
        candidates += can_cut
        if can_cut & (remaining < least - 1e-12 * n):  # of equally good cuts, the lowest
            best, least = cut, remaining
    if best == 0:
        return 0
    cost = np.log2(candidates) + np.log2(3.0**present - 2) - present * whole
    if -least <= cost:  # the rest of the cost is not negative
        return 0
    _count(y, best, counts)
    below, present_below = _entropy(counts[0], best, table)
    above, present_above = _entropy(counts[1], n - best, table)
    cost += present_below * below + present_above * above
    return best if -least > cost + 1e-12 * n else 0


@compiled
def _count(y: Labels, cut: int, counts: Integers) -> None:
    """Set the class counts below the cut, and above it."""
    for code in range(counts.shape[1]):
        below = above = 0
        for at in range(cut):
            below += y[at] == code
        for at in range(cut, len(y)):
            above += y[at] == code
        counts[0, code], counts[1, code] = below, above


@compiled
def _entropy(counts: Integers, n: int, table: Floats) -> tuple[float, int]:
    """With the number of classes present."""
    total, present = table[n], 0
    for count in counts:
        total -= table[count]
        present += int(count > 0)
    return total / n, present
