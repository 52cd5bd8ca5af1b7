"""The steps that go by name. Those that do arithmetic leave categorical columns alone."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from fsdask.arrays import Floats, Mask, Matrix, count_missing, dense
from fsdask.errors import DataError
from fsdask.kernels.extreme_units import check_squares, unit_exponents
from fsdask.kernels.moments import class_moments
from fsdask.parameters import Count, Finite, NonNegative, Share
from fsdask.preprocessing.base import BadValue, Fitted, step
from fsdask.seeds import permutation


@step()
def impute(
    X: Matrix,
    *,
    categorical: Mask,
    strategy: Literal["median", "mean", "constant"] = "median",
    value: Finite | None = None,
) -> Fitted:
    """Fills each gap from its feature's training values; a category with the most frequent one.

    A feature that has no training value at all is dropped.
    """
    if value is not None and strategy != "constant":
        raise DataError('a value is only used with strategy = "constant". Add that, or remove it.')
    kept = np.flatnonzero(~np.isnan(X).all(axis=0))
    known = X[:, kept]
    if strategy == "constant":
        fill = np.full(len(kept), value or 0.0)
    elif strategy == "mean":  # from the least value, so that a constant feature stays so
        least = np.nanmin(known, axis=0)
        fill = least + np.nanmean(known - least, axis=0)
    else:
        fill = np.nanmedian(known, axis=0)
    for column in np.flatnonzero(categorical[kept]):
        codes, counts = np.unique(known[~np.isnan(known[:, column]), column], return_counts=True)
        fill[column] = codes[counts.argmax()]
    return Fitted(lambda rows: np.where(np.isnan(rows[:, kept]), fill, rows[:, kept]), kept)


@step(sparse=True)
def log(
    X: Any,
    *,
    categorical: Mask,
    base: Annotated[float, Field(gt=1, allow_inf_nan=False)] = 2.0,
    offset: NonNegative = 1.0,
) -> Fitted:
    """The logarithm of value + offset."""

    def transform(rows: Any) -> Any:
        rows = rows if offset == 1 else dense(rows)  # otherwise zeros do not stay zeros
        values = rows.data if sparse.issparse(rows) else rows
        columns = rows.indices if sparse.issparse(rows) else np.arange(rows.shape[1])
        numeric = ~categorical[columns]
        if (bad := numeric & (values + offset <= 0)).any():
            first = tuple(np.argwhere(bad)[0])
            raise BadValue(
                columns[first[-1]],
                f"has the value {values[first]:g}, which has no logarithm at offset = {offset:g}. "
                "Raise the offset, or remove the step if the data is already on a log scale.",
            )
        return _like(rows, np.where(numeric, np.log(values + offset) / np.log(base), values))

    return Fitted(transform)


@step()
def standardise(X: Matrix, *, categorical: Mask) -> Fitted:
    """Gives each feature mean 0 and standard deviation 1 (of divisor n) in the training rows."""
    exponents = unit_exponents(X)
    centre, variance = _moments_with_gaps(np.ldexp(X, -exponents))
    centre = np.where(categorical | np.isnan(centre), 0, centre)
    spread = np.where(~categorical & (variance > 0), np.sqrt(variance), 1)
    return Fitted(lambda rows: (np.ldexp(rows, -exponents) - centre) / spread)


@step()
def quantile_normalise(X: Matrix, *, categorical: Mask) -> Fitted:
    """Gives every sample the mean distribution of the training samples.

    Tied values get the target at their mean rank, as in limma's normalizeQuantiles.
    """
    from scipy.stats import rankdata

    _refuse_gaps(X)
    target = np.sort(X[:, ~categorical], axis=1).mean(axis=0)

    def normalised(values: Matrix) -> Matrix:
        return np.interp(rankdata(values, axis=1) - 1, np.arange(len(target)), target)

    return Fitted(lambda rows: _on_numbers(normalised, _refuse_gaps(rows), categorical))


@step(sparse=True)
def counts_per_million(X: Any, *, categorical: Mask) -> Fitted:
    """Scales each sample so that its values add up to a million. One of all zeros stays so."""

    def transform(rows: Any) -> Any:
        if len(negative := (_refuse_gaps(rows) < 0).nonzero()[1]):
            raise BadValue(negative[0], "has a negative value, so it is no count. Remove the step.")
        with np.errstate(over="ignore", divide="ignore"):
            total = rows @ (~categorical).astype(float)
            factor = 1e6 / np.where(total > 0, total, 1)
        if np.isinf(total).any() or np.isinf(factor).any():
            raise DataError(
                "a sample's total is too large or too small to scale. Rescale the data."
            )
        if not sparse.issparse(rows):
            return np.where(categorical, rows, rows * factor[:, np.newaxis])
        scaled = rows.data * np.repeat(factor, np.diff(rows.indptr))
        return _like(rows, np.where(categorical[rows.indices], rows.data, scaled))

    return Fitted(transform)


@step(sparse=True)
def variance_filter(
    X: Any,
    *,
    categorical: Mask,
    seed: int,
    above: NonNegative = 0.0,
    keep: Count | None = None,
) -> Fitted:
    """Keeps the features whose variance (of divisor n) is above a value; at most `keep` of them."""
    check_squares(X, "it")
    if sparse.issparse(X) and not np.isnan(X.data).any():
        variance = class_moments(X, np.zeros(X.shape[0], dtype=np.int64)).squares[0] / X.shape[0]
    else:
        variance = _moments_with_gaps(dense(X))[1]
    shuffled = permutation(X.shape[1], seed)  # for ties
    passing = shuffled[(~categorical & (variance > above))[shuffled]]
    best = passing[np.argsort(-variance[passing], kind="stable")[:keep]]
    kept = np.union1d(best, np.flatnonzero(categorical))
    return Fitted(lambda rows: rows[:, kept], kept)


@step(sparse=True)
def missing_filter(X: Any, *, most: Share = 0.2) -> Fitted:
    """Keeps the features that are missing in at most this share of the training rows."""
    missing = np.bincount((X != X).nonzero()[1], minlength=X.shape[1])
    kept = np.flatnonzero(missing / X.shape[0] <= most)
    return Fitted(lambda rows: rows[:, kept], kept)


def _moments_with_gaps(X: Matrix) -> tuple[Floats, Floats]:
    """Mean and variance of the known values. The variance of a constant is exactly 0."""
    least = np.fmin.reduce(X, axis=0)
    count = np.maximum(1, (~np.isnan(X)).sum(axis=0))
    mean = np.nansum(X - least, axis=0) / count
    return least + mean, np.nansum((X - least - mean) ** 2, axis=0) / count


def _refuse_gaps(X: Any) -> Any:
    if count_missing(X):
        raise DataError('it cannot work with missing values. Put "impute" before it.')
    return X


def _on_numbers(function: Callable[[Matrix], Matrix], X: Matrix, categorical: Mask) -> Matrix:
    changed = X.copy()
    changed[:, ~categorical] = function(X[:, ~categorical])
    return changed


def _like(rows: Any, values: Floats) -> Any:
    """A matrix of these values; if `rows` is sparse, they stand where its own do."""
    if not sparse.issparse(rows):
        return values
    return sparse.csr_array((values, rows.indices, rows.indptr), shape=rows.shape)
