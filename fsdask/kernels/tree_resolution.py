"""Columns whose values a scikit-learn tree cannot tell apart, and ranks to use in their place.

A tree depends only on the order of a column's values, so ranks lose nothing. They help where no
choice of units does, as when one value is a hundred million times the others.
"""

import numpy as np

from fsdask.arrays import Floats, Integers, Mask, Matrix

# Single precision has 7 digits, and scikit-learn's trees ignore a gap of under 1e-7.
TREE_RESOLUTION = 1e-7
# Any long column has some close values. They matter once they are this share of all its gaps.
_HARMFUL_SHARE = 0.1
# So few values, so close together, are one value that was rounded in different ways.
_MOST_ROUNDINGS, _ROUNDING_ERROR = 8, 1e-6


def unseen_gaps(ordered: Floats) -> Mask:
    """For each gap between sorted values, along the first axis, whether a tree may miss it."""
    resolution = 2 * TREE_RESOLUTION * np.maximum(1, np.abs(ordered[1:]))
    return np.diff(ordered, axis=0) <= resolution


def blurred_columns(X: Matrix, scaled: Matrix) -> Integers:
    """The columns of X that lose much of their order if a tree is given them as `scaled`."""
    ordered = np.sort(X, axis=0)
    is_gap = ordered[1:] > ordered[:-1]
    unseen = unseen_gaps(np.sort(scaled, axis=0))
    suspects = (unseen & is_gap).sum(axis=0) >= _HARMFUL_SHARE * is_gap.sum(axis=0)
    blurred = [
        column
        for column in np.flatnonzero(suspects)
        if _has_a_wide_blur(np.unique(X[:, column]), unseen[is_gap[:, column], column])
    ]
    return np.array(blurred, dtype=np.int64)


def _has_a_wide_blur(distinct: Floats, unseen: Mask) -> bool:
    """Whether unseen gaps in a row join a large share of the distinct values into one."""
    for joined in np.split(distinct, np.flatnonzero(~unseen) + 1):
        is_wide = len(joined) - 1 >= _HARMFUL_SHARE * len(unseen)
        is_narrow = np.isclose(joined[0], joined[-1], rtol=_ROUNDING_ERROR, atol=0)
        is_rounding = is_narrow and len(joined) <= _MOST_ROUNDINGS
        if is_wide and not is_rounding:
            return True
    return False


def nearest_ranks(training_values: Floats, values: Floats) -> Integers:
    """For each value, the rank of the nearest of the distinct training values.

    >>> nearest_ranks(np.array([0.0, 1e-9, 1e-9, 5.0]), np.array([-1, 9e-10, 2, 3])).tolist()
    [0, 1, 1, 2]
    """
    distinct = np.unique(training_values)
    midpoints = distinct[:-1] / 2 + distinct[1:] / 2
    return np.searchsorted(midpoints, values)
