"""Filters that score each feature on its own against a quantity."""

from typing import Any

import numpy as np

from fsdask.arrays import Floats, Matrix, is_sparse
from fsdask.errors import DataError
from fsdask.kernels.moments import class_moments
from fsdask.kernels.scaling import ranks, unit_length
from fsdask.preprocessing.residuals import tiles
from fsdask.selectors.base import selector, variant
from fsdask.selectors.filters.univariate import FAMILY, Anova, moderated, partial_anova

_ROUNDING = 1e-12  # a share of a feature's sum of squares that counts as none


def _regression(X: Any, y: Floats, covariates: Matrix | None) -> Anova:
    """Each feature's sum of squares, divided into what a line in y explains and the rest."""
    if covariates is not None:
        return partial_anova(X, y[:, np.newaxis], covariates)
    if len(y) < 3:
        raise DataError("a line through two training rows always fits. Train on more rows.")
    total = class_moments(X, np.zeros(len(y), dtype=np.int64)).within
    shifted = X if is_sparse(X) else X - X[0]  # keeps precision under a large offset
    explained = (unit_length(y[:, np.newaxis])[:, 0] @ shifted) ** 2
    rest = total - explained
    return Anova(explained, np.where(rest > _ROUNDING * total, rest, 0), 1, len(y) - 2)


# Matrix products may round equal columns differently, so these are not `orderless`.
@variant("f_statistic", "continuous", orderless=False, reads_in_place=False)
def regression_f(X: Any, y: Floats, *, covariates: Matrix | None = None) -> Floats:
    """It is the F of a linear regression of the target on the feature.

    That gives the same order as the absolute Pearson correlation. With covariates it is the partial
    F of the feature.
    """
    return _regression(X, y, covariates).f


@variant("moderated_t", "continuous", orderless=False, reads_in_place=False)
def moderated_slope(X: Any, y: Floats, *, covariates: Matrix | None = None) -> Floats:
    """It is the moderated t of the slope, in a linear regression of the feature on the target."""
    return moderated(_regression(X, y, covariates))


@selector(
    family=FAMILY, output="weights", targets=("continuous",), sparse=True, cite="Spearman 1904"
)
def spearman(X: Any, y: Floats) -> Floats:
    """Scores a feature by the absolute value of its rank correlation with the target.

    Tied values share their mean rank.
    """
    middle = (len(y) + 1) / 2  # ranks less this are halves, so sums are exact and ties stay ties
    target = ranks(y) - middle
    weights = np.empty(X.shape[1])
    for columns, tile in tiles(X):
        centred = ranks(tile) - middle
        lengths = np.sqrt((centred**2).sum(axis=0) * (target @ target))
        weights[columns] = np.abs(target @ centred) / lengths
    return weights
