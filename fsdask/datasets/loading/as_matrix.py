"""Converting an array, a list of rows or a sparse matrix to a checked matrix of floats."""

from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import scipy

from fsdask.arrays import Matrix, is_sparse
from fsdask.datasets.text.names_as_text import as_text
from fsdask.errors import DataError


def as_matrix(X: Any, name: str = "X") -> Any:
    """A float64 copy of X, (n_samples, n_features): a canonical CSR array if X is sparse.

    Missing values become NaN. Infinities and anything but real numbers are refused.

    >>> as_matrix([[1, None], [True, 0.5]]).tolist()
    [[1.0, nan], [1.0, 0.5]]
    """
    matrix = _from_sparse(X, name) if is_sparse(X) else _from_dense(X, name)
    if np.isinf(matrix.data if is_sparse(matrix) else matrix).any():
        rows, columns = (abs(matrix) == np.inf).nonzero()
        row, column = rows[0], columns[0]
        raise DataError(
            f"{name}[{row}, {column}] is {matrix[row, column]}. Replace it with a finite number."
        )
    return matrix


def default_names(n_features: int) -> list[str]:
    return [f"x{column}" for column in range(n_features)]


def _from_sparse(X: Any, name: str) -> Any:
    _check_shape_and_type(X, name, kinds="biuf")
    # Widen first: repeated entries are summed on conversion, and could overflow a narrow type.
    matrix = scipy.sparse.csr_array(X.astype(np.float64, copy=True))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _from_dense(X: Any, name: str) -> Matrix:
    if isinstance(X, np.ma.MaskedArray):
        X = X.tolist()  # hidden values become None
    try:
        array = np.asarray(X)
    except ValueError:
        raise DataError(
            "the rows of X differ in length. Give every sample one value per feature."
        ) from None
    if array.dtype.kind in "SUT":
        array = np.array(X, dtype=object)  # one word must not turn the numbers beside it to text
    _check_shape_and_type(array, name, kinds="biufO")
    if array.dtype.kind != "O":
        return np.array(array, dtype=np.float64, order="C")
    matrix = np.full(array.shape, np.nan)
    for (row, column), value in np.ndenumerate(array):
        if isinstance(value, Real | Decimal | np.bool_):
            matrix[row, column] = float(value)
        elif as_text(value):
            raise DataError(
                f"{name}[{row}, {column}] is {value!r}, not a number. Features must be numbers: "
                "correct the value, or encode or remove the column."
            )
    return matrix


def _check_shape_and_type(X: Any, name: str, kinds: str) -> None:
    if X.ndim != 2 or 0 in X.shape:
        raise DataError(
            f"{name} has shape {X.shape}. Give a matrix with one row per sample and one column per "
            "feature, and at least one of each."
        )
    if X.dtype.kind not in kinds:
        raise DataError(f"{name} holds values of type {X.dtype}. Convert them to real numbers.")
