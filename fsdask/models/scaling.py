"""The scalings that built-in models fit on the training rows and apply to their inputs."""

import numpy as np

from fsdask.arrays import Floats, Matrix, State
from fsdask.kernels.extreme_units import magnitudes, unit_exponents
from fsdask.kernels.scaling import extremes, unit_ranges
from fsdask.kernels.tree_resolution import (
    TREE_RESOLUTION,
    blurred_columns,
    nearest_ranks,
    unseen_gaps,
)

# scikit-learn's scaler takes a column for a constant if its spread is n × 2e-16 of its mean.
_LEAST_RELATIVE_SPAN = 1e-7
# Test values are clipped to this before standardising, so that the result stays finite.
_MOST_STANDARDISED = 1e50**1.5
_LEAST_TREE_SPREAD = 1e4 * TREE_RESOLUTION
_MOST_SINGLE = 1e30


def column_bounds(X: Matrix) -> Matrix:
    """The least and the greatest value of each column, of shape (2, n_features)."""
    return np.array(extremes(np.ascontiguousarray(X)))


def to_unit_range(bounds: Matrix, X: Matrix) -> Matrix:
    """X on the scale where `bounds` are 0 and 1. A column whose bounds are equal becomes 0."""
    return unit_ranges(bounds, X)[1]


def fit_standardising(X: Matrix) -> State:
    """What gives each column mean 0 and standard deviation 1, whatever its magnitude."""
    from sklearn.preprocessing import StandardScaler

    exponents = unit_exponents(X)
    X = np.ldexp(X, -exponents)
    narrow = np.ptp(X, axis=0) < _LEAST_RELATIVE_SPAN * magnitudes(X)
    offsets = np.where(narrow, X[0], 0)
    scaler = StandardScaler().fit(X - offsets)
    return {"exponents": exponents, "offsets": offsets, "mean": scaler.mean_, "sd": scaler.scale_}


def standardise(state: State, X: Matrix) -> Matrix:
    """(X − mean)/sd. The exponents and offsets are 0 unless a column is extreme or very narrow."""
    with np.errstate(over="ignore"):
        X = np.ldexp(X, -state["exponents"])
    X = np.clip(X - state["offsets"], -_MOST_STANDARDISED, _MOST_STANDARDISED)
    return (X - state["mean"]) / state["sd"]


def fit_tree_units(X: Matrix) -> State:
    """Units in which a tree can tell the training values apart. Most columns keep their own.

    A column that no units would suit is `ranked` among its training values.
    """
    offsets = np.zeros(X.shape[1])
    exponents = np.zeros(X.shape[1], dtype=np.int32)
    for column in range(X.shape[1]):
        distinct = np.unique(X[:, column])
        low, middle, high = distinct[np.array([1, 2, 3]) * len(distinct) // 4]  # the quartiles
        if _trees_would_blur(distinct, high - low, middle):
            offsets[column] = middle
            exponents[column] = np.frexp(high - low)[1]
    units = {"offsets": offsets, "exponents": exponents}
    ranked = blurred_columns(X, _rescaled(units, X))
    return units | {"ranked": ranked, "ranked_values": X[:, ranked]}


def to_tree_units(state: State, X: Matrix) -> Matrix:
    scaled = _rescaled(state, X)
    for column, training_values in zip(state["ranked"], state["ranked_values"].T, strict=True):
        scaled[:, column] = nearest_ranks(training_values, X[:, column])
    return scaled


def _rescaled(state: State, X: Matrix) -> Matrix:
    with np.errstate(over="ignore"):
        X = np.ldexp(X - state["offsets"], -state["exponents"])
    # Clipping is harmless, as a tree asks only on which side of a threshold a value lies.
    return np.clip(X, -_MOST_SINGLE, _MOST_SINGLE)


def _trees_would_blur(distinct: Floats, spread: float, middle: float) -> bool:
    """Whether values would overflow or run together in single precision because of their units.

    Close values alone are no reason to rescale, since any long column has some.
    """
    if np.abs(distinct).max() > _MOST_SINGLE:
        return True
    has_close_values = unseen_gaps(distinct).any()
    return bool(has_close_values and spread < _LEAST_TREE_SPREAD * max(1, abs(middle)))
