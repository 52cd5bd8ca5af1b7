"""Filters that score each feature on its own."""

import numpy as np

from fsdask.arrays import Floats, Labels, Matrix
from fsdask.selectors.base import selector


@selector(family="univariate filter", output="weights")
def f_statistic(X: Matrix, y: Labels) -> Floats:
    """One-way analysis of variance; infinite where only the classes differ."""
    sizes = np.bincount(y)
    means = np.empty((len(sizes), X.shape[1]))
    within = np.zeros(X.shape[1])
    for code in range(len(sizes)):
        rows = X[y == code]
        # Working from one of the class's own rows keeps precision under a large offset, and
        # gives exactly 0 where the class is constant.
        offsets = rows - rows[0]
        mean_offset = offsets.mean(axis=0)
        within += ((offsets - mean_offset) ** 2).sum(axis=0)
        means[code] = rows[0] - X[0] + mean_offset
    between = sizes @ (means - sizes @ means / len(y)) ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        return between * (len(y) - len(sizes)) / (within * (len(sizes) - 1))
