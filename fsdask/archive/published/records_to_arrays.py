"""Laying out splits and results as the arrays of results.zarr, any region at a time.

Each cell is first given the number of its record. Values are fetched only when a region is asked
for, so rankings and predictions never have to be in memory all at once.
"""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from fsdask.archive.log.state import LogState
from fsdask.archive.log.summary import Binding
from fsdask.archive.parts import SplitRecord
from fsdask.archive.published.part_tables import PartTables, Table
from fsdask.archive.published.planned_cells import DatasetPlans, Row
from fsdask.archive.published.variables import SPLITS, Status, Variable
from fsdask.arrays import Integers, Mask

REFERENCE = (-1, -1)

Splits = Mapping[tuple[int, int], SplitRecord]
Region = tuple[slice, ...]


class StoredSplits:
    """A dataset's splits, or those of all its permutations."""

    def __init__(self, tables: PartTables, plans: DatasetPlans, permuted: bool) -> None:
        [self.table] = tables.read([plans.splits_owner(permuted)], "splits")
        self.key_codes = {key: code for code, key in enumerate(self.table.distinct("key"))}
        self.codes = np.append(self.table.coded("key", self.key_codes), -1)  # by record number

        n_permutations = plans.most("permutations", plans.ever) if permuted else 1
        shape = n_permutations, plans.most("repeats", plans.ever), plans.most("folds", plans.ever)
        repeat, fold = self.table.column("repeat"), self.table.column("fold")
        permutation = self.table.column("permutation") if permuted else np.zeros_like(repeat)
        inside = (permutation < shape[0]) & (repeat < shape[1]) & (fold < shape[2])
        drawn = np.flatnonzero(inside & (repeat >= 0))
        references = np.flatnonzero(inside & (repeat < 0))
        # Record numbers. The true labels count as the only permutation.
        self.numbers = np.full(shape, -1)
        self.numbers[permutation[drawn], repeat[drawn], fold[drawn]] = drawn
        self.references = np.full(n_permutations, -1)
        self.references[permutation[references]] = references

    def values(self, variable: Variable, region: Region, lengths: dict[str, int]) -> Any:
        """A region of the rows or shuffled labels, by permutation first. It may end early."""
        numbers = self.numbers if variable in SPLITS else self.references
        field = variable.name.removesuffix("_rows")
        width = lengths[variable.dims[-1]]
        values = self.table.vectors(field, numbers[region[:-1]], width, variable.missing)
        return values[..., region[-1]]


def split_rows(log: LogState, dataset: Binding, lengths: dict[str, int]) -> dict[str, Any]:
    """The whole arrays of a dataset's splits, by name. `lengths` are those of its group."""
    splits = StoredSplits(PartTables(log), DatasetPlans.of(log, dataset), permuted=False)
    region = slice(1), slice(lengths["repeat"]), slice(lengths["fold"]), slice(None)
    arrays = {}
    for each in SPLITS:
        own = splits.values(each, region, lengths)[0]
        arrays[each.name] = np.full([lengths[dim] for dim in each.dims], each.missing)
        arrays[each.name][: own.shape[0], : own.shape[1]] = own
    return arrays


class StoredTrials:
    """The records of a row's planned cells.

    Among several records for the same thing, it chooses as `fsdask.records.Records` does: the
    oldest success, or else the newest failure.
    """

    def __init__(self, tables: PartTables, row: Row, splits: StoredSplits) -> None:
        log = row.of_dataset.log
        self._cells = cells = row.cells
        self._nested = row.algorithm.definition["nested"]
        self._sizes = np.array(log.sizes[: cells.sizes.shape[1]], dtype=np.int64)
        self._selections, self._scores = tables.read(row.owners, "selections", "scores")
        self._selection_failed = self._selections.failed()
        self._score_failed = self._scores.failed()

        # Equal splits share their records. So these are found for each distinct split of the row,
        # and at index 0 for any other, which has none.
        permutation = row.permutation or 0
        self._splits = splits
        self._split_at = splits.numbers[permutation, : len(cells.sizes), : cells.n_folds]
        self._reference_split = splits.references[permutation]
        codes = splits.codes[np.append(self._split_at, self._reference_split)]
        distinct, indices = np.unique(np.append(codes, -1), return_inverse=True)
        self._n_distinct = len(distinct)
        self._index_of_code = np.zeros(len(splits.key_codes) + 1, dtype=np.int64)
        self._index_of_code[distinct] = np.arange(len(distinct))
        index_at = indices[:-2].reshape(self._split_at.shape)

        chosen = self._choose_selections()
        # Record numbers by (k,), by (repeat, fold, k), and by (repeat, fold, k, classifier).
        self._reference = np.where(cells.sizes[0], chosen[indices[-2]], -1)
        self._selection = np.where(cells.sizes[:, np.newaxis], chosen[index_at], -1)
        keys = [each.key for each in log.bindings["classifier"].values()]
        scored = self._choose_scores(self._made(chosen), keys[: cells.models.shape[2]])
        self._score = np.where(cells.models[:, np.newaxis], scored[index_at], -1)

    def _split_indices(self, table: Table, part: int | None = None) -> Integers:
        """For each record, which of the row's distinct splits it is about, or 0 if none."""
        return self._index_of_code[table.coded("split", self._splits.key_codes, part)]

    def _choose_selections(self) -> Any:
        """Record numbers by (distinct split, k)."""
        chosen = np.full((self._n_distinct, len(self._sizes)), -1, dtype=np.int32)
        splits, depths = self._split_indices(self._selections), self._selections.column("depth")
        order = _best_last(np.flatnonzero(splits), self._selection_failed)
        for column, k in enumerate(self._sizes):
            usable = order[depths[order] >= k if self._nested else depths[order] == k]
            chosen[splits[usable], column] = usable
        return chosen

    def _choose_scores(self, selections: Any, classifier_keys: list[str]) -> Any:
        """Record numbers by (distinct split, k, classifier), of the selected features' scores."""
        table = self._scores
        key_codes = {key: code for code, key in enumerate(dict.fromkeys(classifier_keys))}
        chosen = np.full((*selections.shape, len(key_codes)), -1, dtype=np.int32)
        fingerprints = selections  # unused if there are no scores
        if len(table):
            fingerprints = self._selections.fingerprints(selections, self._sizes)
        column_of = np.full(self._sizes.max() + 2, -1)  # by k; the last is for any larger k
        column_of[self._sizes] = np.arange(len(self._sizes))
        for part, numbers in enumerate(table.by_part()):
            splits = self._split_indices(table, part)
            columns = column_of[np.minimum(table.column("k", part), len(column_of) - 1)]
            models = table.coded("classifier", key_codes, part)
            fits = fingerprints[splits, columns] == table.column("fingerprint", part)
            rows: Integers = np.flatnonzero(fits & (columns >= 0) & (models >= 0))
            earlier = chosen[splits[rows], columns[rows], models[rows]]
            rows = rows[(earlier < 0) | self._score_failed[earlier]]
            rows = _best_last(rows, self._score_failed[numbers])
            chosen[splits[rows], columns[rows], models[rows]] = numbers.start + rows
        return chosen[:, :, [key_codes[key] for key in classifier_keys]]

    def _made(self, selections: Any) -> Any:
        return np.where(self._selection_failed[selections], -1, selections)

    @cached_property
    def status(self) -> Any:
        """By (repeat, fold, k)."""
        status = np.full(self._selection.shape, Status.pending, dtype=np.int8)
        scored = ((self._score >= 0) == self._cells.models[:, np.newaxis]).all(axis=-1)
        status[(self._selection >= 0) & scored] = Status.done
        status[self._selection_failed[self._selection]] = Status.failed
        status[self._score_failed[self._score].any(axis=-1)] = Status.failed
        return np.where(self._cells.sizes[:, np.newaxis], status, np.int8(Status.not_planned))

    def failures(self) -> list[str]:
        """Why each failed trial failed, starting with the reference."""
        if not self._selection_failed.any() and not self._score_failed.any():
            return []
        by_size = np.argsort(self._sizes)
        selections = np.vstack([self._reference, self._selection.reshape(-1, len(by_size))])
        errors = self._selections.errors(_first(selections[:, by_size], self._selection_failed))
        scores = self._score[:, :, by_size].reshape(len(selections) - 1, -1)
        of_scores = ["", *self._scores.errors(_first(scores, self._score_failed))]
        return [own or other for own, other in zip(errors, of_scores, strict=True) if own or other]

    def changed_since(self, entry: int) -> tuple[Mask, bool]:
        """Which splits, by (repeat, fold), have values that are that new. And has the reference?"""
        new_selection = self._selections.listed_since(entry)
        new_split = self._splits.table.listed_since(entry)
        replanned = self._cells.entries >= entry
        changed = (self._selection >= 0).any(axis=-1)
        changed &= new_split[self._split_at] | replanned[:, np.newaxis]
        changed |= new_selection[self._selection].any(axis=-1)
        changed |= self._scores.listed_since(entry)[self._score].any(axis=(-2, -1))
        reference = (self._reference >= 0).any()
        reference &= new_split[self._reference_split] | replanned[0]
        return changed, bool(reference or new_selection[self._reference].any())

    def values(self, variable: Variable, region: Region, lengths: dict[str, int]) -> Any:
        """A region of a variable, without its algorithm dimension. It may end early."""
        name, dims = variable.name, variable.dims[1:]
        n_indices = sum(dim in ("repeat", "fold", "k", "classifier") for dim in dims)
        cells, within = region[:n_indices], region[n_indices:]
        shape = [lengths[dim] for dim in dims[n_indices:]]
        if name == "status":
            return self.status[cells]
        if "classifier" in dims:
            table, field, numbers, most = self._scores, name, self._score[cells], None
        else:
            field = name.removeprefix("reference").removeprefix("_") or "selected"
            selections = self._selection if "repeat" in dims else self._reference
            table, numbers = self._selections, self._made(selections[cells])
            if field == "seconds":
                return self._seconds(numbers)
            if "k" in dims:
                sizes = self._sizes[cells[-1]]
                if field == "n_selected":
                    counts = np.maximum(table.scalars("features.lengths", numbers, 0), 0)
                    return np.where(numbers >= 0, np.minimum(counts, sizes), -1)
                if field == "n_members":
                    return np.where(numbers >= 0, self._n_members(numbers, sizes), -1)
                most = self._n_members(numbers, sizes) if field == "group_members" else sizes
                field = "features" if field == "selected" else field
            else:
                numbers, most = self._deepest(numbers), None
        if not shape:
            return table.scalars(field, numbers, variable.missing)
        values = table.vectors(field, numbers, math.prod(shape), variable.missing, most)
        return values.reshape(*numbers.shape, *shape)[(..., *within)]

    def _n_members(self, selections: Any, sizes: Integers) -> Any:
        counts = np.zeros(selections.shape, dtype=np.int64)
        if (self._selections.scalars("group_sizes.lengths", selections, 0) > 0).any():
            for column, k in enumerate(sizes.tolist()):
                numbers = selections[..., column]
                groups = self._selections.vectors("group_sizes", numbers, k, np.int32(0))
                counts[..., column] = groups.sum(axis=-1)
        return counts

    def _deepest(self, selections: Any) -> Any:
        """Of each split, the selection for the largest k. Only a nested one stands for all k."""
        if not self._nested:
            return np.full(selections.shape[:-1], -1)
        columns = np.where(selections >= 0, self._sizes, 0).argmax(axis=-1, keepdims=True)
        return np.take_along_axis(selections, columns, axis=-1)[..., 0]

    def _seconds(self, selections: Any) -> Any:
        if self._nested:
            return self._selections.scalars("seconds", self._deepest(selections), np.nan)
        selections = selections[..., np.argsort(self._sizes)]
        seconds = self._selections.scalars("seconds", selections, np.nan)
        seconds = np.where(selections >= 0, seconds, 0).reshape(-1, len(self._sizes))
        # NumPy's sum rounds differently from the one that format 1 stored.
        totals = np.reshape([sum(each) for each in seconds.tolist()], selections.shape[:-1])
        return np.where((selections >= 0).any(axis=-1), totals, np.nan)


def _best_last(numbers: Integers, failed: Mask) -> Integers:
    """Records in such an order that, if each overwrites those before, the preferred one stays."""
    return np.concatenate([numbers[failed[numbers]], numbers[~failed[numbers]][::-1]])


def _first(numbers: Any, marked: Mask) -> Integers:
    """In each row of record numbers, the first that is marked, or -1."""
    numbers = np.column_stack([numbers, np.full(len(numbers), -1)])
    found = marked[numbers]
    found[:, -1] = True
    return numbers[np.arange(len(numbers)), found.argmax(axis=1)]
