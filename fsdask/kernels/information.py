"""Entropy-based loops over every column. All quantities are in bits."""

import numpy as np
from numba import njit

from fsdask.arrays import Floats, Integers, Labels, Matrix


@njit(cache=True, nogil=True)
def _entropy(counts: Integers) -> float:
    total = counts.sum()
    bits = 0.0
    for count in counts:
        if count > 0:
            bits -= count / total * np.log2(count / total)
    return bits


@njit(cache=True, nogil=True)
def mutual_information(codes: Integers, other: Integers) -> Floats:
    """Plug-in mutual information of `other` with each row of `codes` (n_features, n_samples)."""
    n = len(other)
    other_counts = np.bincount(other)
    # Visiting the samples by their value of `other` needs one row of the joint table at a time.
    order = np.argsort(other)
    joint = np.zeros(codes.max() + 1, dtype=np.int64)
    bits = np.zeros(len(codes))
    for feature in range(len(codes)):
        values = codes[feature]
        counts = np.bincount(values)
        start = 0
        for size in other_counts:
            for row in order[start : start + size]:
                joint[values[row]] += 1
            for row in order[start : start + size]:
                both = joint[values[row]]
                if both > 0:
                    bits[feature] += both / n * np.log2(both * n / (counts[values[row]] * size))
                    joint[values[row]] = 0
            start += size
    return bits


@njit(cache=True, nogil=True)
def _accepted_cut(values: Floats, y: Labels, n_classes: int) -> int:
    """How many of the sorted values lie below the best cut, or 0 if MDL rejects it."""
    n = len(y)
    whole = np.bincount(y, minlength=n_classes)
    below, above = np.zeros_like(whole), whole.copy()
    best, least, candidates = 0, np.inf, 0
    for cut in range(1, n):
        below[y[cut - 1]] += 1
        above[y[cut - 1]] -= 1
        if values[cut - 1] < values[cut]:
            candidates += 1
            remaining = (cut * _entropy(below) + (n - cut) * _entropy(above)) / n
            if remaining < least - 1e-12:  # of equally good cuts, the lowest
                best, least = cut, remaining
    if best == 0:
        return 0
    below = np.bincount(y[:best], minlength=n_classes)
    above = whole - below
    present = np.count_nonzero(whole)
    cost = np.log2(candidates) + np.log2(3.0**present - 2) - present * _entropy(whole)
    cost += np.count_nonzero(below) * _entropy(below) + np.count_nonzero(above) * _entropy(above)
    return best if _entropy(whole) - least > cost / n else 0


@njit(cache=True, nogil=True)
def mdl_bins(X: Matrix, y: Labels) -> Integers:
    """Fayyad and Irani's discretisation, as codes of shape (n_features, n_samples)."""
    n, n_classes = len(y), y.max() + 1
    codes = np.zeros((X.shape[1], n), dtype=np.int64)
    for feature in range(X.shape[1]):
        order = np.argsort(X[:, feature])
        values, labels = X[order, feature], y[order]
        starts_bin = np.zeros(n, dtype=np.int64)
        intervals = [(0, n)]
        while intervals:
            low, high = intervals.pop()
            cut = _accepted_cut(values[low:high], labels[low:high], n_classes)
            if cut > 0:
                starts_bin[low + cut] = 1
                intervals.append((low, low + cut))
                intervals.append((low + cut, high))
        codes[feature, order] = np.cumsum(starts_bin)
    return codes
