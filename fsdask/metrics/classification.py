"""Metrics of a classifier's predictions, such as accuracy, sensitivity and AUC.

Each is computed for many classifiers at once, whose dimensions come first in every array.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np

from fsdask.arrays import Floats, Labels, Mask
from fsdask.metrics.base import metric, ratio


@dataclass(frozen=True)
class Tested:
    """The true classes of the test rows, and what the classifiers predicted for them."""

    truth: Labels  # (n_test,)
    predictions: Labels  # (..., n_test)
    scores: Any  # (..., n_test, n_classes), if the metric needs them
    n_classes: int

    @property
    def n(self) -> int:
        return len(self.truth)

    @cached_property
    def actual(self) -> Any:
        """The number of rows in each class. In all counts, the last axis is the class."""
        return np.bincount(self.truth, minlength=self.n_classes)

    @cached_property
    def predicted(self) -> Any:
        return self._count(self.predictions)

    @cached_property
    def true_positives(self) -> Any:
        return self._count(np.where(self.predictions == self.truth, self.truth, -1))

    @property
    def true_negatives(self) -> Any:
        return self.n - self.actual - self.predicted + self.true_positives

    def _count(self, codes: Labels) -> Any:
        return (codes[..., np.newaxis] == np.arange(self.n_classes)).sum(axis=-2)


@metric()
def accuracy(tested: Tested) -> Floats:
    """The share of rows predicted right."""
    return tested.true_positives.sum(axis=-1) / tested.n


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
    return ratio(tested.true_negatives, tested.n - tested.actual)


@metric(per_class=True)
def ppv(tested: Tested) -> Floats:
    """TP/(TP + FP), the positive predictive value or precision."""
    return ratio(tested.true_positives, tested.predicted)


@metric(per_class=True)
def npv(tested: Tested) -> Floats:
    """TN/(TN + FN), the negative predictive value."""
    return ratio(tested.true_negatives, tested.n - tested.predicted)


@metric(per_class=True)
def prevalence(tested: Tested) -> Floats:
    """The share of test rows that are positive, whatever was predicted."""
    return np.broadcast_to(tested.actual / tested.n, tested.true_positives.shape)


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
    covariance = n * tested.true_positives.sum(axis=-1) - predicted @ actual
    of_predictions = np.maximum(1, n**2 - (predicted**2).sum(axis=-1))
    return ratio(covariance, np.sqrt(of_predictions * (n**2 - actual @ actual)))


def _area(scores: Floats, positive: Mask) -> Floats:
    """The chance that a positive row outscores a negative one, with a tie as half."""
    from scipy.stats import rankdata  # slow to import, and every worker loads this module

    p, n = np.count_nonzero(positive), np.count_nonzero(~positive)
    if not p or not n:
        return np.full(scores.shape[:-1], np.nan)
    return (rankdata(scores, axis=-1)[..., positive].sum(axis=-1) - p * (p + 1) / 2) / (p * n)


@metric(per_class=True, needs_scores=True, balanced=True)
def auc(tested: Tested) -> Floats:
    """The area under the ROC curve of the positive class against the rest."""
    codes = range(tested.n_classes)
    return np.stack([_area(tested.scores[..., c], tested.truth == c) for c in codes], axis=-1)


@metric(needs_scores=True, balanced=True)
def auc_ovr(tested: Tested) -> Floats:
    """The mean AUC of each class against the rest."""
    return auc(tested).mean(axis=-1)


@metric(needs_scores=True, balanced=True)
def auc_ovo(tested: Tested) -> Floats:
    """The mean AUC of each class against each other, on the rows of those two."""
    areas = []
    for positive, negative in permutations(range(tested.n_classes), 2):
        rows = np.isin(tested.truth, (positive, negative))
        areas.append(_area(tested.scores[..., positive][..., rows], tested.truth[rows] == positive))
    return np.mean(areas, axis=0)
