"""The general-purpose steps. Each has an apply function, followed by its fit function.

Steps that do arithmetic leave categorical columns as they are.
"""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from fsdask.arrays import Mask, Matrix, State, dense, is_sparse
from fsdask.errors import DataError
from fsdask.kernels.extreme_units import check_squares, unit_exponents
from fsdask.kernels.moments import class_moments
from fsdask.parameters import Count, Finite, NonNegative, Share
from fsdask.preprocessing.base import BadValue, step
from fsdask.preprocessing.values import keep_columns, moments_with_gaps, refuse_gaps, with_values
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
    values = X.data if is_sparse(X) else X
    columns = X.indices if is_sparse(X) else np.arange(X.shape[1])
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
    return with_values(X, np.where(numeric, logarithms, values))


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
    mean, variance = moments_with_gaps(np.ldexp(X, -exponents))
    return {
        "exponents": exponents,
        "mean": np.where(categorical | np.isnan(mean), 0, mean),
        "sd": np.where(~categorical & (variance > 0), np.sqrt(variance), 1),
    }


def _apply_quantile_normalise(state: State, X: Matrix) -> Matrix:
    from scipy.stats import rankdata

    refuse_gaps(X)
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
    refuse_gaps(X)
    quantiles = np.sort(X[:, ~categorical], axis=1).mean(axis=0)
    return {"categorical": categorical, "quantiles": quantiles}


@step(apply=keep_columns, sparse=True, by_column=())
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
    if is_sparse(X) and not np.isnan(X.data).any():
        variance = class_moments(X, np.zeros(X.shape[0], dtype=np.int64)).squares[0] / X.shape[0]
    else:
        variance = moments_with_gaps(dense(X))[1]
    shuffled = permutation(X.shape[1], seed)  # for ties
    passing = shuffled[(~categorical & (variance > above))[shuffled]]
    best = passing[np.argsort(-variance[passing], kind="stable")[:keep]]
    kept = np.union1d(best, np.flatnonzero(categorical))
    return {"kept": kept}


@step(apply=keep_columns, sparse=True, by_column=())
def missing_filter(X: Any, *, most: Share = 0.2) -> State:
    """Keeps the features that are missing in at most this share of the training rows."""
    missing = np.bincount((X != X).nonzero()[1], minlength=X.shape[1])
    kept = np.flatnonzero(missing / X.shape[0] <= most)
    return {"kept": kept}
