"""A dataset with its labels shuffled, which shows what chance alone would give.

Archives rely on a seed and a number giving the same shuffle in every release.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fsdask.arrays import Integers, by_first_appearance
from fsdask.datasets import Dataset
from fsdask.datasets.dataset import sample_batch, sample_covariates, sample_groups
from fsdask.errors import Mistakes, StudyError
from fsdask.preprocessing.covariates import encode_covariates
from fsdask.seeds import permutation
from fsdask.study.datasets import StudyDataset
from fsdask.study.draw_splits import draw_splits
from fsdask.study.risk_strata import risk_strata
from fsdask.targets import Target


class Shuffler:
    """Permutes a target, keeping to its groups and batches. A row with no label keeps none.

    If every group has one label, whole groups swap labels, with other groups that lie in the same
    batches. Otherwise rows swap labels, with other rows of the same group and batch. If the target
    allows it, groups that have as many rows in each batch then swap all their labels too.

    With covariates, those that swap must also be in one of the `risk_strata`. The covariates stay
    with the features, so a feature that echoes one predicts a permuted target as well as the true.
    """

    def __init__(self, data: Dataset) -> None:
        self._target = data.target
        self._rows = np.flatnonzero(self._target.labelled)
        y = self._target.codes[self._rows]
        batch = self._codes(sample_batch(data), default=np.zeros(len(y), dtype=np.int64))
        group = self._codes(sample_groups(data), default=np.arange(len(y)))
        first_row = np.unique(group, return_index=True)[1]
        are_mixed = not np.array_equal(y[first_row][group], y)
        if not are_mixed:
            self._unit_of_row = group
            self._row_of_unit = self._rows[first_row]
            self._strata = _same_batches(group, batch)
        else:
            self._unit_of_row = np.arange(len(y))
            self._row_of_unit = self._rows
            self._strata = group * (batch.max() + 1) + batch
        risk = np.zeros_like(self._strata)
        if data.covariates:
            risk = self._risk_of_units(data, batch)
            self._strata = self._strata * (risk.max() + 1) + risk
        self._blocks = None
        if are_mixed and self._target.swaps_mixed_groups:
            self._blocks = _Blocks(group, batch * (risk.max() + 1) + risk)

    def _risk_of_units(self, data: Dataset, batch: Integers) -> Integers:
        """A group goes by the mean of its rows' covariates, and by the batch of its first row."""
        encoded = encode_covariates(sample_covariates(data, self._rows), len(self._rows))
        means = np.zeros((len(self._row_of_unit), encoded.shape[1]))
        sizes = np.bincount(self._unit_of_row)
        # Working from the first row keeps a value exact that the whole group shares.
        first = np.searchsorted(self._rows, self._row_of_unit)
        np.add.at(means, self._unit_of_row, encoded - encoded[first][self._unit_of_row])
        means = encoded[first] + means / sizes[:, np.newaxis]
        return risk_strata(means, self._target.of_rows(self._row_of_unit), batch[first])

    def _codes(self, of_all_rows: Integers | None, default: Integers) -> Integers:
        return default if of_all_rows is None else by_first_appearance(of_all_rows[self._rows])

    @property
    def changes_nothing(self) -> bool:
        """Whether every stratum has a single label."""
        strata = self._strata if self._blocks is None else self._blocks.strata_of_rows
        pairs = np.unique([strata, self._target.codes[self._row_of_unit]], axis=1)
        return pairs.shape[1] == len(np.unique(strata))

    @property
    def keeps_most_in_their_groups(self) -> bool:
        """Whether groups should swap labels, but most rows are in one that is like no other."""
        return self._blocks is not None and self._blocks.share_alone > 0.5

    def permuted(self, seed: int, number: int) -> Target:
        donor_of_unit = _donors(self._strata, seed, "permutation", number)
        if self._blocks is not None:
            donor_of_unit = donor_of_unit[self._blocks.donors(seed, number)]
        source_rows = np.arange(len(self._target.y))
        source_rows[self._rows] = self._row_of_unit[donor_of_unit[self._unit_of_row]]
        return self._target.of_rows(source_rows)


def _donors(strata: Integers, *seed: object) -> Integers:
    """A random order in which each unit takes the place of one in the same stratum."""
    shuffled = permutation(len(strata), *seed)
    donors = np.empty_like(shuffled)
    donors[np.argsort(strata, kind="stable")] = shuffled[
        np.argsort(strata[shuffled], kind="stable")
    ]
    return donors


class _Blocks:
    """Groups that can swap row for row, as they have equally many rows of each sort."""

    def __init__(self, group: Integers, sort: Integers) -> None:
        self._rows = np.split(np.lexsort((sort, group)), np.cumsum(np.bincount(group))[:-1])
        codes: dict[bytes, int] = {}
        makeups = (sort[rows].tobytes() for rows in self._rows)
        self._strata = np.array([codes.setdefault(each, len(codes)) for each in makeups])
        self.strata_of_rows = self._strata[group] * (sort.max() + 1) + sort
        self.share_alone = float(np.mean(np.bincount(self._strata)[self._strata[group]] == 1))

    def donors(self, seed: int, number: int) -> Integers:
        """For each row, the one whose label it gets."""
        of_groups = _donors(self._strata, seed, "permutation of groups", number)
        donors = np.empty(len(self.strata_of_rows), dtype=np.int64)
        donors[np.concatenate(self._rows)] = np.concatenate([self._rows[g] for g in of_groups])
        return donors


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
        if count and dataset.data.target.can_be_permuted:
            with mistakes.at(f"datasets.{label}"):
                permuted[label] = _permuted(dataset, count, seed)
    return permuted


def _permuted(dataset: StudyDataset, count: int, seed: int) -> list[StudyDataset]:
    shuffler = Shuffler(dataset.data)
    permuted = []
    for number in range(count):
        trial_data = dataset.trial_data.with_outcomes(shuffler.permuted(seed, number).y)
        try:
            splits = draw_splits(trial_data.dataset, dataset.design)
        except StudyError as error:
            raise StudyError(f"in permutation {number}, {error}") from None
        permuted.append(replace(dataset, trial_data=trial_data, splits=splits))
    return permuted
