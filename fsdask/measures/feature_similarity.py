"""How alike features are: a matrix that the user gives, or else absolute Pearson correlation.

Only small pieces of it are ever formed.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from fsdask.arrays import Floats, Integers, Matrix
from fsdask.datasets.dataset import dense
from fsdask.errors import QueryError
from fsdask.kernels.scaling import unit_length
from fsdask.measures.selections import Features

_TILE = 1024
_ROUNDING = 1e-12  # so that identical columns reach a threshold of 1


def checked_matrix(similarity: Any) -> Any:
    """The user's matrix as floats, dense or CSR."""
    advice = "Give a symmetric matrix of numbers from 0 to 1, with a row and column per feature."
    try:
        convert = sparse.csr_array if sparse.issparse(similarity) else np.asarray
        matrix = convert(similarity, dtype=np.float64)
    except (TypeError, ValueError):
        raise QueryError(f"similarity is not a matrix of numbers. {advice}") from None
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.shape[0]:
        raise QueryError(f"similarity has shape {matrix.shape}. {advice}")
    if not 0 <= matrix.min() <= matrix.max() <= 1 + _ROUNDING:
        raise QueryError(f"similarity runs from {matrix.min()} to {matrix.max()}. {advice}")
    for start in range(0, matrix.shape[0], _TILE):
        rows = slice(start, start + _TILE)
        if abs(matrix[rows] - matrix[:, rows].T).max() > 1e-9:
            raise QueryError(f"similarity is not symmetric. {advice}")
    return matrix


class Similarity:
    def __init__(self, features: Features, threshold: float) -> None:
        self._features, self._matrix = features, features.similarity
        self.threshold = threshold if self._matrix is not None else threshold - _ROUNDING

    @cached_property
    def _unit(self) -> Matrix:
        """A row per feature, at unit length. A constant feature is 0, and so like no other."""

        def compute() -> Matrix:
            p = self._features.count
            tiles = (np.arange(start, min(start + _TILE, p)) for start in range(0, p, _TILE))
            rows = [np.nan_to_num(unit_length(self._features.values(tile)).T) for tile in tiles]
            return np.ascontiguousarray(np.vstack(rows))

        return self._features.remembered("unit rows", compute)

    def blocks(self, A: Integers, B: Integers) -> Floats:
        """For n pairs of sets, (n, a) and (n, b), their similarities as (n, a, b)."""
        if self._matrix is None:
            products = self._unit[A] @ self._unit[B].transpose(0, 2, 1)
            return np.abs(products, out=products)
        rows, columns = np.broadcast_arrays(A[:, :, np.newaxis], B[:, np.newaxis, :])
        if not rows.size:
            return np.zeros(rows.shape)
        return dense(self._matrix[rows.ravel(), columns.ravel()]).reshape(rows.shape)

    def tiles(self, features: Integers) -> Iterator[tuple[slice, slice, Floats]]:
        """The matrix among some features, zero below the threshold: on and above the diagonal."""
        for start in range(0, len(features), _TILE):
            rows = slice(start, start + _TILE)
            for other in range(start, len(features), _TILE):
                columns = slice(other, other + _TILE)
                if self._matrix is None:
                    tile = self.blocks(features[np.newaxis, rows], features[np.newaxis, columns])[0]
                    if start == other:
                        np.fill_diagonal(tile, 1)
                else:
                    tile = dense(self._matrix[np.ix_(features[rows], features[columns])])
                tile *= tile >= self.threshold
                yield rows, columns, tile

    def totals(self) -> tuple[float, float]:
        """The sums on and off the diagonal of the whole matrix, zero below the threshold."""

        def compute() -> tuple[float, float]:
            if sparse.issparse(self._matrix):
                kept = self._matrix.multiply(self._matrix >= self.threshold)
                return kept.trace(), kept.sum() - kept.trace()
            on = everything = 0.0
            for rows, columns, tile in self.tiles(np.arange(self._features.count)):
                on += tile.trace() if rows == columns else 0
                everything += tile.sum() * (1 if rows == columns else 2)
            return on, everything - on

        return self._features.remembered(("totals", self.threshold), compute)
