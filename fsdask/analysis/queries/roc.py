"""Mean ROC curves: the true positive rate at fixed false positive rates, averaged over splits."""

from typing import NamedTuple

import numpy as np

from fsdask.analysis.subset import ResultSubset
from fsdask.arrays import Floats, Mask
from fsdask.metrics import Tested, auc, ratio

FALSE_POSITIVE_RATES = np.linspace(0, 1, 51)
_MOST_VALUES = 2**21  # scores read at once


class MeanRoc(NamedTuple):
    rates: Floats  # by (algorithm, k, classifier, false positive rate)
    area: Floats  # the mean of the splits' own areas, by (algorithm, k, classifier)
    pooled: bool  # whether each repeat's folds made one curve, because some fold lacks a class


def mean_roc(subset: ResultSubset, dataset: str) -> MeanRoc | None:
    """Of the positive class, or else averaged over each class against the rest."""
    details = subset.details(dataset)
    if details is None or not subset.classifiers or not details["scores"].size:
        return None
    classes, y = details["class_name"].to_numpy().tolist(), details["y"].to_numpy()
    positive = subset.positives[dataset]
    codes = [classes.index(positive)] if positive in classes else list(range(len(classes)))
    rows = details["test_rows"].to_numpy()
    truth = np.where(rows >= 0, y[rows], -1)  # by (repeat, fold, test)
    folds = [each for each in truth.reshape(-1, truth.shape[-1]) if (each >= 0).any()]
    pooled = any(len(np.unique(each[each >= 0])) < len(classes) for each in folds)
    truth = truth.reshape(len(truth), -1) if pooled else truth.reshape(-1, truth.shape[-1])

    labels = {"k": subset.sizes, "classifier": subset.classifiers}
    step = max(1, _MOST_VALUES * details.sizes["algorithm"] // details["scores"].size)
    blocks = []
    for start in range(0, len(subset.algorithms), step):
        own = details["scores"].sel(labels | {"algorithm": subset.algorithms[start:][:step]})
        scores = own.load().transpose("algorithm", "k", "classifier", ...).to_numpy()
        scores = scores.reshape(*scores.shape[:3], *truth.shape, len(classes))
        total, count = np.zeros((*scores.shape[:3], len(FALSE_POSITIVE_RATES) + 1)), 0
        for split, actual in enumerate(truth):
            known = actual >= 0
            curves = [_curve(scores[..., split, known, c], actual[known] == c) for c in codes]
            curve = np.mean(curves, axis=0)
            total, count = total + np.nan_to_num(curve), count + ~np.isnan(curve)
        blocks.append(ratio(total, count))
    means = np.concatenate(blocks)
    return MeanRoc(means[..., :-1], means[..., -1], pooled)


def _curve(scores: Floats, positive: Mask) -> Floats:
    """The true positive rates, then the area. Tied scores make a straight line."""
    hits, misses = scores[..., positive], scores[..., ~positive]
    n = misses.shape[-1]
    if not n or not positive.any():
        return np.full((*scores.shape[:-1], len(FALSE_POSITIVE_RATES) + 1), np.nan)
    allowed = (FALSE_POSITIVE_RATES * n).round(9)  # false positives
    threshold = np.sort(misses)[..., n - 1 - np.minimum(allowed.astype(int), n - 1), np.newaxis]
    (hits_above, hits_tied), (above, tied) = (
        ((each > threshold).sum(axis=-1), (each == threshold).sum(axis=-1))
        for each in (hits[..., np.newaxis, :], misses[..., np.newaxis, :])
    )
    rates = (hits_above + hits_tied * ratio(allowed - above, tied)) / hits.shape[-1]
    rates[..., -1] = 1
    truth = np.where(positive, 0, 1)
    area = auc(Tested(truth, truth, scores[..., np.newaxis], n_classes=1))
    curve = np.concatenate([rates, area], axis=-1)
    return np.where(np.isnan(scores).any(axis=-1, keepdims=True), np.nan, curve)
