"""Filters that score each feature's values on their own."""

from typing import Any, NamedTuple

import numpy as np

from fsdask.arrays import Floats, Labels, Matrix
from fsdask.errors import DataError
from fsdask.kernels.moments import class_moments
from fsdask.kernels.scaling import ranks
from fsdask.preprocessing.residuals import basis_of, residuals, tiles
from fsdask.selectors.base import selector

FAMILY = "univariate filter"


class Anova(NamedTuple):
    """Each feature's sums of squares between and within classes, and their degrees of freedom.

    For a quantity, `between` is what it explains, and `within` the rest.
    """

    between: Floats
    within: Floats
    df_between: int
    df_within: int

    @property
    def ratio(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.between / self.within

    @property
    def f(self) -> Floats:
        return self.ratio * self.df_within / self.df_between


def anova(X: Any, y: Labels, covariates: Matrix | None) -> Anova:
    n_classes = int(y.max()) + 1
    if covariates is None:
        moments = class_moments(X, y)
        return Anova(moments.between, moments.within, n_classes - 1, len(y) - n_classes)
    return partial_anova(X, np.eye(n_classes)[y], covariates)


def bases_of(covariates: Matrix, outcome: Matrix) -> tuple[Matrix, Matrix]:
    """A basis of the covariates, and one of what they leave of the outcome's columns."""
    known = basis_of(covariates)
    added = basis_of(residuals(outcome, known))
    if not added.shape[1] or known.shape[1] + added.shape[1] >= len(outcome) - 1:
        raise DataError(
            "in the training rows, the covariates leave nothing for a feature to explain: they "
            "give away the target, or are too many. Use fewer covariates, or more rows."
        )
    return known, added


def partial_anova(X: Any, outcome: Matrix, covariates: Matrix) -> Anova:
    """`between` is what the columns of the outcome explain after the covariates."""
    known, added = bases_of(covariates, outcome)
    df_within = len(outcome) - 1 - known.shape[1] - added.shape[1]
    between, within = np.empty((2, X.shape[1]))
    for columns, tile in tiles(X):
        left = residuals(tile, known)
        between[columns] = ((added.T @ left) ** 2).sum(axis=0)
        within[columns] = (residuals(left, added) ** 2).sum(axis=0)
    return Anova(between, within, added.shape[1], df_within)


@selector(family=FAMILY, output="weights", sparse=True, orderless=True, reads_in_place=True)
def f_statistic(X: Any, y: Labels, *, covariates: Matrix | None = None) -> Floats:
    """Scores a feature by the F of a one-way analysis of variance (ANOVA).

    F is high when the class means are far apart compared with the spread within the classes. It is
    infinite if the classes differ and there is no spread within them. With covariates it is the
    partial F of the classes, in a linear model that has the covariates already.
    """
    return anova(X, y, covariates).f


@selector(
    family=FAMILY,
    output="weights",
    sparse=True,
    orderless=True,
    reads_in_place=True,
    cite="Duda, Hart and Stork 2001",
)
def fisher_score(X: Any, y: Labels, *, covariates: Matrix | None = None) -> Floats:
    """Scores a feature by its sum of squares between classes, divided by that within classes.

    It puts the features in the same order as `f_statistic`.
    """
    return anova(X, y, covariates).ratio


@selector(
    family=FAMILY,
    output="weights",
    sparse=True,
    orderless=True,
    reads_in_place=True,
    cite="Welch 1947 and 1951",
    departure="For more than two classes it is the square root of Welch's F.",
)
def t_test(X: Any, y: Labels) -> Floats:
    """Scores a feature by the absolute value of Welch's t, which allows unequal variances."""
    sizes, means, squares = class_moments(X, y)
    if sizes.min() < 2:
        raise DataError("t_test needs two training rows of each class. Use f_statistic.")
    n, c = sizes[:, np.newaxis], len(sizes)
    error = squares / (n * (n - 1))  # the variance of each mean
    with np.errstate(divide="ignore", invalid="ignore"):
        if c == 2:
            return np.abs(means[0] - means[1]) / np.sqrt(error.sum(axis=0))
        # A class of no variance has infinite weight. The floor stands in for that limit.
        weight = 1 / np.maximum(error, 1e-24 * error.max(axis=0))
        share = weight / weight.sum(axis=0)
        centred = means - np.take_along_axis(means, share.argmax(axis=0)[np.newaxis], axis=0)
        between = (weight * (centred - (share * centred).sum(axis=0)) ** 2).sum(axis=0) / (c - 1)
        inflation = 1 + 2 * (c - 2) / (c**2 - 1) * ((1 - share) ** 2 / (n - 1)).sum(axis=0)
        return np.where(error.any(axis=0), np.sqrt(between / inflation), np.inf)


@selector(
    family=FAMILY,
    output="weights",
    sparse=True,
    orderless=True,
    depends_on_units=True,
    cite="Smyth 2004",
    departure="It matches limma's eBayes with the options `trend` and `robust` turned off. "
    "Constant features are left out of the fit. For more than two classes it is the square root "
    "of the moderated F.",
)
def moderated_t(X: Any, y: Labels, *, covariates: Matrix | None = None) -> Floats:
    """Scores a feature by the absolute value of limma's moderated t.

    With few samples, a feature's own variance is unreliable. So it is pulled towards a common
    value, which is estimated from all the features. Any covariates are terms of the linear model.
    """
    return moderated(anova(X, y, covariates))


def moderated(sums: Anova) -> Floats:
    """The root of the F in which each feature's variance is pulled towards the common one."""
    freedom = sums.df_within
    if freedom < 1:
        raise DataError("moderated_t needs more training rows than classes.")
    variance = sums.within / freedom
    prior, prior_freedom = _variance_prior(variance, freedom)
    trust = freedom / (freedom + prior_freedom)
    shrunk = trust * variance + (1 - trust) * prior
    with np.errstate(divide="ignore"):
        return np.sqrt(sums.between / sums.df_between / shrunk)


def _variance_prior(variance: Floats, freedom: int) -> tuple[float, float]:
    """The scale and degrees of freedom that match the moments of the log variances."""
    from scipy.optimize import brentq
    from scipy.special import digamma, polygamma

    if len(variance) < 2:
        return 0.0, 0.0
    floored = np.maximum(variance, 1e-5 * (np.median(variance) or 1.0))
    logs = np.log(floored) - digamma(freedom / 2) + np.log(freedom / 2)
    excess = logs.var(ddof=1) - polygamma(1, freedom / 2)
    if excess < 1e-12:  # the variances differ no more than chance makes them
        return floored.mean(), np.inf
    half = brentq(lambda x: polygamma(1, x) - excess, 1e-6, 1e13, rtol=1e-14)
    return np.exp(logs.mean() + digamma(half) - np.log(half)), 2 * half


@selector(family=FAMILY, output="weights", cite="Kruskal and Wallis 1952")
def kruskal_wallis(X: Matrix, y: Labels) -> Floats:
    """Scores a feature by the Kruskal-Wallis H, which compares ranks instead of values.

    H is corrected for tied values.
    """
    centred = ranks(X) - (len(y) + 1) / 2  # halves, so these sums are exact and ties stay ties
    between = sum(centred[y == c].sum(axis=0) ** 2 / size for c, size in enumerate(np.bincount(y)))
    return np.round((len(y) - 1) * between / (centred**2).sum(axis=0), 11)


@selector(
    family=FAMILY,
    output="weights",
    supervised=False,
    sparse=True,
    orderless=True,
    depends_on_units=True,
)
def variance(X: Any, y: Labels) -> Floats:
    """Scores a feature by its variance, and ignores the labels.

    The divisor is n − 1. The result depends on the units of the features.
    """
    digits, exponent = np.frexp(class_moments(X, np.zeros_like(y)).within / (len(y) - 1))
    return np.ldexp(np.round(digits, 12), exponent)  # standardised features tie, as they should
