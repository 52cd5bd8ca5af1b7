"""Splits that test on a batch which their batch correction was not fitted on."""

import numpy as np

from fsdask.datasets.dataset import sample_batch
from fsdask.errors import listed
from fsdask.study.datasets import StudyDataset


def unseen_batches_notice(label: str, dataset: StudyDataset) -> str | None:
    """What happens to such a batch. None if there is none, or no step corrects by batch."""
    steps = [each for each in dataset.trial_data.steps if each.kind.uses_batch]
    batch = sample_batch(dataset.data) if steps else None
    if batch is None:
        return None
    splits = [split for folds in dataset.splits for split in folds]
    n_affected = 0
    ever_unseen = np.full(len(batch), False)
    for split in splits:
        n_trained = np.bincount(batch[np.unique(split.train)], minlength=batch.max() + 1)
        unseen = split.test[n_trained[batch[split.test]] < 2]
        ever_unseen[unseen] = True
        n_affected += len(unseen) > 0
    if not n_affected:
        return None
    names = dict.fromkeys(dataset.data.annotations["batch"][ever_unseen])
    notice = (
        f"{n_affected:,} of the {len(splits):,} splits of {label!r} test on a batch that has fewer "
        f"than two training samples ({listed(names, most=3)})."
    )
    for step in steps:
        if step.params.get("new_batches") == "estimate":
            notice += (
                f" {step.kind.name} estimates such a batch from its own test samples, if it has "
                "two or more. So their predictions depend on each other."
            )
        else:
            notice += (
                f" {step.kind.name} leaves such a batch uncorrected. To estimate it from its own "
                'test samples, set new_batches = "estimate".'
            )
    return notice
