"""Changing the units of columns whose magnitudes the arithmetic could not handle.

Ordinary columns are never touched. The others are multiplied by a power of two, which is exact, so
a method that is indifferent to units gives what it would give on ordinary values.
"""

from typing import Any

import numpy as np
import scipy

from fsdask.arrays import Floats, Integers, Matrix, is_sparse
from fsdask.errors import DataError

# Between these, even the fourth power of a difference between two values fits in a double.
_LEAST_ORDINARY, _MOST_ORDINARY = 1e-50, 1e50
# Between these, a sum of squares does.
_LEAST_SQUARED, _MOST_SQUARED = 1e-150, 1e150


def magnitudes(X: Any) -> Floats:
    """The greatest absolute value in each column, gaps aside."""
    if not is_sparse(X):
        return np.fmax.reduce(np.abs(X), axis=0, initial=0.0)
    greatest = np.zeros(X.shape[1])
    np.fmax.at(greatest, X.indices, np.abs(X.data))
    return greatest


def unit_exponents(X: Any) -> Integers:
    """The power of two to divide each column by: 0 unless its magnitude is extreme."""
    if _is_plainly_ordinary(X):
        return np.zeros(X.shape[1], dtype=np.int32)
    size = magnitudes(X)
    extreme = (size < _LEAST_ORDINARY) | (size > _MOST_ORDINARY)
    return np.where(extreme, np.frexp(size)[1], 0)


def _is_plainly_ordinary(X: Any) -> bool:
    """A quick test that most data passes."""
    if is_sparse(X):
        return False
    flat = X.ravel(order="K")
    with np.errstate(over="ignore"):
        if not flat @ flat <= _MOST_ORDINARY**2:
            return False
    unsettled = magnitudes(X[:2]) < _LEAST_ORDINARY  # two rows settle most columns
    size = magnitudes(X[:, unsettled])
    return bool(((size == 0) | (size >= _LEAST_ORDINARY)).all())


def has_only_ordinary_values(X: Matrix) -> bool:
    """If so, no choice of its rows has a gap, or a column of extreme magnitude."""
    for block in np.array_split(X, 16):  # to save memory
        sizes = np.abs(block[block != 0])
        if not ((sizes >= _LEAST_ORDINARY) & (sizes <= _MOST_ORDINARY)).all():
            return False
    return True


def in_ordinary_units(X: Any) -> Any:
    """X itself, or a copy with its extreme columns rescaled."""
    exponents = unit_exponents(X)
    if not exponents.any():
        return X
    if not is_sparse(X):
        return np.ldexp(X, -exponents)
    values = np.ldexp(X.data, -exponents[X.indices])
    return scipy.sparse.csr_array((values, X.indices, X.indptr), shape=X.shape)


def check_squares(X: Any, name: str) -> None:
    """For a method that compares variances between columns, and so cannot rescale them singly.

    A few tiny columns are no reason to refuse: their variance counts as 0, which ranks them last.
    """
    if not unit_exponents(X).any():
        return
    size = magnitudes(X)
    size = size[size > 0]
    if size.max() > _MOST_SQUARED:
        raise DataError(
            f"{name} works with squares, and a value of {size.max():.3g} has none that fits in a "
            f"number. Rescale the data so that every value is under {_MOST_SQUARED:g}."
        )
    if np.mean(size < _LEAST_SQUARED) >= 0.5:
        raise DataError(
            f"{name} works with squares, and half the features or more have only values under "
            f"{_LEAST_SQUARED:g}, whose squares vanish. Rescale the data."
        )
