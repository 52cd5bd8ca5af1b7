"""Measures that count the features two selections share."""

import math

from fsdask.measures.base import Run, pairwise_measure


@pairwise_measure(bounds=(0, 1), against="reference", cite="Yu, Han and Loscalzo")
def sim_id(a: Run, b: Run) -> float:
    """Dice overlap of the selected features, or of the groups' representatives.

    NaN where both selections are empty.
    """
    total = len(a.features) + len(b.features)
    shared = len(set(a.features.tolist()) & set(b.features.tolist()))
    return 2 * shared / total if total else math.nan
