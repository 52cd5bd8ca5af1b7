"""The scheme that tests on a batch, such as a site, that training has not seen."""

import numpy as np

from fsdask.arrays import Integers, Labels
from fsdask.errors import StudyError
from fsdask.resampling.splits import Folds, scheme


@scheme(repeats=lambda _: 1, folds=lambda _, n_batches: n_batches, unit="batch")
def leave_batch_out(
    y: Labels, groups: Integers | None, seed: int, *, batch: Integers | None
) -> Folds:
    """Each batch is tested by itself, after training on the others. There is one repeat.

    A group that is tested is left out of training, even where it lies in another batch.
    """
    if batch is None:
        raise StudyError(
            "leave_batch_out needs each sample's batch. Set the dataset's batch to the column "
            "that holds it."
        )
    if not batch.any():
        raise StudyError("leave_batch_out needs two batches or more, and all samples are in one.")
    folds: Folds = []
    for code in np.unique(batch):
        tested = batch == code
        held_out = tested if groups is None else np.isin(groups, groups[tested])
        folds.append((np.flatnonzero(~held_out), np.flatnonzero(tested)))
    return folds
