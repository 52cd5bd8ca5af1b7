"""Rows that no split trains on. They look held out, but the reference is selected on them too."""

from collections.abc import Iterable

import numpy as np

from fsdask.arrays import Integers, Texts
from fsdask.errors import listed


def untrained_rows(n_samples: int, training_rows: Iterable[Integers]) -> Integers:
    """The rows that are in none of these training sets.

    >>> untrained_rows(5, [np.array([0, 1]), np.array([1, 3])]).tolist()
    [2, 4]
    """
    trained = np.full(n_samples, False)
    for rows in training_rows:
        trained[rows] = True
        if trained.all():
            break
    return np.flatnonzero(~trained)


def untrained_notice(dataset: str, sample_ids: Texts, rows: Integers) -> str:
    """It has to hold both for a test set kept apart and for rows that random draws have missed."""
    return (
        f"no split trains on {len(rows)} of the {len(sample_ids)} samples of {dataset!r} "
        f"({listed(sample_ids[rows], most=3)}). The reference selection, which is the list to "
        "publish, is still made on all samples, so these are no independent test of it. If they "
        "are meant to be held out, publish a split's selection, or run a study without them. If "
        "random draws missed them, nothing is wrong, and more repeats would take them in."
    )
