"""Finding the records that a query can still show: not replaced, dropped or repeated ones."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from fsdask.archive.log.state import LogState
from fsdask.archive.log.summary import Binding
from fsdask.archive.parts import (
    data_owner,
    effects_owner,
    permutations_owner,
    results_owner,
    splits_owner,
)
from fsdask.arrays import Mask
from fsdask.record_columns import Columns

# The fields that tell what a record is about. Rows of any other table are all kept.
_IDENTITY = {
    "selections": ("split", "depth"),
    "scores": ("split", "classifier", "k", "fingerprint"),
    "effects": ("split",),
}
_OF_LABELS = ("data/", "splits/", "permutations/", "effects/", "results/")  # how owners begin


def holds_records(owner: str) -> bool:
    return owner.startswith(("results/", "effects/"))


def needed_owners(log: LogState) -> dict[str, set[str] | None]:
    """The owners whose parts are needed, inputs first.

    With each come the keys of the splits that its records are needed for, or None for all.
    """
    datasets = [each for each in log.bindings["dataset"].values() if each.key]
    algorithms = [each.key for each in log.bindings["algorithm"].values() if each.key]
    needed: dict[str, set[str] | None] = {
        owner: None for owner in log.owners() if not owner.startswith(_OF_LABELS)
    }
    splits: defaultdict[str, list[Collection[str] | None]] = defaultdict(list)  # by data key
    for dataset in datasets:
        needed[data_owner(dataset.about["data_key"])] = None
        needed[splits_owner(dataset.key)] = needed[permutations_owner(dataset.key)] = None
        for data_key, keys in _split_keys(log, dataset):
            splits[data_key].append(keys)
    for data_key, by_dataset in splits.items():
        known = None if None in by_dataset else {key for keys in by_dataset for key in keys or ()}
        needed[effects_owner(data_key)] = known
        needed |= {results_owner(data_key, algorithm): known for algorithm in algorithms}
    return {owner: keys for owner, keys in needed.items() if log.parts(owner)}


def _split_keys(log: LogState, dataset: Binding) -> Iterator[tuple[str, Collection[str] | None]]:
    """Each of a dataset's data keys, with its splits' keys, or None if some may be missing."""
    true, permuted = log.splits(dataset.key), log.permuted_splits(dataset.key)
    parts = log.parts(splits_owner(dataset.key)) + log.parts(permutations_owner(dataset.key))
    is_whole = not any(part.name in log.lost or part.name in log.damaged for part in parts)
    for number in (None, *range(log.n_permutations(dataset))):
        own = true if number is None else permuted[number]
        keys = [split.key for split in own.values()] if own and is_whole else None
        for data_key in dataset.data_keys(number):
            yield data_key, keys


def model_keys(log: LogState) -> set[str]:
    return {each.key for each in log.bindings["classifier"].values()}


class RecordFilter:
    """Given one owner's parts, oldest first, it leaves out the records that no query would use."""

    def __init__(self) -> None:
        self._seen: set[tuple[Any, ...]] = set()

    def see(self, columns: Columns) -> None:
        """Take note of records that are kept already."""
        for table in _IDENTITY:
            self._seen.update(_rows(table, columns))

    def needed(self, columns: Columns, splits: set[str] | None, models: set[str]) -> Columns:
        """The new records of those splits and models. If all are, it is the very same object."""
        masks = {
            table: self._mask(table, columns, splits, models)
            for table in _IDENTITY
            if f"{table}.split" in columns
        }
        if all(mask.all() for mask in masks.values()):
            return columns
        kept = {}
        for name in columns:
            mask = masks.get(name.partition(".")[0])
            if mask is None:
                kept[name] = columns[name]
            elif mask.any():
                lengths = np.maximum(columns.get(f"{name}.lengths", 1), 0)
                kept[name] = columns[name][np.repeat(mask, lengths)]
        return kept

    def _mask(
        self, table: str, columns: Columns, splits: set[str] | None, models: set[str]
    ) -> Mask:
        mask = []
        for row in _rows(table, columns):
            _, split, *rest = row
            # The oldest success is the one that counts, so nothing after it does.
            is_new = row not in self._seen and (*row[:-1], "") not in self._seen
            has_split = splits is None or split in splits
            has_model = table != "scores" or rest[0] in models
            mask.append(is_new and has_split and has_model)
            if mask[-1]:
                self._seen.add(row)
        return np.array(mask, dtype=bool)


def _rows(table: str, columns: Columns) -> Iterator[tuple[Any, ...]]:
    """For each record of a table: the table, what the record is about, and last its error."""
    if f"{table}.split" in columns:
        fields = [columns[f"{table}.{name}"].tolist() for name in (*_IDENTITY[table], "error")]
        yield from ((table, *values) for values in zip(*fields, strict=True))
