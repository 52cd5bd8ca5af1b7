"""Categorical columns as numbers that a model can use."""

import numpy as np

from fsdask.arrays import Floats, Integers, Mask, Matrix


def one_hot(X: Matrix, categorical: Mask, like: Matrix) -> tuple[Matrix, Integers]:
    """X with a column of 0 and 1 for each category found in `like`, and each column's origin.

    Two categories need only one column. A category that `like` lacks is 0 in all.
    """
    if not categorical.any():
        return X, np.arange(X.shape[1])
    blocks = []
    for column in range(X.shape[1]):
        values = X[:, column : column + 1]
        if categorical[column]:
            levels = np.unique(like[:, column])
            values = values == (levels[1:] if len(levels) == 2 else levels)
        blocks.append(values)
    origin = np.repeat(np.arange(X.shape[1]), [block.shape[1] for block in blocks])
    return np.hstack(blocks, dtype=np.float64), origin


def best_level(values: Floats, origin: Integers) -> Floats:
    """From a value for each column of `one_hot` to the greatest for each feature."""
    if len(origin) == origin[-1] + 1:
        return values
    return np.fmax.reduceat(values, np.flatnonzero(np.diff(origin, prepend=-1)))
