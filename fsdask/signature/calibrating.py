"""Turning a model's own scores into probabilities, by a logistic fit on test predictions."""

from typing import NamedTuple

import numpy as np

from fsdask.arrays import Floats, Integers, Labels, Mask, Matrix
from fsdask.metrics.logistic_fit import fit_logistic
from fsdask.models import Model
from fsdask.resampling.kfold import deal_groups
from fsdask.seeds import derive_seed
from fsdask.signature.document import Calibration

_FOLDS, _REPEATS = 5, 4
_LEAST_SLOPE = 1e-3  # in log odds for each standard deviation of the scores


class TestScores(NamedTuple):
    """What models gave for labelled rows that they were not trained on. Rows may recur."""

    rows: Integers
    scores: Matrix  # by (row, class)


def cross_validated(
    model: Model, X: Matrix, y: Labels, classes: list[str], patients: Integers, seed: int
) -> TestScores:
    """For a list of features that no stored predictions belong to."""
    labelled = np.flatnonzero(y >= 0)
    units = np.unique(patients[labelled], return_inverse=True)[1]
    rows, scores = [], []
    for repeat in range(_REPEATS):
        fold_of = deal_groups(y[labelled], units, _FOLDS, derive_seed(seed, "calibration", repeat))
        for fold in np.unique(fold_of):
            train, test = labelled[fold_of != fold], labelled[fold_of == fold]
            rows.append(test)
            scores.append(model.predict(X[train], y[train], X[test], classes, seed)[1])
    return TestScores(np.concatenate(rows), np.concatenate(scores))


def calibrate(own: Floats, event: Mask, rows: Integers) -> tuple[Calibration, bool]:
    """The line, and whether the scores go with the outcome at all.

    As in Platt (1999), outcomes count as a little less than certain, so that scores which separate
    the classes still give a finite slope. The slope stays above 0, so the samples keep their order.
    """
    n_events, n_others = (len(np.unique(rows[side])) for side in (event, ~event))
    outcome = np.where(event, (n_events + 1) / (n_events + 2), 1 / (n_others + 2))
    mean, sd = own.mean(), own.std() or 1.0
    design = np.column_stack([np.ones(len(own)), (own - mean) / sd])
    (intercept, slope), _ = fit_logistic(design, outcome)
    is_informative = slope > _LEAST_SLOPE
    if not is_informative:
        slope = _LEAST_SLOPE
        [intercept], _ = fit_logistic(design[:, :1], outcome, offset=slope * design[:, 1])
    return Calibration(intercept=intercept - slope * mean / sd, slope=slope / sd), is_informative
