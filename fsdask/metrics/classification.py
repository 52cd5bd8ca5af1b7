"""Metrics of a classifier's predicted classes, such as accuracy and sensitivity.

Each is computed for many classifiers at once, whose dimensions come first in every array.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fsdask.arrays import Floats, Labels, Mask
from fsdask.metrics.base import metric, ratio


@dataclass(frozen=True)
class Tested:
    """The true classes of the test rows, and what the classifiers predicted for them.

    With `weights`, a metric has one more axis after those of the classifiers: the draw.
    """

    truth: Labels  # (n_test,)
    predictions: Labels  # (..., n_test)
    scores: Any  # (..., n_test, n_classes), if the metric needs them
    n_classes: int
    weights: Floats | None = None  # (n_draws, n_test): how often each draw has each row

    @cached_property
    def n(self) -> Any:
        return self.actual.sum(axis=-1)

    @cached_property
    def is_of_class(self) -> Mask:
        """By (row, class)."""
        return self._one_hot(self.truth)

    @cached_property
    def actual(self) -> Any:
        """The number of rows in each class. In all counts, the last axis is the class."""
        return self.total(self.is_of_class)

    @cached_property
    def predicted(self) -> Any:
        return self.total(self._one_hot(self.predictions))

    @cached_property
    def true_positives(self) -> Any:
        return self.total(self._one_hot(self.predictions) & self.is_of_class)

    @property
    def negatives(self) -> Any:
        return self.n[..., np.newaxis] - self.actual

    @property
    def true_negatives(self) -> Any:
        return self.negatives - self.predicted + self.true_positives

    def total(self, values: Any) -> Any:
        """The sum over the rows of values by (..., row, class)."""
        return values.sum(axis=-2) if self.weights is None else self.weights @ values

    def _one_hot(self, codes: Labels) -> Mask:
        return np.equal(codes[..., np.newaxis], np.arange(self.n_classes))


@metric()
def accuracy(tested: Tested) -> Floats:
    """The share of rows predicted right."""
    return ratio(tested.true_positives.sum(axis=-1), tested.n)


@metric(higher_is_better=False)
def error(tested: Tested) -> Floats:
    """1 − accuracy."""
    return 1 - accuracy(tested)


@metric(balanced=True)
def balanced_accuracy(tested: Tested) -> Floats:
    """The mean sensitivity of the classes. NaN unless each has a test row."""
    return sensitivity(tested).mean(axis=-1)


@metric(per_class=True, one_sided=True)
def sensitivity(tested: Tested) -> Floats:
    """TP/(TP + FN), or recall."""
    return ratio(tested.true_positives, tested.actual)


@metric(per_class=True, one_sided=True)
def specificity(tested: Tested) -> Floats:
    """TN/(TN + FP)."""
    return ratio(tested.true_negatives, tested.negatives)


@metric(per_class=True)
def ppv(tested: Tested) -> Floats:
    """TP/(TP + FP), the positive predictive value or precision."""
    return ratio(tested.true_positives, tested.predicted)


@metric(per_class=True)
def npv(tested: Tested) -> Floats:
    """TN/(TN + FN), the negative predictive value."""
    return ratio(tested.true_negatives, tested.n[..., np.newaxis] - tested.predicted)


@metric(per_class=True)
def prevalence(tested: Tested) -> Floats:
    """The share of test rows that are positive, whatever was predicted."""
    shares = ratio(tested.actual, tested.n[..., np.newaxis])
    return np.broadcast_to(shares, tested.true_positives.shape)


@metric(per_class=True)
def f1(tested: Tested) -> Floats:
    """2TP/(2TP + FP + FN). NaN unless the positive class has a test row."""
    return ratio(
        2 * tested.true_positives, (tested.actual > 0) * (tested.actual + tested.predicted)
    )


@metric(per_class=True, one_sided=True)
def tpr(tested: Tested) -> Floats:
    """The true positive rate, which is the sensitivity."""
    return sensitivity(tested)


@metric(per_class=True, one_sided=True, higher_is_better=False)
def fpr(tested: Tested) -> Floats:
    """The false positive rate, 1 − specificity."""
    return 1 - specificity(tested)


@metric(bounds=(-1, 1), balanced=True)
def mcc(tested: Tested) -> Floats:
    """Matthews' correlation. It is 0 if one class is always predicted, and NaN if one is tested."""
    n, actual, predicted = tested.n, 1.0 * tested.actual, 1.0 * tested.predicted
    covariance = n * tested.true_positives.sum(axis=-1) - (predicted * actual).sum(axis=-1)
    of_predictions = np.maximum(1, n**2 - (predicted**2).sum(axis=-1))
    return ratio(covariance, np.sqrt(of_predictions * (n**2 - (actual**2).sum(axis=-1))))
