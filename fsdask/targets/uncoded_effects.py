"""How each feature goes with a continuous or a survival outcome, on the rows that have one.

A feature with gaps is measured on the rows where it is known. With the orthonormal `basis` of some
covariates, the effects are adjusted for them. Beside the effects, each function returns 0 for a
feature whose effect has a direction, and −1 for a categorical one.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy

from fsdask.arrays import Floats, Integers, Mask, Matrix, Outcomes, dense, is_sparse
from fsdask.kernels.cox import fit_cox
from fsdask.kernels.extreme_units import unit_exponents
from fsdask.metrics import ratio

_VALUES_PER_TILE = 2**19
_NEGLIGIBLE = 1e-12  # a share of a feature's variance that is only rounding


def correlations(
    X: Any, y: Floats, categorical: Mask, basis: Matrix | None
) -> tuple[Floats, Integers]:
    """Pearson's, or the partial one. A categorical feature gets the correlation ratio η."""

    def measure(Z: Matrix, rows: Mask) -> Floats:
        target = _beyond(basis, _standardised(y[rows, np.newaxis]), rows)[:, 0]
        left = _beyond(basis, Z, rows)
        lengths = np.linalg.norm(left, axis=0) * np.linalg.norm(target)
        return np.clip(ratio(target @ left, lengths), -1, 1)

    effect = _by_feature(X, measure)
    for column in np.flatnonzero(categorical):
        effect[column] = _correlation_ratio(dense(X[:, [column]])[:, 0], y)
    return effect, np.where(categorical, -1, 0)


def log_hazard_ratios(
    X: Any, y: Outcomes, categorical: Mask, basis: Matrix | None
) -> tuple[Floats, Integers]:
    """Per standard deviation, each from a Cox model of its own. NaN for a categorical feature."""

    def measure(Z: Matrix, rows: Mask) -> Floats:
        if not y["event"][rows].any():
            return np.full(Z.shape[1], np.nan)
        # Taking the covariates out of a feature leaves its coefficient beside them as it is.
        terms = _beyond(basis, Z, rows).T[:, np.newaxis]
        varies = terms.any(axis=(1, 2))
        if basis is not None:
            known = basis[rows].T * np.sqrt(len(basis))
            terms = np.concatenate([terms, np.broadcast_to(known, (len(terms), *known.shape))], 1)
        fit = fit_cox(terms, y["time"][rows], y["event"][rows])
        return np.where(varies, fit.coefficients[:, 0], np.nan)

    return np.where(categorical, np.nan, _by_feature(X, measure)), np.where(categorical, -1, 0)


def _by_feature(X: Any, measure: Callable[[Matrix, Mask], Floats]) -> Floats:
    """`measure` gets standardised columns without gaps, and the rows that they are known in."""
    effect = np.full(X.shape[1], np.nan)
    for columns, rows, values in _without_gaps(X):
        if len(columns) and len(values) > 1:
            effect[columns] = measure(_standardised(values), rows)
    return effect


def _without_gaps(X: Any) -> Iterator[tuple[Integers, Mask, Matrix]]:
    if is_sparse(X):
        X = scipy.sparse.csc_array(X)
    step = max(1, _VALUES_PER_TILE // X.shape[0])
    for start in range(0, X.shape[1], step):
        tile = dense(X[:, start : start + step])
        known = ~np.isnan(tile)
        whole = known.all(axis=0)
        yield start + np.flatnonzero(whole), np.full(len(tile), True), tile[:, whole]
        for column in np.flatnonzero(~whole):
            rows = known[:, column]
            yield np.array([start + column]), rows, tile[rows, column, np.newaxis]


def _standardised(X: Matrix) -> Matrix:
    """With the divisor n − 1, as R's `scale` has. A constant becomes 0."""
    X = np.ldexp(X, -unit_exponents(X))
    centred = X - X[0]
    centred -= centred.mean(axis=0)
    return np.nan_to_num(ratio(centred, centred.std(axis=0, ddof=1)))


def _beyond(basis: Matrix | None, Z: Matrix, rows: Mask) -> Matrix:
    """What the covariates leave of standardised columns."""
    if basis is None:
        return Z
    known = basis[rows] - basis[rows].mean(axis=0)
    left = Z - known @ np.linalg.lstsq(known, Z)[0]
    return left * ((left**2).mean(axis=0) > _NEGLIGIBLE)


def _correlation_ratio(codes: Floats, y: Floats) -> float:
    known = ~np.isnan(codes)
    if known.sum() < 2:
        return np.nan
    level = np.unique(codes[known], return_inverse=True)[1]
    values = _standardised(y[known, np.newaxis])[:, 0]
    between = (np.bincount(level, values) ** 2 / np.bincount(level)).sum()
    return float(np.sqrt(ratio(between, values @ values)))
