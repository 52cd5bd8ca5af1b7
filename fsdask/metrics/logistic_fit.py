"""Many small logistic regressions at once, for calibration."""

from typing import Any

import numpy as np

from fsdask.arrays import Floats

_MOST_STEPS = 100
_MOST_HALVINGS = 60
_LONGEST_STEP = 1e3
_TOLERANCE = 1e-9
_RIDGE = 1e-30  # a fit whose rows have no weight stays at 0


def fit_logistic(
    design: Floats, outcome: Any, offset: Any = 0.0, weights: Any = 1.0
) -> tuple[Floats, Floats]:
    """The coefficients that maximise the likelihood, and their standard errors.

    `design` is by (..., row, term), and the others by (..., row). An outcome may lie between 0
    and 1. The caller must rule out separated classes, for which there is no maximum.
    """
    from scipy.special import expit

    def log_odds(coefficients: Floats) -> Floats:
        return offset + (design @ coefficients[..., np.newaxis])[..., 0]

    def loss(coefficients: Floats) -> Floats:
        own = log_odds(coefficients)
        return np.sum(weights * (np.logaddexp(0, own) - outcome * own), axis=-1)

    n_terms = design.shape[-1]
    coefficients = np.zeros((*np.shape(loss(np.zeros(n_terms))), n_terms))
    for _ in range(_MOST_STEPS):
        own = log_odds(coefficients)
        weighted = (design * (weights * expit(own) * expit(-own))[..., np.newaxis]).swapaxes(-1, -2)
        covariance = np.linalg.pinv(weighted @ design + _RIDGE * np.eye(n_terms), hermitian=True)
        gradient = np.sum(design * (weights * (outcome - expit(own)))[..., np.newaxis], axis=-2)
        step = (covariance @ gradient[..., np.newaxis])[..., 0]
        longest = np.abs(step).max(axis=-1, keepdims=True)
        if longest.max(initial=0) < _TOLERANCE:
            break
        step /= np.maximum(1, longest / _LONGEST_STEP)
        allowed = loss(coefficients) * (1 + 1e-12)
        for _ in range(_MOST_HALVINGS):  # Newton's full step can overshoot
            overshoots = loss(coefficients + step) > allowed
            if not overshoots.any():
                break
            step = np.where(overshoots[..., np.newaxis], step / 2, step)
        coefficients = coefficients + step
    return coefficients, np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))
