"""Steps that remove the differences between batches. Each apply function precedes its fit function.

A row of a batch becomes (x - location) / scale + centre. The centre is on the data's own scale, so
a row of an unknown batch can be left as it is.

No step here sees a label. Keeping the class out of a batch's estimate, as ComBat's `mod` does,
writes the labels into the training values wherever class and batch are confounded.
"""

from typing import Literal

import numpy as np

from fsdask.arrays import Floats, Integers, Mask, Matrix, State, Texts
from fsdask.errors import DataError, listed
from fsdask.kernels.extreme_units import check_squares
from fsdask.preprocessing.base import step
from fsdask.preprocessing.values import moments_with_gaps, refuse_gaps

NewBatches = Literal["leave", "estimate"]

_TOLERANCE = 1e-10
_MOST_ROUNDS = 1000


def _apply_center_by_batch(state: State, X: Matrix, batch: Texts | None) -> Matrix:
    centre, numeric = state["centre"], state["numeric"]
    means = dict(zip(state["batches"], state["means"], strict=True))
    corrected = X.copy()
    for name, rows in _rows_by_batch(batch).items():
        if name in means:
            mean = means[name]
        elif state["estimates_new"] and _has_two_samples(X[rows], numeric):
            mean = _batch_mean(X[rows], numeric)
            mean = np.where(np.isnan(mean), centre, mean)
        else:
            continue
        # In this order, a feature that varies only between batches becomes exactly constant.
        corrected[rows] = (X[rows] - mean) + centre
    return corrected


@step(apply=_apply_center_by_batch, by_column=("means", "centre", "numeric"))
def center_by_batch(
    X: Matrix, *, categorical: Mask, batch: Texts | None, new_batches: NewBatches = "leave"
) -> State:
    """Moves each feature's mean in every batch to the mean of those means."""
    check_squares(X, "it")
    batches = _training_batches(X, batch, ~categorical)
    means = np.array([_batch_mean(X[rows], ~categorical) for rows in batches.values()])
    centre = moments_with_gaps(means)[0]
    numeric = ~np.isnan(centre)  # neither categorical nor missing throughout
    centre = np.where(numeric, centre, 0)
    return {
        "batches": np.array(list(batches)),
        "means": np.where(np.isnan(means), centre, means),
        "centre": centre,
        "numeric": numeric,
        "estimates_new": new_batches == "estimate",
    }


def _batch_mean(X: Matrix, numeric: Mask) -> Floats:
    """NaN for a column that is not numeric, or has fewer than two values."""
    is_known = numeric & (np.sum(~np.isnan(X), axis=0) >= 2)
    return np.where(is_known, moments_with_gaps(X)[0], np.nan)


def _apply_combat(state: State, X: Matrix, batch: Texts | None) -> Matrix:
    refuse_gaps(X)
    centre, sd = state["centre"], state["sd"]
    position = {name: at for at, name in enumerate(state["batches"])}
    corrected = X.copy()
    for name, rows in _rows_by_batch(batch).items():
        if name in position:
            location, scale = state["locations"][position[name]], state["scales"][position[name]]
        elif state["estimates_new"] and _has_two_samples(X[rows], sd > 0):
            location, scale = _location_and_scale(X[rows], centre, sd)
        else:
            continue
        corrected[rows] = (X[rows] - location) / scale + centre
    return corrected


# Only the estimate for a new batch draws on the other columns.
@step(apply=_apply_combat, by_column=("locations", "scales", "centre", "sd"))
def combat(
    X: Matrix,
    *,
    categorical: Mask,
    batch: Texts | None,
    reference: str | int | None = None,
    new_batches: NewBatches = "leave",
) -> State:
    """Gives every batch the same mean and variance, with estimates shrunk by empirical Bayes.

    This is the parametric ComBat of Johnson, Li and Rabinovic (2007). As in the R package sva, a
    feature that is constant within some batch is left alone. Its `sd` in the state is 0.
    """
    refuse_gaps(X)
    check_squares(X, "it")
    batches = _training_batches(X, batch, ~categorical)
    names = list(batches)
    moments = [moments_with_gaps(X[rows]) for rows in batches.values()]
    means, variances = np.stack(moments, axis=1)
    weights = np.array([len(rows) for rows in batches.values()])
    is_reference = np.array([reference is not None and name == str(reference) for name in names])
    if reference is not None:
        if not is_reference.any():
            raise DataError(
                f"reference = {reference!r}, but the batches with two or more training samples "
                f"are {listed(names)}. Name one that every split trains on, or remove it."
            )
        weights = weights * is_reference
    adjusted = ~categorical & (variances > 0).all(axis=0)
    if not adjusted.any():
        raise DataError(
            "every feature is constant within some batch, so none can be corrected. "
            'Use "center_by_batch" instead.'
        )
    centre = np.where(adjusted, np.average(means, axis=0, weights=weights), 0)
    sd = np.where(adjusted, np.sqrt(np.average(variances, axis=0, weights=weights)), 0)
    estimates = [_location_and_scale(X[rows], centre, sd) for rows in batches.values()]
    locations, scales = np.stack(estimates, axis=1)
    locations[is_reference], scales[is_reference] = centre, 1
    return {
        "batches": np.array(names),
        "locations": locations,
        "scales": scales,
        "centre": centre,
        "sd": sd,
        "estimates_new": new_batches == "estimate",
    }


def _location_and_scale(X: Matrix, centre: Floats, sd: Floats) -> tuple[Floats, Floats]:
    """ComBat's estimates for the rows of one batch, in the units of the data."""
    adjusted = sd > 0
    standardised = (X[:, adjusted] - centre[adjusted]) / sd[adjusted]
    shift, variance = _shrunk_moments(standardised)
    location, scale = centre.copy(), np.ones(len(centre))
    location[adjusted] += sd[adjusted] * shift
    scale[adjusted] = np.sqrt(variance)
    return location, scale


def _shrunk_moments(Z: Matrix) -> tuple[Floats, Floats]:
    """Each column's posterior mean and variance, under priors that are fitted to all columns.

    The means have a normal prior, and the variances an inverse gamma one.
    """
    n = len(Z)
    means, variances = Z.mean(axis=0), Z.var(axis=0, ddof=1)
    prior_mean, spread_of_means = means.mean(), _spread(means)
    prior_variance = variances.mean()
    # The reciprocal of the prior's shape less 1, so that it is finite if all variances are equal.
    looseness = _spread(variances) / (_spread(variances) + prior_variance**2)
    variance = np.full(len(means), prior_variance)
    for _ in range(_MOST_ROUNDS):
        weight = n * spread_of_means / variance
        shift = (weight * means + prior_mean) / (weight + 1)
        squares = (n - 1) * variances + n * (means - shift) ** 2
        previous = variance
        variance = (looseness * squares / 2 + prior_variance) / (looseness * n / 2 + 1)
        if (np.abs(variance - previous) <= _TOLERANCE * variance).all():
            break
    return shift, variance


def _spread(values: Floats) -> float:
    """The sample variance, or 0 for a single value, which is then not shrunk."""
    return float(values.var(ddof=1)) if len(values) > 1 else 0.0


def _rows_by_batch(batch: Texts | None) -> dict[str, Integers]:
    """The rows of each batch, in order of first appearance. Those of unknown batch are left out."""
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(() if batch is None else batch):
        if name is not None:
            rows.setdefault(name, []).append(row)
    return {name: np.array(own) for name, own in rows.items()}


def _training_batches(X: Matrix, batch: Texts | None, numeric: Mask) -> dict[str, Integers]:
    """The rows of each batch that can be estimated. Correcting a lone sample would erase it."""
    if batch is None:
        raise DataError(
            "the dataset has no batch. Set batch to the column that holds it, or remove the step."
        )
    by_batch = _rows_by_batch(batch)
    usable = {name: rows for name, rows in by_batch.items() if _has_two_samples(X[rows], numeric)}
    if not usable:
        raise DataError(
            "no batch has two training samples that differ in a numeric feature. Check the batch "
            "column, or remove the step."
        )
    return usable


def _has_two_samples(X: Matrix, columns: Mask) -> bool:
    """Whether the rows differ in these columns. A bootstrap's copies of one sample do not."""
    return bool((np.fmax.reduce(X) > np.fmin.reduce(X))[columns].any())
