"""Folds within the training rows, and testing a selection on one of them."""

from dataclasses import dataclass

import numpy as np

from fsdask.arrays import Floats, Integers, Labels, dense
from fsdask.errors import DataError, StudyError
from fsdask.metrics import Metric, Tested
from fsdask.models import Model
from fsdask.preprocessing.one_hot import apply_one_hot, fit_one_hot
from fsdask.resampling.kfold import deal_groups
from fsdask.selectors.base import Training


@dataclass(frozen=True)
class InnerFold:
    train: Integers  # some may have no label
    test: Integers
    trained_classes: Integers
    tested_classes: Integers  # the codes among the test rows, at least two


def inner_folds(training: Training, folds: int, positive: int | None, seed: int) -> list[InnerFold]:
    """Stratified folds that keep each group, and the copies of each row, on one side.

    A fold tests only rows whose class it also trains on. It is left out unless those are of two
    classes, with `positive` among them. A group with no label is in every training set.
    """
    y, units = training.y, training.units
    labelled = y >= 0
    dealt, labelled_units = np.unique(units[labelled], return_inverse=True)
    sizes = [len(np.unique(units[y == code])) for code in range(len(training.classes))]
    # With more folds than this, some would have no second class to test, or no positive row.
    folds = min(folds, sorted(sizes)[-2], folds if positive is None else sizes[positive])
    fold_of_unit = np.full(units.max() + 1, -1)
    fold_of_unit[dealt[labelled_units]] = deal_groups(y[labelled], labelled_units, folds, seed)

    usable = []
    for fold in range(folds):
        held_out = fold_of_unit[units] == fold
        trained = np.unique(y[labelled & ~held_out])
        test = np.flatnonzero(held_out & np.isin(y, trained))
        tested = np.unique(y[test])
        if len(tested) >= 2 and (positive is None or positive in tested):
            usable.append(InnerFold(np.flatnonzero(~held_out), test, trained, tested))
    if not usable:
        among = "" if positive is None else ", the positive one among them,"
        raise DataError(
            f"tuned cannot split the training rows again, since it needs two classes{among} with "
            "two samples or groups each. Train on more rows, or run each member by itself."
        )
    return usable


def predict_fold(
    training: Training, fold: InnerFold, features: Integers, classifier: Model, seed: int
) -> tuple[Labels, Floats]:
    """Train on these features, and any covariates, and predict the fold's test rows.

    With nothing to train on, the guess is the commonest class, and the scores are their shares.
    """
    train = fold.train[training.y[fold.train] >= 0]
    y = training.y[train]
    X = dense(training.X[:, features])
    X_train, X_test = X[train], X[fold.test]
    categorical = training.categorical[features]
    if categorical.any():
        encoding = fit_one_hot(X_train, categorical)
        X_train, X_test = apply_one_hot(encoding, X_train), apply_one_hot(encoding, X_test)
    if training.covariates is not None:
        X_train = np.hstack([X_train, training.covariates[train]])
        X_test = np.hstack([X_test, training.covariates[fold.test]])
    if not X_train.shape[1]:
        shares = np.bincount(y, minlength=len(training.classes)) / len(y)
        return np.full(len(X_test), shares.argmax()), np.tile(shares, (len(X_test), 1))
    return classifier.predict(X_train, y, X_test, list(training.classes), seed)


def merit_on_fold(
    metric: Metric,
    fold: InnerFold,
    truth: Labels,
    predictions: Labels,
    scores: Floats,
    positive: int | None,
) -> float:
    """The metric among the classes that the fold tests, with a sign such that higher is better.

    An undefined value, such as the precision with no positive prediction, counts as the worst.
    """
    # Probabilities add up to 1 only over all the classes that were trained on.
    classes = fold.trained_classes if metric.needs_probabilities else fold.tested_classes
    codes = np.full(scores.shape[1], -1)  # so predicting any other class is wrong
    codes[classes] = np.arange(len(classes))
    tested = Tested(codes[truth], codes[predictions], scores[:, classes], len(classes))
    sign = 1 if metric.higher_is_better else -1
    values = sign * metric.compute(tested)
    if metric.needs_scores and np.isnan(values).any():  # or every candidate would tie
        raise StudyError(
            f"tuned cannot measure {metric.name} on its classifier's scores. For a metric of "
            'probabilities, set classifier = "logistic" in its params.'
        )
    values = np.where(np.isnan(values), min(sign * bound for bound in metric.bounds), values)
    return float(values.mean() if positive is None else values[codes[positive]])
