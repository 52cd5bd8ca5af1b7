"""The similarity between features: a matrix that the user gives, or absolute Pearson correlation.

The whole correlation matrix would be too large, so it is only computed in square tiles.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from fsdask.arrays import Floats, Integers, Matrix, is_sparse
from fsdask.datasets.dataset import dense
from fsdask.errors import QueryError
from fsdask.kernels.scaling import unit_length
from fsdask.measures.selections import Features

_TILE = 1024  # features along each side of a tile
_ROUNDING_ERROR = 1e-12  # so that identical columns reach a threshold of 1


def checked_matrix(similarity: Any) -> Any:
    """Check the user's similarity matrix, and return it as floats, dense or CSR."""
    advice = "Give a symmetric matrix of numbers from 0 to 1, with a row and column per feature."
    try:
        convert = scipy.sparse.csr_array if is_sparse(similarity) else np.asarray
        matrix = convert(similarity, dtype=np.float64)
    except (TypeError, ValueError):
        raise QueryError(f"similarity is not a matrix of numbers. {advice}") from None
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.shape[0]:
        raise QueryError(f"similarity has shape {matrix.shape}. {advice}")
    if not 0 <= matrix.min() <= matrix.max() <= 1 + _ROUNDING_ERROR:
        raise QueryError(f"similarity runs from {matrix.min()} to {matrix.max()}. {advice}")
    for start in range(0, matrix.shape[0], _TILE):
        rows = slice(start, start + _TILE)
        if abs(matrix[rows] - matrix[:, rows].T).max() > 1e-9:
            raise QueryError(f"similarity is not symmetric. {advice}")
    return matrix


class Similarity:
    """Looks up similarities. Two features count as similar if theirs reaches `threshold`."""

    def __init__(self, features: Features, threshold: float) -> None:
        self._features = features
        self._matrix = features.similarity  # None where correlations are used
        self.threshold = threshold if self._matrix is not None else threshold - _ROUNDING_ERROR

    @cached_property
    def _unit_rows(self) -> Matrix:
        """Each feature as a centred row of length 1, so that dot products are correlations.

        A constant feature is a row of zeros, and so is similar to no other.
        """

        def compute() -> Matrix:
            p = self._features.count
            tiles = (np.arange(start, min(start + _TILE, p)) for start in range(0, p, _TILE))
            rows = [np.nan_to_num(unit_length(self._features.values(tile)).T) for tile in tiles]
            return np.ascontiguousarray(np.vstack(rows))

        return self._features.remembered("unit rows", compute)

    def blocks(self, A: Integers, B: Integers) -> Floats:
        """The similarities between the features of A[i] and those of B[i], for each i.

        A has shape (n_pairs, a), B has (n_pairs, b), and the result has (n_pairs, a, b).
        """
        if self._matrix is None:
            products = self._unit_rows[A] @ self._unit_rows[B].transpose(0, 2, 1)
            return np.abs(products, out=products)
        rows, columns = np.broadcast_arrays(A[:, :, np.newaxis], B[:, np.newaxis, :])
        if not rows.size:
            return np.zeros(rows.shape)
        return dense(self._matrix[rows.ravel(), columns.ravel()]).reshape(rows.shape)

    def tiles(self, features: Integers) -> Iterator[tuple[slice, slice, Floats]]:
        """Yield (rows, columns, tile) for the similarity matrix of some features.

        Only tiles on and above the diagonal are yielded. Values below the threshold are 0.
        """
        for row_start in range(0, len(features), _TILE):
            rows = slice(row_start, row_start + _TILE)
            for column_start in range(row_start, len(features), _TILE):
                columns = slice(column_start, column_start + _TILE)
                if self._matrix is None:
                    tile = self.blocks(features[np.newaxis, rows], features[np.newaxis, columns])[0]
                    if row_start == column_start:
                        np.fill_diagonal(tile, 1)
                else:
                    tile = dense(self._matrix[np.ix_(features[rows], features[columns])])
                tile *= tile >= self.threshold
                yield rows, columns, tile

    def totals(self) -> tuple[float, float]:
        """The sums on and off the diagonal of the whole matrix, with 0 below the threshold."""

        def compute() -> tuple[float, float]:
            if is_sparse(self._matrix):
                kept = self._matrix.multiply(self._matrix >= self.threshold)
                return kept.trace(), kept.sum() - kept.trace()
            on_diagonal = total = 0.0
            for rows, columns, tile in self.tiles(np.arange(self._features.count)):
                if rows == columns:
                    on_diagonal += tile.trace()
                    total += tile.sum()
                else:
                    total += 2 * tile.sum()  # for its mirror image below the diagonal too
            return on_diagonal, total - on_diagonal

        return self._features.remembered(("totals", self.threshold), compute)
