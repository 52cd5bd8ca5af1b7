"""Selectors that steady another by resampling or weighting the rows."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from fsdask.arrays import Floats, Labels, Mask, Matrix
from fsdask.errors import StudyError
from fsdask.kernels.manhattan import pair_sums
from fsdask.kernels.row_pairs import squared_distances
from fsdask.parameters import Positive, Rounds, Share
from fsdask.selectors.base import Selection, Settings, Shape, Training, limit_rows, selector
from fsdask.selectors.core.members import OneMember, Resampler
from fsdask.selectors.filters.relieff_mrmr_nca import inverse_ranges
from fsdask.selectors.meta.chain_and_ensemble import combined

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
    return max(
        1, math.isqrt(max(0, int(false_positives * (2 * threshold - 1) * n_features + 1e-9)))
    )


@selector(
    family=FAMILY,
    output="selection",
    chooses_own_size=True,
    supervised=base_is_supervised,
    unlabelled=True,
    sparse=True,
    validate=_validate_threshold,
    check_size=_check_base,
    cite="Meinshausen and Bühlmann 2010; Shah and Samworth 2013",
    departure="Halves are drawn class by class. The bound is the worst-case one, which does not "
    "assume the unimodality or r-concavity that give Shah and Samworth's tighter bounds.",
)
def stability_selection(
    X: Any,
    y: Labels,
    *,
    training: Training,
    k: int,
    rng: np.random.Generator,
    base: OneMember = "lasso",
    pairs: Rounds = 50,
    threshold: Share = 0.75,
    false_positives: Positive = 1.0,
) -> Selection:
    """The features that a base selector picks in at least `threshold` of many half-samples.

    The rows are split into complementary halves `pairs` times. If the base picks q of p features
    on average, then of those that it picks no more often than q/p, at most
    q²/((2 × threshold − 1) p) are expected to be selected. q is the greatest number, from 1, that
    keeps this bound within `false_positives`, unless the base has its own k. The weights are the
    frequencies, so they add up to q. `fsdask.select` gives the bound as `error_bound`.
    """
    n_features, resampler = X.shape[1], Resampler(training, rng, base.algorithm.supervised)
    votes = [
        replace(
            base.select(training.of_rows(half), _size(false_positives, threshold, n_features), rng),
            ranking=None,
            weights=None,
        )
        for _ in range(pairs)
        for half in resampler.halves()
    ]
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
    departure="Inputs are scaled to [0, 1], and the weights to a mean of 1, so that C keeps its "
    "meaning.",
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
    """Runs `svm_rfe` or `relieff` with less weight on the rows whose margins are unusual.

    A row's margin vector holds, per feature, its summed differences to all rows of other classes
    less those to its own class. Its weight is inverse to the mean Euclidean distance from that
    vector to the others. Weights multiply the SVM's cost, or each of ReliefF's differences by
    those of both rows.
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
