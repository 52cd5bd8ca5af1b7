"""A quicker way to what `Member.select` gives, for a lasso on many subsamples of one dataset.

The data is checked once, and the features are shuffled after each has become a row.
"""

from collections.abc import Callable

import numpy as np

from fsdask.arrays import Integers, Labels, Matrix
from fsdask.kernels.extreme_units import has_only_ordinary_values
from fsdask.kernels.rows import varying_columns
from fsdask.kernels.scaling import unit_points
from fsdask.seeds import permutation
from fsdask.selectors.base import Selection, Training
from fsdask.selectors.core.members import Member
from fsdask.selectors.embedded.ridge_lasso import lasso, subsets_of_points

_TARGETS = ("classes",)  # the lasso has other paths for other outcomes


def selecting_on_rows(
    member: Member, training: Training
) -> Callable[[Integers, int, np.random.Generator], Selection]:
    """`member.select(training.of_rows(rows), k, rng)` as a function of the rows, k and rng."""
    is_plain = member.algorithm.selector.function is lasso and _is_plain(training)

    def select(rows: Integers, k: int, rng: np.random.Generator) -> Selection:
        if is_plain and len(np.unique(training.y[rows])) == len(training.classes):
            varies = varying_columns(training.X, rows)
            if varies.any():
                seed = int(rng.integers(2**60))
                shuffled = permutation(len(varies), *member.algorithm.tie_key(seed))
                columns = shuffled[varies[shuffled]]
                return _lasso(member, training.X[rows], training.y[rows], columns, k)
        return member.select(training.of_rows(rows), k, rng)

    return select


def _is_plain(training: Training) -> bool:
    return (
        training.target.suits(_TARGETS)
        and bool(training.target.labelled.all())
        and training.covariates is None
        and not training.categorical.any()
        and isinstance(training.X, np.ndarray)
        and has_only_ordinary_values(training.X)
    )


def _lasso(member: Member, X: Matrix, y: Labels, columns: Integers, k: int) -> Selection:
    points = unit_points(X).take(columns, axis=0)  # which drops the NaN of constant features
    least = member.algorithm.settings["least_penalty"]
    subsets = subsets_of_points(points, np.arange(len(columns)), "classes", y, None, 1.0, least)
    size = min(member.k or k, len(columns))
    return Selection(features=columns[subsets(size)[:size]])
