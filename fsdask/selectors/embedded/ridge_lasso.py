"""Penalised regressions on standardised features.

Classes are fitted by least squares, on a target of ±1 for two classes. For more, there is one such
target for each class against the rest, and a feature's weight is the length of its vector of
coefficients.

Covariates are terms without a penalty. In least squares, that equals fitting the residuals of the
targets on the residuals of the standardised features.
"""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from fsdask.arrays import Floats, Integers, Labels, Matrix, Outcomes
from fsdask.kernels.losses import BreslowLoss, Loss, SquaredError
from fsdask.kernels.scaling import standardised, unit_points
from fsdask.parameters import Positive
from fsdask.preprocessing.one_hot import best_level, one_hot
from fsdask.preprocessing.residuals import basis_of, residuals
from fsdask.selectors.base import SubsetsBySize, Training, selector, variant
from fsdask.selectors.embedded.class_path import ClassPath
from fsdask.selectors.embedded.penalty_path import PenalisedFit, first_with
from fsdask.targets import OUTCOMES

FAMILY = "embedded"
Fraction = Annotated[float, Field(ge=1e-4, lt=1)]


@selector(family=FAMILY, output="weights", cite="Hoerl and Kennard 1970")
def ridge(
    X: Matrix, y: Labels, *, covariates: Matrix | None = None, penalty: Positive = 1.0
) -> Floats:
    """Scores a feature by the absolute value of its coefficient in a ridge regression.

    The regression minimises the squared error plus `penalty` × Σ w². Any covariates are terms
    without a penalty.
    """
    return np.linalg.norm(_ridge_coefficients(X, _targets(y), covariates, penalty), axis=1)


@variant("ridge", "continuous")
def ridge_of_quantity(
    X: Matrix, y: Floats, *, covariates: Matrix | None = None, penalty: Positive = 1.0
) -> Floats:
    """A weight is the change in the outcome, in its own units, per standard deviation."""
    centred = y - y[0]  # which keeps precision under an offset
    centred -= centred.mean()
    return np.abs(_ridge_coefficients(X, centred[:, np.newaxis], covariates, penalty)[:, 0])


def _ridge_coefficients(
    X: Matrix, targets: Matrix, covariates: Matrix | None, penalty: float
) -> Matrix:
    Z, targets = _beyond(covariates, standardised(X)), _beyond(covariates, targets)
    n, p = Z.shape
    if p > n:
        coefficients = Z.T @ np.linalg.solve(Z @ Z.T + penalty * np.eye(n), targets)
    else:
        coefficients = np.linalg.solve(Z.T @ Z + penalty * np.eye(p), Z.T @ targets)
    return coefficients


@selector(
    family=FAMILY,
    output="subset",
    nested=False,
    by_size=True,
    targets=OUTCOMES,
    cite="Tibshirani 1996; Tibshirani 1997",
    departure="With more than two classes, a feature has a coefficient for each class. They are "
    "penalised together, so the feature is kept or dropped for all classes at once.",
)
def lasso(
    X: Matrix,
    y: Outcomes,
    *,
    training: Training,
    covariates: Matrix | None = None,
    least_penalty: Fraction = 0.01,
) -> SubsetsBySize:
    """Selects the features that a lasso regression keeps.

    The penalty starts just high enough to keep no feature, and is lowered until k features have a
    coefficient. They are listed with the largest coefficient first. The penalty goes no lower than
    `least_penalty` times its starting value, so fewer than k may be selected. Any covariates are
    terms without a penalty.

    Features are standardised. Classes and a continuous outcome are fitted by least squares.
    Survival is fitted by a Cox model with Breslow's ties, as in glmnet, whereas `cox_score` uses
    Efron's. Of two features that are copies, survival and a continuous outcome get only one.
    """
    return _along_path(X, y, training, covariates, 1.0, least_penalty)


@selector(
    family=FAMILY,
    output="subset",
    nested=False,
    by_size=True,
    targets=OUTCOMES,
    cite="Zou and Hastie 2005",
)
def elastic_net(
    X: Matrix,
    y: Outcomes,
    *,
    training: Training,
    covariates: Matrix | None = None,
    l1_ratio: Annotated[float, Field(ge=0.001, le=1)] = 0.5,
    least_penalty: Fraction = 0.01,
) -> SubsetsBySize:
    """Works like `lasso`, with an added ridge penalty that lets correlated features enter together.

    The penalty is `l1_ratio` × Σ|w| + (1 − `l1_ratio`) × Σ w²/2, as in scikit-learn and glmnet.
    A continuous outcome is standardised first, so the selection does not depend on its units.
    """
    return _along_path(X, y, training, covariates, l1_ratio, least_penalty)


def _targets(y: Labels) -> Matrix:
    signs = 2.0 * np.eye(y.max() + 1)[y] - 1
    signs = signs[:, 1:] if y.max() == 1 else signs
    return signs - signs.mean(axis=0)


def _beyond(covariates: Matrix | None, columns: Matrix) -> Matrix:
    return columns if covariates is None else residuals(columns, basis_of(covariates))


def _along_path(
    X: Matrix,
    y: Outcomes,
    training: Training,
    covariates: Matrix | None,
    l1_ratio: float,
    least: float,
) -> SubsetsBySize:
    levels, origin = one_hot(X, training.categorical)
    kind = training.target.kind
    return subsets_of_points(unit_points(levels), origin, kind, y, covariates, l1_ratio, least)


def subsets_of_points(
    points: Matrix,
    origin: Integers,
    kind: str,
    y: Outcomes,
    covariates: Matrix | None,
    l1_ratio: float,
    least: float,
) -> SubsetsBySize:
    """The elastic net's selections, from the `unit_points` of the terms, which it overwrites."""
    points *= np.sqrt(len(y))
    weights_for = _PATHS[kind](points, origin, y, covariates, l1_ratio, least)

    def subset(k: int) -> Integers:
        weights = weights_for(k)
        chosen = np.flatnonzero(weights)
        return chosen[np.argsort(-weights[chosen], kind="stable")]

    return subset


def _path_of_loss(
    loss_of: Callable[[Outcomes], Loss],
    features: Matrix,
    origin: Integers,
    y: Outcomes,
    covariates: Matrix | None,
    l1_ratio: float,
    least: float,
) -> Callable[[int], Floats]:
    n = len(y)
    unpenalised = np.empty((0, n)) if covariates is None else basis_of(covariates).T * np.sqrt(n)

    def weights_for(k: int) -> Floats:
        fit = PenalisedFit(loss_of(y), features, unpenalised, l1_ratio)

        def weights_at(penalty: float) -> Floats:
            return best_level(np.abs(fit.at(penalty)), origin)

        return first_with(k, weights_at, fit.first_penalty, least * fit.first_penalty)

    return weights_for


def _path_of_classes(
    features: Matrix,
    origin: Integers,
    y: Labels,
    covariates: Matrix | None,
    l1_ratio: float,
    least: float,
) -> Callable[[int], Floats]:
    # Residuals have a variance under 1. That shortens the descent's steps, but not its solution.
    terms = np.ascontiguousarray(_beyond(covariates, features.T).T)
    targets = _beyond(covariates, _targets(y)).T.copy()
    return ClassPath(terms, origin, targets, l1_ratio, least).weights


_PATHS: dict[str, Callable[..., Callable[[int], Floats]]] = {
    "classes": _path_of_classes,
    "continuous": partial(_path_of_loss, SquaredError),
    "survival": partial(_path_of_loss, lambda y: BreslowLoss(y["time"], y["event"])),
}
