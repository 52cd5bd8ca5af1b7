"""A dataset with its labels shuffled, which shows what chance alone would give.

Archives rely on a seed and a number giving the same shuffle in every release.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fsdask.arrays import Integers, Labels
from fsdask.datasets import Dataset
from fsdask.datasets.dataset import UNLABELLED, sample_groups
from fsdask.errors import Mistakes, StudyError
from fsdask.resampling.splits import by_first_appearance
from fsdask.seeds import digest, permutation
from fsdask.study.datasets import StudyDataset
from fsdask.study.draw_splits import draw_splits


def permuted_key(data_key: str, seed: int, number: int, rankings: bool) -> str:
    """What stands for a permutation's data in the keys of its results.

    Results with rankings have a key of their own, so that asking for them later computes them.
    """
    return digest(data_key, "permutation", seed, number, rankings)


class Shuffler:
    """Exchanges labels between units of one stratum. A row with no label keeps none.

    A unit is a whole group if every group has one label, and otherwise a row. Whole groups share
    a stratum if they lie in the same batches, and rows if they have the same batch and group.
    """

    def __init__(self, data: Dataset) -> None:
        self._y, self._rows = data.y, np.flatnonzero(data.y != UNLABELLED)
        y, groups = data.y[self._rows], sample_groups(data)
        batches = data.annotations.get("batch", np.zeros(data.n_samples))[self._rows]
        batch = by_first_appearance(np.unique(batches, return_inverse=True)[1])
        group = np.arange(len(y)) if groups is None else by_first_appearance(groups[self._rows])
        first_row = np.unique(group, return_index=True)[1]
        if np.array_equal(y[first_row][group], y):
            self._unit, self._labels = group, y[first_row]
            self._strata = _same_batches(group, batch)
        else:
            self._unit, self._labels = np.arange(len(y)), y
            self._strata = group * (batch.max() + 1) + batch

    @property
    def changes_nothing(self) -> bool:
        kinds = np.unique([self._strata, self._labels], axis=1)
        return kinds.shape[1] == len(np.unique(self._strata))

    def labels(self, seed: int, number: int) -> Labels:
        shuffled = permutation(len(self._labels), seed, "permutation", number)
        donors = shuffled[np.argsort(self._strata[shuffled], kind="stable")]
        of_unit = np.empty_like(self._labels)
        of_unit[np.argsort(self._strata, kind="stable")] = self._labels[donors]
        y = self._y.copy()
        y[self._rows] = of_unit[self._unit]
        return y


def _same_batches(group: Integers, batch: Integers) -> Integers:
    """A code for each group, shared by those that lie in the same batches."""
    batches: list[set[int]] = [set() for _ in range(group.max() + 1)]
    for own, each in zip(group.tolist(), batch.tolist(), strict=True):
        batches[own].add(each)
    codes: dict[frozenset[int], int] = {}
    return np.array([codes.setdefault(frozenset(each), len(codes)) for each in batches])


def read_permutations(
    datasets: Mapping[str, StudyDataset], count: int, seed: int, mistakes: Mistakes
) -> dict[str, list[StudyDataset]]:
    """By label, each permutation with its own splits. Data with no labels has none."""
    permuted: dict[str, list[StudyDataset]] = {label: [] for label in datasets}
    for label, dataset in datasets.items():
        if count and len(dataset.data.classes):
            with mistakes.at(f"datasets.{label}"):
                permuted[label] = _permuted(dataset, count, seed)
    return permuted


def _permuted(dataset: StudyDataset, count: int, seed: int) -> list[StudyDataset]:
    shuffler, permuted = Shuffler(dataset.data), []
    for number in range(count):
        data = replace(dataset.data, y=shuffler.labels(seed, number))
        try:
            permuted.append(replace(dataset, data=data, splits=draw_splits(data, dataset.design)))
        except StudyError as error:
            raise StudyError(f"in permutation {number}, {error}") from None
    return permuted


def permutation_notices(datasets: Mapping[str, StudyDataset]) -> list[str]:
    notices = []
    for source, data in {each.source: each.data for each in datasets.values()}.items():
        if not len(data.classes):
            notices.append(f"{source!r} has no labels to shuffle, so it gets no permutations.")
        elif Shuffler(data).changes_nothing:
            notices.append(
                f"the labels of {source!r} follow from its batches, so no permutation changes "
                "them. Nothing will beat the null: class and batch cannot be told apart."
            )
    return notices
