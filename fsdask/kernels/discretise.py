"""Turning values into categories, for information measures. It sees training rows only."""

from typing import Literal

import numpy as np
from scipy.stats import rankdata

from fsdask.arrays import Integers, Labels, Matrix
from fsdask.kernels.information import mdl_bins

Discretisation = Literal["mdl", "equal_width", "equal_frequency", "categories"]


def discretised(X: Matrix, y: Labels, method: Discretisation, bins: int) -> Integers:
    """Codes from 0, of shape (n_features, n_samples). Equal values always share a code."""
    if method == "mdl":
        return mdl_bins(X, y)
    if method == "equal_width":
        codes = np.minimum((X - X.min(axis=0)) * bins // np.ptp(X, axis=0), bins - 1)
    elif method == "equal_frequency":
        codes = (rankdata(X, axis=0) - 0.5) * bins // len(X)
    else:
        codes = rankdata(X, method="dense", axis=0) - 1
    return np.ascontiguousarray(codes.T, dtype=np.int64)
