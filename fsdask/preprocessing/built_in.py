"""The built-in preprocessing steps. Each has an apply function, followed by its fit function.

Steps that do arithmetic leave categorical columns as they are.
"""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from fsdask.arrays import Floats, Mask, Matrix, State, count_missing, dense
from fsdask.errors import DataError
from fsdask.kernels.extreme_units import check_squares, unit_exponents
from fsdask.kernels.moments import class_moments
from fsdask.parameters import Count, Finite, NonNegative, Share
from fsdask.preprocessing.base import BadValue, step
from fsdask.seeds import permutation


def _apply_impute(state: State, X: Matrix) -> Matrix:
    X = X[:, state["kept"]]
    return np.where(np.isnan(X), state["fill"], X)


@step(apply=_apply_impute, by_column=("fill",))
def impute(
    X: Matrix,
    *,
    categorical: Mask,
    strategy: Literal["median", "mean", "constant"] = "median",
    value: Finite | None = None,
) -> State:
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
    return {"kept": kept, "fill": fill}


def _apply_log(state: State, X: Any) -> Any:
    offset = state["offset"]
    if offset != 1:  # zeros would not stay zeros
        X = dense(X)
    values = X.data if sparse.issparse(X) else X
    columns = X.indices if sparse.issparse(X) else np.arange(X.shape[1])
    numeric = ~state["categorical"][columns]
    bad = numeric & (values + offset <= 0)
    if bad.any():
        first = tuple(np.argwhere(bad)[0])
        raise BadValue(
            columns[first[-1]],
            f"has the value {values[first]:g}, which has no logarithm at offset = {offset:g}. "
            "Raise the offset, or remove the step if the data is already on a log scale.",
        )
    logarithms = np.log(values + offset) / np.log(state["base"])
    return _with_values(X, np.where(numeric, logarithms, values))


@step(apply=_apply_log, sparse=True, by_column=("categorical",))
def log(
    X: Any,
    *,
    categorical: Mask,
    base: Annotated[float, Field(gt=1, allow_inf_nan=False)] = 2.0,
    offset: NonNegative = 1.0,
) -> State:
    """The logarithm of value + offset."""
    return {"categorical": categorical, "base": base, "offset": offset}


def _apply_standardise(state: State, X: Matrix) -> Matrix:
    return (np.ldexp(X, -state["exponents"]) - state["mean"]) / state["sd"]


@step(apply=_apply_standardise, by_column=("exponents", "mean", "sd"))
def standardise(X: Matrix, *, categorical: Mask) -> State:
    """Gives each feature mean 0 and standard deviation 1 (of divisor n) in the training rows."""
    exponents = unit_exponents(X)
    mean, variance = _moments_with_gaps(np.ldexp(X, -exponents))
    return {
        "exponents": exponents,
        "mean": np.where(categorical | np.isnan(mean), 0, mean),
        "sd": np.where(~categorical & (variance > 0), np.sqrt(variance), 1),
    }


def _apply_quantile_normalise(state: State, X: Matrix) -> Matrix:
    from scipy.stats import rankdata

    _refuse_gaps(X)
    numeric = ~state["categorical"]
    quantiles = state["quantiles"]
    positions = rankdata(X[:, numeric], axis=1) - 1
    normalised = X.copy()
    normalised[:, numeric] = np.interp(positions, np.arange(len(quantiles)), quantiles)
    return normalised


@step(apply=_apply_quantile_normalise)
def quantile_normalise(X: Matrix, *, categorical: Mask) -> State:
    """Gives every sample the mean distribution of the training samples.

    Tied values get the quantile at their mean rank, as in limma's normalizeQuantiles.
    """
    _refuse_gaps(X)
    quantiles = np.sort(X[:, ~categorical], axis=1).mean(axis=0)
    return {"categorical": categorical, "quantiles": quantiles}


def _apply_counts_per_million(state: State, X: Any) -> Any:
    _refuse_gaps(X)
    categorical = state["categorical"]
    _, negative = (X < 0).nonzero()
    if len(negative):
        raise BadValue(negative[0], "has a negative value, so it is no count. Remove the step.")
    with np.errstate(over="ignore", divide="ignore"):
        total = X @ (~categorical).astype(float)
        factor = 1e6 / np.where(total > 0, total, 1)
    if np.isinf(total).any() or np.isinf(factor).any():
        raise DataError("a sample's total is too large or too small to scale. Rescale the data.")
    if not sparse.issparse(X):
        return np.where(categorical, X, X * factor[:, np.newaxis])
    scaled = X.data * np.repeat(factor, np.diff(X.indptr))
    return _with_values(X, np.where(categorical[X.indices], X.data, scaled))


@step(apply=_apply_counts_per_million, sparse=True)
def counts_per_million(X: Any, *, categorical: Mask) -> State:
    """Scales each sample so that its values add up to a million. One of all zeros stays so."""
    return {"categorical": categorical}


def _apply_filter(state: State, X: Any) -> Any:
    return X[:, state["kept"]]


@step(apply=_apply_filter, sparse=True, by_column=())
def variance_filter(
    X: Any,
    *,
    categorical: Mask,
    seed: int,
    above: NonNegative = 0.0,
    keep: Count | None = None,
) -> State:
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
    return {"kept": kept}


@step(apply=_apply_filter, sparse=True, by_column=())
def missing_filter(X: Any, *, most: Share = 0.2) -> State:
    """Keeps the features that are missing in at most this share of the training rows."""
    missing = np.bincount((X != X).nonzero()[1], minlength=X.shape[1])
    kept = np.flatnonzero(missing / X.shape[0] <= most)
    return {"kept": kept}


def _moments_with_gaps(X: Matrix) -> tuple[Floats, Floats]:
    """Mean and variance of the known values. The variance of a constant is exactly 0."""
    least = np.fmin.reduce(X, axis=0)
    count = np.maximum(1, (~np.isnan(X)).sum(axis=0))
    mean = np.nansum(X - least, axis=0) / count
    return least + mean, np.nansum((X - least - mean) ** 2, axis=0) / count


def _refuse_gaps(X: Any) -> None:
    if count_missing(X):
        raise DataError('it cannot work with missing values. Put "impute" before it.')


def _with_values(X: Any, values: Floats) -> Any:
    """A matrix like X with these values. If X is sparse, they replace its stored values."""
    if not sparse.issparse(X):
        return values
    return sparse.csr_array((values, X.indices, X.indptr), shape=X.shape)
