"""Taking out of each column what the covariates explain, by least squares."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy

from fsdask.arrays import Mask, Matrix, dense, is_sparse
from fsdask.kernels.extreme_units import unit_exponents
from fsdask.preprocessing.covariates import Covariates, encode_covariates
from fsdask.preprocessing.one_hot import best_level, one_hot

_NEGLIGIBLE = 1e-6  # a residual this small, relative to its column's spread, is rounding
_VALUES_PER_TILE = 2**22


def basis_of(columns: Matrix) -> Matrix:
    """Orthonormal columns that span these, once centred. Collinear ones give fewer."""
    centred = _centred(np.ldexp(columns, -unit_exponents(columns)))
    lengths = np.linalg.norm(centred, axis=0)
    unit = centred[:, lengths > 0] / lengths[lengths > 0]
    vectors, strengths, _ = np.linalg.svd(unit, full_matrices=False)
    return vectors[:, strengths > _NEGLIGIBLE]


def labelled_basis(covariates: Covariates, labelled: Mask) -> Matrix | None:
    """The basis of covariates as a `SampleTable` has them, on the rows that have a label."""
    if not covariates or not labelled.any():
        return None
    return basis_of(encode_covariates(covariates, len(labelled))[labelled])


def residuals(X: Matrix, basis: Matrix) -> Matrix:
    """Each column less its fit on a constant and a basis from `basis_of`.

    A column that the fit explains becomes exactly 0, so that rounding cannot pass for signal.

    >>> age = np.array([[30.0], [40.0], [50.0]])
    >>> residuals(np.hstack([0.1 * age, [[1], [4], [1]]]), basis_of(age)).round(9)
    array([[ 0., -1.],
           [ 0.,  2.],
           [ 0., -1.]])
    """
    exponents = unit_exponents(X)
    X = np.ldexp(X, -exponents)
    centred = _centred(X)
    left = centred - basis @ (basis.T @ centred)
    spread = np.linalg.norm(centred, axis=0)
    last_digits = np.finfo(float).eps * np.linalg.norm(X, axis=0)  # under a large offset
    left[:, np.linalg.norm(left, axis=0) <= _NEGLIGIBLE * spread + last_digits] = 0
    return np.ldexp(left, exponents)


def adjusted(X: Any, covariates: Matrix) -> Matrix:
    """The residuals, with each column's mean put back."""
    X = dense(X)
    return residuals(X, basis_of(covariates)) + (X / len(X)).sum(axis=0)


def explained(X: Any, categorical: Mask, covariates: Matrix) -> Mask:
    """The columns of which the covariates leave nothing. A constant column is one of them."""
    basis = basis_of(covariates)
    found = []
    for columns, tile in tiles(X):
        levels, origin = one_hot(tile, categorical[columns])
        found.append(best_level(np.abs(residuals(levels, basis)).max(axis=0), origin) == 0)
    return np.concatenate(found)


def tiles(X: Any) -> Iterator[tuple[slice, Matrix]]:
    """Some columns at a time, so that a sparse matrix is never dense as a whole."""
    if is_sparse(X):
        X = scipy.sparse.csc_array(X)
    step = max(1, _VALUES_PER_TILE // X.shape[0])
    for start in range(0, X.shape[1], step):
        columns = slice(start, start + step)
        yield columns, dense(X[:, columns])


def _centred(X: Matrix) -> Matrix:
    """Working from the first row keeps precision under an offset, and makes a constant 0."""
    shifted = X - X[0]
    return shifted - shifted.mean(axis=0)
