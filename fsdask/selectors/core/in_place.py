"""A quicker way to what `Algorithm.select` gives, for the filters that permutations use most.

The training rows are not copied, and no more is sorted than is asked for.
"""

import numpy as np

from fsdask.arrays import Floats, Integers, Labels, Matrix, descending
from fsdask.kernels.extreme_units import has_only_ordinary_values
from fsdask.kernels.rows import Rows, once_per_matrix, varying_columns
from fsdask.seeds import draws, permutation
from fsdask.selectors.base import Selection
from fsdask.selectors.core.algorithm import Algorithm

_is_ordinary = once_per_matrix(has_only_ordinary_values)


def select_in_place(
    algorithm: Algorithm, X: Matrix, rows: Integers, y: Labels, k: int, seed: int, ranked: bool
) -> Selection | None:
    """Select on some rows of X, whose classes are y. Return None if the case is not a plain one.

    X must have no categorical column, and there must be no covariates. Unless it is `ranked`, the
    selection has only its features.
    """
    if not (algorithm.reads_in_place and _is_ordinary(X) and _are_plain(rows, y)):
        return None
    selector = algorithm.selector
    available = {"covariates": None, "categorical": None}
    supplied = {name: available[name] for name in selector.parameters.supplied}
    training = Rows(X, rows.astype(np.int64))
    weights = selector.function(training, y.copy(), **supplied, **algorithm.params)
    varies = varying_columns(X, training.indices)
    # NumPy would sum a lone column in another order.
    if np.count_nonzero(varies) < max(k, 2) or np.isnan(weights[varies]).any():
        return None
    weights[~varies] = np.nan
    ties = algorithm.tie_key(seed)
    if not ranked:
        return Selection(features=_best(weights, k, ties))
    shuffled = permutation(len(weights), *ties)
    ranking = shuffled[descending(weights[shuffled])]
    return Selection(features=ranking[:k], ranking=ranking, weights=weights)


def _are_plain(rows: Integers, y: Labels) -> bool:
    """Whether each row comes once and has a label, and the classes are coded without gaps."""
    if y.min() < 0 or np.bincount(rows).max() > 1:
        return False
    sizes = np.bincount(y)
    return len(sizes) > 1 and bool(sizes.all())


def _best(weights: Floats, k: int, ties: tuple[object, ...]) -> Integers:
    """The k of greatest weight, in order. Equal ones come as in the `permutation` for `ties`."""
    least = -np.partition(-weights, k - 1)[k - 1]
    candidates = np.flatnonzero(weights >= least)
    if len(np.unique(weights[candidates])) < len(candidates):
        drawn = draws(len(weights), *ties)[candidates]
        candidates = candidates[np.argsort(drawn, kind="stable")]
    return candidates[descending(weights[candidates])[:k]]
