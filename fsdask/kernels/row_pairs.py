"""Going through all pairs of rows a block at a time, so that memory does not grow as rows²."""

from collections.abc import Iterator

import numpy as np

from fsdask.arrays import Matrix

_MOST_VALUES = 2**22  # held at once


def row_blocks(n_samples: int, values_per_pair: int) -> list[slice]:
    step = max(1, _MOST_VALUES // (values_per_pair * n_samples))
    return [slice(start, min(n_samples, start + step)) for start in range(0, n_samples, step)]


def squared_distances(Z: Matrix) -> Iterator[tuple[slice, Matrix]]:
    """Each block of rows, with its squared Euclidean distances to every row."""
    blocks = row_blocks(len(Z), values_per_pair=4)
    # Lengths that are rounded as the products are leave equal rows at a distance of 0.
    lengths = np.concatenate([np.diag(Z[rows] @ Z[rows].T).copy() for rows in blocks])
    for rows in blocks:
        squared = lengths + lengths[rows, np.newaxis] - 2 * (Z[rows] @ Z.T)
        np.fill_diagonal(squared[:, rows], 0)
        yield rows, np.maximum(0, squared)
