"""What a metric is for a model that ignores the data, and always guesses one class."""

from typing import NamedTuple

import numpy as np

from fsdask.arrays import Floats, Labels
from fsdask.metrics import Metric, Tested, ratio


class Guesses(NamedTuple):
    """The constant guesses that a winner has to beat. The first is that of the largest class."""

    classes: list[str]
    by_split: Floats  # the metric by (split, guess); NaN where it is undefined
    higher_is_better: bool = True

    @classmethod
    def none(cls, n_splits: int) -> "Guesses":
        return cls([], np.empty((n_splits, 0)))

    def means(self, values: Floats) -> Floats:
        """By (algorithm, k, guess), on the splits that have `values` by (algorithm, split, k)."""
        scored = 1.0 * ~np.isnan(values).swapaxes(1, 2)
        return ratio(scored @ np.nan_to_num(self.by_split), scored @ ~np.isnan(self.by_split))

    def level(self, values: Floats) -> Floats:
        """The best of `means` for each (algorithm, k), or NaN if there is none."""
        best = np.fmax if self.higher_is_better else np.fmin
        return best.reduce(self.means(values), axis=-1, initial=np.nan)


def constant_guesses(
    metric: Metric, truth: Labels, classes: list[str], positive: str | None
) -> Guesses:
    """`truth` has a row of class codes for each split's test rows, with −1 for none or no label.

    A guess is the same in every split. The largest class of each fold would be no fair level,
    since it is always right when one row is left out.
    """
    counts = np.bincount(truth[truth >= 0], minlength=len(classes))
    by_split = np.full((len(truth), len(classes)), np.nan)
    for split, codes in enumerate(truth):
        if (codes >= 0).any():
            by_split[split] = _of_each_guess(metric, codes[codes >= 0], classes, positive)
    # Of two largest classes, the one that is easier to beat comes first.
    merit = np.nansum(by_split, axis=0) * (1 if metric.higher_is_better else -1)
    order = np.lexsort((merit, -counts))
    if metric.one_sided:  # nothing could beat a guess of the class that it looks at
        order = order[:1]
    return Guesses([classes[code] for code in order], by_split[:, order], metric.higher_is_better)


def _of_each_guess(
    metric: Metric, truth: Labels, classes: list[str], positive: str | None
) -> Floats:
    n_classes = len(classes)
    predictions = np.broadcast_to(np.arange(n_classes)[:, np.newaxis], (n_classes, len(truth)))
    scores = np.broadcast_to(0.0, (*predictions.shape, n_classes))
    values: Floats = metric.compute(Tested(truth, predictions, scores, n_classes))
    if not metric.per_class:
        return values
    if positive in classes:
        return values[:, classes.index(positive)]
    # A class that is never guessed has no predictive value. It counts as if it were.
    filled: Floats = np.where(np.isnan(values), np.fmax.reduce(values), values)
    return filled.mean(axis=-1)
