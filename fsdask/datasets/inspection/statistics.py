"""Statistics of a dataset, taken a block of columns at a time so that memory stays flat."""

import hashlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fsdask.arrays import Floats, Integers, Mask, Matrix, dense, is_sparse
from fsdask.datasets.dataset import Dataset, sample_batch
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


class Moments(NamedTuple):
    mean: Floats
    variance: Floats
    skewness: Floats
    kurtosis: Floats


def blocks(X: Any) -> Iterator[tuple[slice, Matrix]]:
    X = X.tocsc() if is_sparse(X) else X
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

    mean, *others = moments(X)
    with np.errstate(over="ignore"):
        return np.column_stack([mean, median, mode, low, high, high - low, *others])


def moments(X: Matrix) -> Moments:
    """Those of `describe`, which take no sorting."""
    n = np.sum(~np.isnan(X), axis=0)
    low = np.fmin.reduce(X)
    with np.errstate(all="ignore"):
        above = np.nansum(X - low, axis=0) / n  # from the least, so that a constant stays exact
        centred = np.nan_to_num(X - low - above)
        squares = centred**2
        m2, m3, m4 = (power.sum(axis=0) / n for power in (squares, squares * centred, squares**2))
        return Moments(low + above, m2 * n / (n - 1), m3 / m2**1.5, m4 / m2**2 - 3)


def batch_association(data: Dataset) -> float | None:
    batch = sample_batch(data)
    return None if batch is None else data.target.association_with(batch)


def giveaways(data: Dataset) -> list[str]:
    """The features that tell the outcome of every sample."""
    X = data.X
    suspects: Integers = np.arange(data.n_features)
    if is_sparse(X):
        suspects = _stored_throughout_a_stratum(X, data.target.strata)
        X = X[:, suspects]
    names = []
    for columns, block in blocks(X):
        own = suspects[columns]
        gives_away = data.target.given_away_by(block, data.categorical[own])
        names += data.feature_names[own[gives_away]].tolist()
    return names


def _stored_throughout_a_stratum(X: Any, strata: Integers) -> Integers:
    """Any other column has zeros in every class, so it need not be made dense to be cleared."""
    is_whole = np.full(X.shape[1], False)
    for code in np.unique(strata[strata >= 0]):
        rows = X[np.flatnonzero(strata == code)]
        is_whole |= np.bincount(rows.indices, minlength=X.shape[1]) == rows.shape[0]
    return np.flatnonzero(is_whole)


def duplicate_samples(data: Dataset) -> list[list[str]]:
    sets = _equal_rows(data.X, np.arange(data.n_samples))
    return [data.sample_ids[each].tolist() for each in sets]


def duplicate_features(data: Dataset, varies: Mask) -> list[list[str]]:
    sets = _equal_rows(data.X.T, np.flatnonzero(varies))
    return [data.feature_names[each].tolist() for each in sets]


def _equal_rows(X: Any, among: Integers) -> list[list[int]]:
    """The sets of these rows that are equal. Only rows that share a quick summary are hashed."""
    if is_sparse(X):
        X = X.tocsr()
        summaries = X @ np.linspace(1, 2, X.shape[1])  # each row is summed in the same order
    else:
        summaries = np.fmax.reduce(X, axis=1)
    _, which, counts = np.unique(summaries[among], return_inverse=True, return_counts=True)
    sets: dict[bytes, list[int]] = {}
    for row in among[counts[which] > 1].tolist():
        sets.setdefault(_fingerprint(X, row), []).append(row)
    return [members for members in sets.values() if len(members) > 1]


def _fingerprint(X: Any, row: int) -> bytes:
    """A short hash, which is equal for equal rows."""
    if isinstance(X, np.ndarray):
        values = X[row]
    else:
        stored = slice(X.indptr[row], X.indptr[row + 1])
        values = np.concatenate([X.indices[stored], X.data[stored]])
    # No value is infinite, so that can stand for every kind of NaN; adding 0 turns -0 into 0.
    return hashlib.blake2b(np.where(np.isnan(values), np.inf, values + 0.0).tobytes()).digest()[:16]


def strongest_correlations(X: Any, usable: Mask) -> Floats:
    """For a fixed sample of the usable features, the greatest |r| with any other usable one."""
    candidates = np.flatnonzero(usable)
    if len(candidates) < 2:
        return np.empty(0)
    probes: Integers = candidates[permutation(len(candidates), "probes")[:MOST_PROBES]]
    units = unit_columns(dense(X[:, probes]))
    strongest = np.zeros(len(probes))
    for columns, block in blocks(X):
        others = np.arange(X.shape[1])[columns]
        r = np.abs(units.T @ unit_columns(block))
        r[(probes[:, np.newaxis] == others) | ~usable[columns]] = 0
        strongest = np.maximum(strongest, r.max(axis=1))
    return np.minimum(strongest, 1)


def unit_columns(X: Matrix) -> Matrix:
    """Centred and of length 1. A gap counts as the mean."""
    X = in_ordinary_units(X)
    with np.errstate(all="ignore"):
        centred = np.nan_to_num(X - np.nansum(X, axis=0) / np.sum(~np.isnan(X), axis=0))
        return np.nan_to_num(centred / np.linalg.norm(centred, axis=0))
