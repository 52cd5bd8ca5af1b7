"""Selectors that make another selector more stable, by resampling or weighting the rows."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from fsdask.arrays import Floats, Labels, Mask, Matrix, Outcomes
from fsdask.errors import StudyError
from fsdask.kernels.manhattan import pair_sums
from fsdask.kernels.row_pairs import squared_distances
from fsdask.parameters import Positive, Rounds, Share
from fsdask.selectors.base import Selection, Settings, Shape, Training, limit_rows, selector
from fsdask.selectors.core.members import OneMember, Resampler
from fsdask.selectors.embedded.lasso_on_rows import selecting_on_rows
from fsdask.selectors.filters.relieff_mrmr_nca import inverse_ranges
from fsdask.selectors.meta.chain_and_ensemble import combined
from fsdask.targets import OUTCOMES

FAMILY = "made for stability"


def base_is_supervised(settings: Settings) -> bool:
    return settings["base"].algorithm.supervised


def _validate_threshold(settings: Settings) -> None:
    if settings["threshold"] <= 0.5 and not settings["base"].k:
        raise StudyError(
            f"threshold = {settings['threshold']:g} has no error bound to set the base's size by. "
            'Raise it above 0.5, or give a size, as in base = { selector = "lasso", k = 20 }.'
        )


def _check_base(settings: Settings, shape: Shape, k: int) -> None:
    size = _size(settings["false_positives"], settings["threshold"], shape.n_features)
    settings["base"].check_size(shape.subsampled(0.5), size)


def _size(false_positives: float, threshold: float, n_features: int) -> int:
    """The most features that the base may pick, for the bound to stay within `false_positives`."""
    squared = int(false_positives * (2 * threshold - 1) * n_features + 1e-9)
    return max(1, math.isqrt(max(0, squared)))


@selector(
    family=FAMILY,
    output="selection",
    chooses_own_size=True,
    supervised=base_is_supervised,
    targets=OUTCOMES,
    unlabelled=True,
    sparse=True,
    validate=_validate_threshold,
    check_size=_check_base,
    cite="Meinshausen and Bühlmann 2010; Shah and Samworth 2013",
    departure="Each class, or other stratum, is split in half separately. Shah and Samworth also "
    "give tighter bounds, which rest on further assumptions. fsdask gives only their worst-case "
    "bound.",
)
def stability_selection(
    X: Any,
    y: Outcomes,
    *,
    training: Training,
    k: int,
    rng: np.random.Generator,
    base: OneMember = "lasso",
    pairs: Rounds = 50,
    threshold: Share = 0.75,
    false_positives: Positive = 1.0,
) -> Selection:
    """Selects the features that another selector picks again and again on halves of the samples.

    The samples are split into two halves, `pairs` times, and the `base` selector runs on each half.
    A feature's weight is the fraction of halves in which it was picked. It is selected if that
    fraction is at least `threshold`.

    This limits false selections. Suppose that the base picks q of the p features on average. Call a
    feature noise if it is picked no more often than q/p. Then the expected number of noise features
    selected is at most q²/((2 × threshold − 1) p). `fsdask.select` reports this bound as
    `error_bound`.

    q is the largest number that keeps the bound within `false_positives`, and is at least 1. If the
    base has its own k, that is used instead. The weights add up to q.
    """
    n_features = X.shape[1]
    size = _size(false_positives, threshold, n_features)
    resampler = Resampler(training, rng, base.algorithm.supervised)
    select_on = selecting_on_rows(base, training)
    votes = []
    for _ in range(pairs):
        for half in resampler.halves():
            vote = select_on(half, size, rng)
            votes.append(replace(vote, ranking=None, weights=None))
    chosen = combined(votes, n_features, k, "frequency")
    assert chosen.weights is not None
    bound = None
    if threshold > 0.5:
        bound = float(chosen.weights.sum() ** 2 / ((2 * threshold - 1) * n_features))
    frequent = chosen.weights[chosen.features] >= threshold - 1e-12
    return replace(chosen, features=chosen.features[frequent], error_bound=bound)


def _validate_weighted(settings: Settings) -> None:
    base = settings["base"]
    if "row_weights" not in base.algorithm.selector.parameters.supplied or base.k:
        raise StudyError("base should be svm_rfe or relieff, with no k of its own.")


@selector(
    family=FAMILY,
    output="selection",
    validate=_validate_weighted,
    check_size=limit_rows("variance_reduction"),
    cite="Han and Yu 2012",
    departure="Each feature is first scaled to run from 0 to 1. The samples' weights are scaled to "
    "a mean of 1, so that the SVM's cost C means what it does without weights.",
)
def variance_reduction(
    X: Matrix,
    y: Labels,
    *,
    training: Training,
    k: int,
    rng: np.random.Generator,
    base: OneMember = "svm_rfe",
) -> Selection:
    """Runs `svm_rfe` or `relieff`, giving less weight to unusual samples.

    Each sample has a margin for each feature: its summed differences from the samples of other
    classes, minus its summed differences from its own class. A sample is unusual if its margins are
    far from those of the others. Its weight is inversely proportional to the mean Euclidean
    distance between its margins and theirs.

    In `svm_rfe`, a sample's weight multiplies its cost. In `relieff`, the difference between two
    samples is multiplied by both their weights.
    """
    weights = margin_weights(X, y, training.categorical)
    return base.select(replace(training, row_weights=weights), k, rng)


def margin_weights(X: Matrix, y: Labels, categorical: Mask) -> Floats:
    others = np.arange(len(y))
    margins = np.array(
        [
            pair_sums(X, categorical, np.full(len(y), row), others, np.where(y == own, -1.0, 1.0))
            for row, own in enumerate(y)
        ]
    )
    margins *= inverse_ranges(X, categorical)
    margins -= margins.mean(axis=0)
    spread = np.concatenate([np.sqrt(block).sum(axis=1) for _, block in squared_distances(margins)])
    if spread.min() < 1e-9:  # every row has the same margins
        return np.ones(len(y))
    return (1 / spread) / (1 / spread).mean()
