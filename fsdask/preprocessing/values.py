"""Helpers that the built-in steps share, for matrices that may be sparse or have gaps."""

from typing import Any

import numpy as np
import scipy

from fsdask.arrays import Floats, Matrix, State, count_missing, is_sparse
from fsdask.errors import DataError


def keep_columns(state: State, X: Any) -> Any:
    """The apply function of a filter."""
    return X[:, state["kept"]]


def moments_with_gaps(X: Matrix) -> tuple[Floats, Floats]:
    """Mean and variance of the known values. The variance of a constant is exactly 0."""
    least = np.fmin.reduce(X, axis=0)
    count = np.maximum(1, (~np.isnan(X)).sum(axis=0))
    mean = np.nansum(X - least, axis=0) / count
    return least + mean, np.nansum((X - least - mean) ** 2, axis=0) / count


def refuse_gaps(X: Any) -> None:
    if count_missing(X):
        raise DataError('it cannot work with missing values. Put "impute" before it.')


def with_values(X: Any, values: Floats) -> Any:
    """A matrix like X with these values. If X is sparse, they replace its stored values."""
    if not is_sparse(X):
        return values
    return scipy.sparse.csr_array((values, X.indices, X.indptr), shape=X.shape)
