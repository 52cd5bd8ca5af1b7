"""Reading a split's training rows where they lie, and sharing work on a matrix between splits."""

import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Self, TypeVar

import numpy as np

from fsdask.arrays import Integers, Mask, Matrix
from fsdask.kernels.compiler import compiled

Result = TypeVar("Result")


@dataclass(frozen=True)
class Rows:
    """What `matrix[indices]` would be. The matrix never changes, and no index is repeated."""

    matrix: Matrix  # in C order
    indices: Integers

    @classmethod
    def all_of(cls, X: Matrix) -> Self:
        return cls(np.ascontiguousarray(X), np.arange(len(X)))


@compiled
def varying_columns(X: Matrix, rows: Integers) -> Mask:
    """Whether each column has more than one value in those rows."""
    varies = np.full(X.shape[1], False)
    for column in range(X.shape[1]):
        for row in rows:
            if X[row, column] != X[rows[0], column]:
                varies[column] = True
                break
    return varies


def once_per_matrix(function: Callable[[Matrix], Result]) -> Callable[[Matrix], Result]:
    """Keep the result for as long as the matrix exists. It must not refer to the matrix."""
    results: dict[int, Result] = {}
    lock = threading.Lock()  # or threads that start together would each do the work

    @wraps(function)
    def remembering(X: Matrix) -> Result:
        with lock:
            if id(X) not in results:
                results[id(X)] = function(X)
                weakref.finalize(X, results.pop, id(X))
            return results[id(X)]

    return remembering
