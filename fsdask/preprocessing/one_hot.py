"""One-hot encoding: a categorical feature as a column of 0 and 1 for each of its levels."""

import numpy as np

from fsdask.arrays import Floats, Integers, Mask, Matrix, State


def fit_one_hot(X: Matrix, categorical: Mask) -> State:
    """Find the levels in the training rows. A feature with two levels needs only one column.

    For each encoded column, `origin` is its column in X. Where `is_level` is true, the encoded
    column marks the rows whose value equals `level`. The other columns are copied.
    """
    levels = [np.zeros(1)] * X.shape[1]  # a placeholder for each numeric column
    for column in np.flatnonzero(categorical):
        found = np.unique(X[:, column])
        levels[column] = found[1:] if len(found) == 2 else found
    origin = np.repeat(np.arange(X.shape[1]), [len(each) for each in levels])
    return {"origin": origin, "is_level": categorical[origin], "level": np.concatenate(levels)}


def apply_one_hot(state: State, X: Matrix) -> Matrix:
    """Encode any rows. A level that no training row had is 0 in all of its feature's columns."""
    values = X.take(state["origin"], axis=1)
    return np.where(state["is_level"], values == state["level"], values)


def one_hot(X: Matrix, categorical: Mask) -> tuple[Matrix, Integers]:
    """X encoded by its own levels, and the column of X behind each encoded column."""
    if not categorical.any():
        return X, np.arange(X.shape[1])
    state = fit_one_hot(X, categorical)
    return apply_one_hot(state, X), state["origin"]


def best_level(values: Floats, origin: Integers) -> Floats:
    """From a value for each encoded column, the greatest value of each feature."""
    if len(origin) == origin[-1] + 1:
        return values
    return np.fmax.reduceat(values, np.flatnonzero(np.diff(origin, prepend=-1)))
