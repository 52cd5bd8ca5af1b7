"""Means and sums of squares by class, of a dense or sparse matrix, or of its `Rows`."""

from typing import Any, NamedTuple

import numpy as np

from fsdask.arrays import Floats, Integers, Labels, Matrix, is_sparse
from fsdask.kernels.compiler import compiled
from fsdask.kernels.rows import Rows


class Moments(NamedTuple):
    sizes: Integers  # (n_classes,)
    means: Matrix  # (n_classes, n_features), less one value per feature that all classes share
    squares: Matrix  # likewise: summed squared distances from the class's mean

    @property
    def between(self) -> Floats:
        sizes = self.sizes[:, np.newaxis]
        centre = (sizes * self.means).sum(axis=0) / sizes.sum()
        return (sizes * (self.means - centre) ** 2).sum(axis=0)

    @property
    def within(self) -> Floats:
        return self.squares.sum(axis=0)


def class_moments(X: Any, y: Labels) -> Moments:
    """Equal columns get equal results, to the last bit.

    Working from one of a class's own rows keeps precision under a large offset, and gives squares
    of exactly 0 where the class is constant.
    """
    sizes = np.bincount(y)
    if is_sparse(X):
        by_class = (_of_sparse(X[y == code]) for code in range(len(sizes)))
        firsts, offsets, squares = map(np.array, zip(*by_class, strict=True))
    else:
        rows = X if isinstance(X, Rows) else Rows.all_of(X)
        firsts = rows.matrix[rows.indices[np.unique(y, return_index=True)[1]]]
        offsets, squares = _sums(rows.matrix, rows.indices, y.astype(np.int64), firsts)
        offsets /= sizes[:, np.newaxis]
        squares -= sizes[:, np.newaxis] * offsets**2
    return Moments(sizes, firsts - firsts[y[0]] + offsets, squares)


@compiled
def _sums(X: Matrix, rows: Integers, y: Labels, firsts: Matrix) -> tuple[Matrix, Matrix]:
    """Of the offsets from each class's first row, and of their squares."""
    sums, squares = np.zeros(firsts.shape), np.zeros(firsts.shape)
    for at, row in enumerate(rows):
        code = y[at]
        for column in range(X.shape[1]):
            offset = X[row, column] - firsts[code, column]
            sums[code, column] += offset
            squares[code, column] += offset * offset
    return sums, squares


def _of_sparse(rows: Any) -> tuple[Floats, Floats, Floats]:
    """The first row, the mean offset from it, and the squares."""
    (n, p), columns = rows.shape, rows.indices
    first, zeros = rows[:1].toarray()[0], n - np.bincount(columns, minlength=p)
    offsets = rows.data - first[columns]
    mean = (np.bincount(columns, offsets, p) - zeros * first) / n
    squares = np.bincount(columns, (offsets - mean[columns]) ** 2, p) + zeros * (first + mean) ** 2
    return first, mean, squares
