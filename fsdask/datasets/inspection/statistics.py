"""Statistics of features, taken a block of columns at a time so that memory stays flat."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from fsdask.arrays import Floats, Integers, Mask, Matrix, dense
from fsdask.kernels.extreme_units import in_ordinary_units
from fsdask.seeds import permutation

STATISTICS = (
    "mean",
    "median",
    "mode",
    "minimum",
    "maximum",
    "range",
    "variance",
    "skewness",
    "kurtosis",
)
MOST_PROBES = 500
_BLOCK_VALUES = 2**21


def blocks(X: Any) -> Iterator[tuple[slice, Matrix]]:
    X = X.tocsc() if sparse.issparse(X) else X
    width = max(1, _BLOCK_VALUES // max(X.shape[0], MOST_PROBES))
    for start in range(0, X.shape[1], width):
        columns = slice(start, start + width)
        yield columns, dense(X[:, columns])


def describe(X: Matrix) -> Matrix:
    """(n_features, len(STATISTICS)), over the values that are not missing.

    The variance divides by n − 1. Skewness and excess kurtosis are the plain moment ratios, and
    NaN for a constant feature. The mode is the least of the most frequent values, and NaN where no
    value repeats.
    """
    ordered = np.sort(X, axis=0)  # NaN goes last
    n = np.sum(~np.isnan(X), axis=0)
    each = np.arange(X.shape[1])
    low = ordered[0]
    high = ordered[n - 1, each]
    median = ordered[(n - 1) // 2, each] / 2 + ordered[n // 2, each] / 2

    rows = np.arange(len(X))[:, np.newaxis]
    starts_a_run = np.vstack([np.ones_like(each, dtype=bool), ordered[1:] != ordered[:-1]])
    repeats = rows - np.maximum.accumulate(rows * starts_a_run, axis=0)
    mode = np.where(repeats.any(axis=0), ordered[repeats.argmax(axis=0), each], np.nan)

    with np.errstate(all="ignore"):
        above = np.nansum(X - low, axis=0) / n  # from the least, so that a constant stays exact
        centred = np.nan_to_num(X - low - above)
        squares = centred**2
        m2, m3, m4 = (power.sum(axis=0) / n for power in (squares, squares * centred, squares**2))
        moments = [m2 * n / (n - 1), m3 / m2**1.5, m4 / m2**2 - 3]
        return np.column_stack([low + above, median, mode, low, high, high - low, *moments])


def fingerprints(X: Any) -> list[bytes]:
    """A short hash of each row, which is equal for equal rows."""
    if sparse.issparse(X):
        X = X.tocsr()
        spans = map(slice, X.indptr[:-1], X.indptr[1:])
        return [_fingerprint(np.concatenate([X.indices[at], X.data[at]])) for at in spans]
    return list(map(_fingerprint, X))


def _fingerprint(values: Floats) -> bytes:
    # No value is infinite, so that can stand for every kind of NaN; adding 0 turns -0 into 0.
    return hashlib.blake2b(np.where(np.isnan(values), np.inf, values + 0.0).tobytes()).digest()[:16]


def equal_sets(prints: list[bytes], among: Iterable[int]) -> list[list[int]]:
    sets: dict[bytes, list[int]] = {}
    for at in among:
        sets.setdefault(prints[at], []).append(at)
    return [members for members in sets.values() if len(members) > 1]


def strongest_correlations(X: Any, usable: Mask) -> Floats:
    """For a fixed sample of the usable features, the greatest |r| with any other usable one."""
    candidates = np.flatnonzero(usable)
    if len(candidates) < 2:
        return np.empty(0)
    probes: Integers = candidates[permutation(len(candidates), "probes")[:MOST_PROBES]]
    units = _unit_columns(dense(X[:, probes]))
    strongest = np.zeros(len(probes))
    for columns, block in blocks(X):
        others = np.arange(X.shape[1])[columns]
        r = np.abs(units.T @ _unit_columns(block))
        r[(probes[:, np.newaxis] == others) | ~usable[columns]] = 0
        strongest = np.maximum(strongest, r.max(axis=1))
    return np.minimum(strongest, 1)


def _unit_columns(X: Matrix) -> Matrix:
    """Centred and of length 1. A gap counts as the mean."""
    X = in_ordinary_units(X)
    with np.errstate(all="ignore"):
        centred = np.nan_to_num(X - np.nansum(X, axis=0) / np.sum(~np.isnan(X), axis=0))
        return np.nan_to_num(centred / np.linalg.norm(centred, axis=0))
