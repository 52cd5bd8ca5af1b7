"""Drawing a dataset's splits."""

import numpy as np

from fsdask.arrays import Integers, Labels
from fsdask.datasets import Dataset
from fsdask.datasets.dataset import sample_batch, sample_groups
from fsdask.errors import StudyError
from fsdask.resampling import Split
from fsdask.resampling.splits import ClassTooSmall
from fsdask.resampling.subsample_bootstrap import has_lost_classes
from fsdask.study.resampling import ResamplingDesign


def count_splits(data: Dataset, designs: list[ResamplingDesign]) -> list[int]:
    """For each design, without drawing them."""
    groups = sample_groups(data)
    n_units = data.n_samples if groups is None else int(groups.max()) + 1
    return [
        each.repeats * each.resampling.scheme.folds(each.resampling.settings, n_units)
        for each in designs
    ]


def draw_splits(data: Dataset, design: ResamplingDesign) -> list[list[Split]]:
    groups = sample_groups(data)
    splits: list[list[Split]] = []
    try:
        strata = _strata(data, design, groups)
        for repeat in range(design.repeats):
            splits.append(design.resampling.draw(data.y, groups, repeat, data.sample_ids, strata))
            _check_training_classes(data, design, splits[-1], repeat)
    except ClassTooSmall as error:
        raise StudyError(f"class {data.classes[error.code]!r} {error}") from None
    return splits


def _strata(data: Dataset, design: ResamplingDesign, groups: Integers | None) -> Labels:
    """The classes, each divided by batch as far as the scheme can spread the parts over splits."""
    if (batch := sample_batch(data)) is None:
        return data.y
    design.resampling.draw(data.y, groups, 0, data.sample_ids)  # refuses a class that is too small
    n_batches = batch.max() + 1
    strata = data.y * n_batches + batch  # negative where there is no label, as in y
    while True:
        try:
            design.resampling.draw(data.y, groups, 0, data.sample_ids, strata)
        except ClassTooSmall as error:
            # Pool it with the smallest other part of its class; the class as a whole is enough.
            is_sibling = (strata // n_batches == error.code // n_batches) & (strata != error.code)
            siblings, sizes = np.unique(strata[is_sibling], return_counts=True)
            strata[strata == error.code] = siblings[sizes.argmin()]
        except StudyError:  # more parts than rows to draw
            return data.y
        else:
            return strata


def _check_training_classes(
    data: Dataset, design: ResamplingDesign, folds: list[Split], repeat: int
) -> None:
    for fold, split in enumerate(folds):
        if has_lost_classes(data.y, split.train):
            raise StudyError(
                f"the training rows of repeat {repeat}, fold {fold} have a single class. "
                + _remedy_for_a_single_class(design)
            )


def _remedy_for_a_single_class(design: ResamplingDesign) -> str:
    settings = design.resampling.settings
    if "stratify" not in settings:
        return "Give that split training rows of another class."
    if not settings["stratify"]:
        return "Set stratify = true."
    return 'The groups are too uneven for these folds. Use scheme = "subsample".'


def missing_class_notices(label: str, data: Dataset, splits: list[list[Split]]) -> list[str]:
    """A model never predicts a class that it was not trained on."""
    if len(data.classes) < 3:  # a training set with a single class is refused
        return []
    every_split = [split for folds in splits for split in folds]
    lacking = np.zeros(len(data.classes), dtype=np.int64)
    for split in every_split:
        y = data.y[split.train]
        lacking += np.bincount(y[y >= 0], minlength=len(data.classes)) == 0
    return [
        f"{count:,} of the {len(every_split):,} training sets of {label!r} have no sample of class "
        f"{name!r}, so their models never predict it. Stratified kfold spreads a rare class best."
        for name, count in zip(data.classes, lacking, strict=True)
        if count
    ]
