"""How each feature differs between the classes, by ranks."""

from typing import Any

import numpy as np
import scipy

from fsdask.arrays import Floats, Integers, Labels, Mask, Matrix, dense, is_sparse
from fsdask.metrics import ratio

NO_CLASS = -1
_VALUES_PER_TILE = 2**22


def signed_effects(
    X: Any, y: Labels, categorical: Mask, n_classes: int, basis: Matrix | None = None
) -> tuple[Floats, Integers]:
    """Each feature's effect, from −1 to 1, and the class that it is about.

    That is the rank-biserial correlation of the class that stands out most from the rest, or of
    the second of two classes. For a categorical feature it is Cramér's V, about `NO_CLASS`.
    With the `basis` of some covariates, the former is adjusted for them, and X may have no gaps.
    """
    n_features = X.shape[1]
    X, y = (X, y) if (y >= 0).all() else (X[np.flatnonzero(y >= 0)], y[y >= 0])
    member = 1.0 * (y == np.arange(n_classes)[:, np.newaxis])
    if is_sparse(X):
        X = scipy.sparse.csc_array(X)
    n_stored = max(1, X.size)  # the size of a sparse matrix leaves out its zeros
    step = max(1, _VALUES_PER_TILE * n_features // n_stored)
    tiles = (X[:, start : start + step] for start in range(0, n_features, step))
    if basis is None:
        by_class = np.hstack([_rank_biserial(tile, member) for tile in tiles])
    else:
        by_class = np.hstack([_adjusted_rank_biserial(tile, member, basis) for tile in tiles])
    if n_classes == 2:
        of_class = np.full(n_features, 1)
    else:
        of_class = np.nan_to_num(np.abs(by_class), nan=-1).argmax(axis=0)
    effect = by_class[of_class, np.arange(n_features)]
    for column in np.flatnonzero(categorical):
        effect[column] = _cramers_v(dense(X[:, [column]])[:, 0], y)
    of_class[categorical] = NO_CLASS
    return effect, of_class


def _rank_biserial(X: Any, member: Floats) -> Floats:
    """2 AUC − 1 of each class (row) against the rest, on the values that are not missing."""
    if is_sparse(X):
        ranks, missing = _sparse_ranks(X)
    else:
        missing = np.isnan(X)
        ranks = scipy.stats.rankdata(np.where(missing, np.inf, X), axis=0) * ~missing
    sums = member @ ranks
    counts = member.sum(axis=1, keepdims=True) - member @ missing
    total = counts.sum(axis=0)
    gap = ratio(sums, counts) - ratio(sums.sum(axis=0) - sums, total - counts)
    return ratio(2 * gap, total)


def _adjusted_rank_biserial(X: Any, member: Floats, basis: Matrix) -> Floats:
    """The same, with the gap in mean rank taken from a regression that has the covariates."""
    ranks = _sparse_ranks(X)[0] if is_sparse(X) else scipy.stats.rankdata(X, axis=0)
    left = member - member.mean(axis=1, keepdims=True) - member @ basis @ basis.T
    gap = ratio(left @ ranks, (left**2).sum(axis=1, keepdims=True).round(9))
    return np.clip(2 * gap / len(basis), -1, 1).round(12)


def _sparse_ranks(
    X: "scipy.sparse.csc_array",
) -> "tuple[scipy.sparse.csc_array, scipy.sparse.csc_array]":
    """Each column's ranks less the rank of 0, so that they stay sparse; and what is missing."""
    n_rows, n_columns = X.shape
    stored = X.tocoo()
    rows, columns, values = stored.row, stored.col.astype(np.int64), stored.data
    gaps = np.isnan(values)
    missing = scipy.sparse.csc_array((np.ones(gaps.sum()), (rows[gaps], columns[gaps])), X.shape)
    rows, columns, values = (each[~gaps & (values != 0)] for each in (rows, columns, values))

    counts = np.bincount(columns, minlength=n_columns)
    zeros = n_rows - counts - missing.sum(axis=0)
    negatives = np.bincount(columns[values < 0], minlength=n_columns)
    by_column_then_value = columns * len(values) + np.unique(values, return_inverse=True)[1]
    ranks = scipy.stats.rankdata(by_column_then_value) - (np.cumsum(counts) - counts)[columns]
    ranks += (values > 0) * zeros[columns] - (negatives + (zeros + 1) / 2)[columns]
    return scipy.sparse.csc_array((ranks, (rows, columns)), X.shape), missing


def _cramers_v(codes: Floats, y: Labels) -> float:
    known = ~np.isnan(codes)
    if len(np.unique(y[known])) < 2:
        return np.nan
    table = scipy.stats.contingency.crosstab(codes[known], y[known]).count
    return float(scipy.stats.contingency.association(table)) if len(table) > 1 else 0.0
