"""Type names for arrays, and small helpers that take dense and sparse matrices alike."""

import math
import sys
from typing import Any, TypeAlias

import numpy as np
import scipy
from numpy.typing import NDArray

from fsdask.errors import DataError

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Integers: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Texts: TypeAlias = NDArray[np.object_]  # of str

Matrix: TypeAlias = Floats  # (n_samples, n_features)
Labels: TypeAlias = Integers  # (n_samples,) class codes
Outcomes: TypeAlias = NDArray[Any]  # (n_samples,) in the form that the kind of target has

# What fitting a preprocessing step or a model returns. A built-in's values are arrays and numbers.
State: TypeAlias = dict[str, Any]


def is_sparse(X: Any) -> bool:
    """`scipy.sparse.issparse`. That module is slow to import, and until then nothing is sparse."""
    return "scipy.sparse" in sys.modules and scipy.sparse.issparse(X)


def dense(X: Any) -> Matrix:
    """X as a NumPy array. A sparse one is refused if the copy would not fit in memory."""
    if not hasattr(X, "toarray"):
        return X
    needed = 8 * math.prod(X.shape)
    if needed > 2**27:
        import psutil

        # Whatever asks for the copy will make a few more of its own.
        free = psutil.virtual_memory().available
        if 3 * needed > free:
            raise DataError(
                f"this needs the sparse data as a dense {X.shape[0]:,} × {X.shape[1]:,} matrix of "
                f"{needed / 1e9:.3g} GB, and room to work on it, but {free / 1e9:.3g} GB are free. "
                "Put a variance_filter before it, or use a method that takes sparse data."
            )
    return X.toarray()


def count_missing(X: Any) -> int:
    """The number of NaN values in a dense or sparse matrix."""
    return int(np.count_nonzero(np.isnan(X.data if hasattr(X, "toarray") else X)))


def codes_by_first_appearance(names: Texts) -> Integers:
    """0 for the first name, 1 for the next new one, and so on."""
    codes: dict[str, int] = {}
    return np.array([codes.setdefault(name, len(codes)) for name in names])


def by_first_appearance(strata: Labels) -> Integers:
    """Renumber strata, so that renaming a class changes no split."""
    _, first, inverse = np.unique(strata, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def descending(values: Floats) -> Integers:
    """The order from greatest to least, with NaN last. Equal values keep their order."""
    if len(values) > 500:  # the unstable sort is far quicker, and right unless there are ties
        order = np.argsort(-values)
        ordered = values[order]
        if (ordered[:-1] > ordered[1:]).all():
            return order
    return np.argsort(-values, kind="stable")
