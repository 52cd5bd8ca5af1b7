"""Metrics of whether predicted probabilities are as high as they should be."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fsdask.arrays import Floats, Mask
from fsdask.metrics.base import metric, ratio
from fsdask.metrics.classification import Tested
from fsdask.metrics.logistic_fit import fit_logistic

_OF_PROBABILITIES: dict[str, Any] = {"needs_scores": True, "needs_probabilities": True}
_UNBOUNDED = (-np.inf, np.inf)

Fit = Callable[[Floats, Mask, Any], tuple[Floats, Floats]]


def slope_and_error(log_odds: Floats, event: Mask, weights: Any = 1.0) -> tuple[Floats, Floats]:
    """The slope of the events on the predicted log odds. NaN if those separate the classes."""
    counts = weights * np.ones(log_odds.shape)
    overlap: Any = np.isfinite(log_odds).all(axis=-1)
    for side in (event, ~event):
        highest = np.where(side & (counts > 0), log_odds, -np.inf).max(axis=-1)
        lowest_other = np.where(~side & (counts > 0), log_odds, np.inf).min(axis=-1)
        overlap = overlap & (highest > lowest_other)
    finite = np.where(np.isfinite(log_odds), log_odds, 0)
    centred = finite - finite.mean(axis=-1, keepdims=True)
    design = np.stack([np.ones_like(centred), centred], axis=-1)
    coefficients, errors = fit_logistic(design, event, weights=counts * overlap[..., np.newaxis])
    return np.where(overlap, coefficients[..., 1], np.nan), np.where(
        overlap, errors[..., 1], np.nan
    )


def intercept_and_error(log_odds: Floats, event: Mask, weights: Any = 1.0) -> tuple[Floats, Floats]:
    """What must be added to the predicted log odds to predict as many events as there were."""
    counts = weights * np.ones(log_odds.shape)
    defined = np.isfinite(log_odds).all(axis=-1) & (counts @ event > 0) & (counts @ ~event > 0)
    finite = np.where(np.isfinite(log_odds), log_odds, 0)
    design = np.ones((len(event), 1))
    coefficients, errors = fit_logistic(design, event, finite, counts * defined[..., np.newaxis])
    return np.where(defined, coefficients[..., 0], np.nan), np.where(
        defined, errors[..., 0], np.nan
    )


def _probabilities(tested: Tested) -> Floats:
    """The scores, or NaN for a model whose scores are no probabilities."""
    scores = tested.scores
    in_range = ((scores >= 0) & (scores <= 1)).all(axis=-1)
    are_probabilities = (in_range & np.isclose(scores.sum(axis=-1), 1)).all(axis=-1)
    return np.where(are_probabilities[..., np.newaxis, np.newaxis], scores, np.nan)


def _of_each_class(fit: Fit, tested: Tested) -> Floats:
    probabilities = _probabilities(tested)
    values = []
    for code in range(tested.n_classes):
        rest = np.delete(probabilities, code, axis=-1).sum(axis=-1)  # 1 − p would round to 0
        with np.errstate(divide="ignore"):
            log_odds = np.log(probabilities[..., code]) - np.log(rest)
        if tested.weights is None:
            values.append(fit(log_odds, tested.truth == code, 1.0)[0])
        else:
            values.append(
                fit(log_odds[..., np.newaxis, :], tested.truth == code, tested.weights)[0]
            )
    return np.stack(values, axis=-1)


@metric(higher_is_better=False, **_OF_PROBABILITIES)
def brier(tested: Tested) -> Floats:
    """The mean squared error of the probability of a class, averaged over the classes."""
    squares = (_probabilities(tested) - tested.is_of_class) ** 2
    return ratio(tested.total(squares).mean(axis=-1), tested.n)


@metric(per_class=True, ideal=1, bounds=_UNBOUNDED, **_OF_PROBABILITIES)
def calibration_slope(tested: Tested) -> Floats:
    """The logistic slope of the outcome on the predicted log odds. Below 1 is overconfident."""
    return _of_each_class(slope_and_error, tested)


@metric(per_class=True, ideal=0, bounds=_UNBOUNDED, **_OF_PROBABILITIES)
def calibration_intercept(tested: Tested) -> Floats:
    """The intercept of that fit with the slope held at 1. Above 0, the risks are too low."""
    return _of_each_class(intercept_and_error, tested)
