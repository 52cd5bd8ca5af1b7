"""Noticing that a cohort is on another scale than the training data, and rescaling it."""

from collections.abc import Callable, Sequence

import numpy as np

from fsdask.arrays import Mask, Matrix
from fsdask.errors import DataError, listed
from fsdask.metrics import ratio
from fsdask.signature.document import Term
from fsdask.signature.summaries import mean_and_sd

WILD = 10  # standard deviations
FEWEST_TO_RESCALE = 5
_ENOUGH_TO_RESCALE = 30
_FEWEST_FOR_SPREAD = 20
_MOST_SPREAD_RATIO = 3.0


def shifted(measured: Matrix, terms: Sequence[Term]) -> Mask:
    """The terms whose mean or spread is further from training than other patients would put it.

    A cohort with other shares of the classes moves each mean by up to about one standard
    deviation, in the direction of that feature's effect. So a smaller shift counts only if most
    features move the same way, whichever class they favour. A few outliers can change any one
    spread, so that too counts only if most have changed.
    """
    count = (~np.isnan(measured)).sum(axis=0)
    mean, sd = mean_and_sd(measured)
    usual_mean, usual_sd = np.array([(each.mean, each.sd) for each in terms]).T
    numeric = np.array([not each.is_level for each in terms])
    distance = ratio(mean - usual_mean, usual_sd * numeric)
    error = ratio(1, np.sqrt(count))
    found = np.abs(distance) > 1 + 4 * error

    favours = np.sign([each.effect or 0 for each in terms])
    for leans in (distance > 0.2 + 2 * error, -distance > 0.2 + 2 * error):
        if leans.sum() > 0.75 * numeric.sum() and {1, -1} <= set(favours[leans]):
            found |= leans
    spread = np.where(count >= _FEWEST_FOR_SPREAD, ratio(sd, usual_sd * numeric), np.nan)
    stretched = (spread > _MOST_SPREAD_RATIO) | (spread < 1 / _MOST_SPREAD_RATIO)
    return found | stretched if stretched.sum() > 0.5 * numeric.sum() else found


def wild_values(measured: Matrix, terms: Sequence[Term]) -> Mask:
    """By (sample, term)."""
    mean, sd = np.array([(each.mean, 0 if each.is_level else each.sd) for each in terms]).T
    return ratio(np.abs(measured - mean), sd) > WILD


def describe_shift(measured: Matrix, terms: Sequence[Term], found: Mask) -> str:
    mean, sd = mean_and_sd(measured)
    at = int(found.argmax())
    here = f"{mean[at]:.3g} ± {sd[at]:.2g}" if len(measured) > 1 else f"{mean[at]:.3g}"
    return f"{terms[at].name!r} is {here} here, and was {terms[at].mean:.3g} ± {terms[at].sd:.2g}"


def rescaled(measured: Matrix, terms: Sequence[Term], warn: Callable[[str], None]) -> Matrix:
    """Give each numeric term the mean and the standard deviation that it had in training."""
    if len(measured) < FEWEST_TO_RESCALE:
        raise DataError(
            f"rescaling needs a cohort of at least {FEWEST_TO_RESCALE} samples, and this has "
            f"{len(measured)}. Predict it together with others from the same platform."
        )
    if len(measured) < _ENOUGH_TO_RESCALE:
        warn(f"the scale of the cohort rests on only {len(measured)} samples, so it is rough.")
    mean, sd = mean_and_sd(measured)
    usual_mean, usual_sd = np.array([(each.mean, each.sd) for each in terms]).T
    is_level = np.array([each.is_level for each in terms])
    flat = [each.name for each, own in zip(terms, sd, strict=True) if not (own or each.is_level)]
    if flat:
        warn(f"nothing varies in {listed(flat)}, so every sample gets the training mean of that.")
    standardised = (measured - mean) / np.where(sd > 0, sd, np.inf)
    return np.where(is_level, measured, usual_mean + usual_sd * standardised)
