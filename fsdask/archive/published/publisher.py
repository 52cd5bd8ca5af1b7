"""Deriving results.zarr from the log and the parts.

Chunks go first, then each array's metadata, then the consolidated root with its stamp. A reader
or a crash in between sees missing values at worst.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import zarr
from zarr.abc.store import Store
from zarr.core.buffer import default_buffer_prototype
from zarr.core.sync import sync
from zarr.storage import StorePath

from fsdask.archive.log import entries
from fsdask.archive.log.appender import LogAppender
from fsdask.archive.log.state import Binding, LogState
from fsdask.archive.parts import data_owner, permutations_owner, splits_owner
from fsdask.archive.published.records_to_arrays import (
    REFERENCE,
    Splits,
    Tables,
    blank,
    fill_results,
    fill_splits,
)
from fsdask.archive.published.root import damage_explained, read_root
from fsdask.archive.published.variables import (
    DATA,
    DETAILS,
    PERMUTED_INPUTS,
    RESULTS,
    SPLITS,
    Variable,
)
from fsdask.archive.published.zarr_metadata import (
    RESULTS_FOLDER,
    Group,
    Metadata,
    dataset_group,
    permutations_group,
    root_group,
)
from fsdask.archive.storage.folder import Storage

_FOLDER = {"zarr_format": 3, "node_type": "group", "attributes": {}}
_MOST_PASSES = 5


class _Outdated(Exception):
    pass


class Publisher:
    """Rewrites what the log has changed since this publisher last wrote it.

    It never trusts another live writer to have done so: if this one overwrites newer chunks with
    older ones, its own next pass puts them right.
    """

    def __init__(self, storage: Storage, store: Store | None = None) -> None:
        self._storage = storage
        self._store = storage.zarr_store(RESULTS_FOLDER) if store is None else store
        self._log = LogState(storage)
        self._covered = 0  # log entries
        self._watched = 0  # log entries looked at for a replacement
        self._written: dict[str, Metadata] = {}  # by path

    def resume(self) -> None:
        """Take what results.zarr covers as written, if it was made from this very log."""
        if (root := read_root(self._storage)) is None:
            return
        self._log.refresh()
        covered, checksum = (root["attributes"][name] for name in ("log_entries", "log_checksum"))
        if self._log.checksums[covered - 1 : covered] == [checksum]:
            self._covered, self._written = covered, root["consolidated_metadata"]["metadata"]
        else:
            self._storage.remove(RESULTS_FOLDER)

    def finish(self, appender: LogAppender) -> None:
        """Bring results.zarr up to date, in full if a run that never ended may have set it back.

        If another run keeps ahead, this one does not end in the log, so the other finishes for it.
        """
        self._log.refresh()
        if self._log.in_doubt(appender.run):
            self._covered, self._written = 0, {path: {} for path in self._written}
        if not all(self.publish() for _ in range(_MOST_PASSES)):
            appender.end()

    def publish(self) -> bool:
        """Make one pass. Return whether there was anything to do."""
        while True:
            with suppress(_Outdated):
                return self._pass()

    def _pass(self) -> bool:
        log = self._log
        log.refresh()
        self._watched = log.length
        if log.content_length <= self._covered:
            return False
        root, groups = root_group(log), []
        for index, dataset in enumerate(log.bindings["dataset"].values()):
            if group := dataset_group(log, dataset):
                groups.append(group)
                self._write_inputs(group, dataset)
            self._write_results(root, group, index, dataset)
            if permuted := permutations_group(log, dataset):
                groups.append(permuted)
                self._write_permutations(permuted, dataset)

        # Zarr cannot read a consolidated root unless siblings are listed together.
        groups.sort(key=lambda each: each.path.partition("/")[0])
        folders = dict.fromkeys(["datasets", *(each.path.partition("/")[0] for each in groups)])
        members: dict[str, Metadata] = dict.fromkeys(folders, _FOLDER)
        for group in (*groups, root):
            members |= self._write_labels_and_metadata(group)
        for folder in folders:
            self._write_document(folder, _FOLDER)
        self._stop_if_replaced()
        self._write_document("", root.metadata(members))
        for path in self._written.keys() - members.keys():
            if re.fullmatch(r"(datasets|permutations)(/\d+(/\w+)?)?", path):  # a replaced label's
                self._storage.remove(f"{RESULTS_FOLDER}/{path}")
        self._covered, self._written = log.content_length, members
        return True

    def _is_new(self, owner: str) -> bool:
        return self._log.changed_since(owner, self._covered)

    def _is_replanned(self, dataset: Binding | None = None) -> bool:
        plans = [plan for plan in self._log.plans if plan.entry >= self._covered]
        return self._log.last_replacement >= self._covered or any(
            dataset is None or dataset.label in plan.datasets for plan in plans
        )

    def _is_reshaped(self, group: Group, name: str) -> bool:
        return self._written.get(_join(group.path, name)) != group.arrays[name]

    def _stop_if_replaced(self) -> None:
        """Old chunks over newer ones only hide results, unless a label has been replaced since."""
        unseen = list(entries.read_from(self._storage, self._watched))
        self._watched += len(unseen)
        if any(entry.get("replaces") for entry in unseen):
            raise _Outdated

    def _write_inputs(self, group: Group, dataset: Binding) -> None:
        log, data = self._log, data_owner(dataset.about["data_key"])
        fresh = group.path not in self._written
        unwritten = any(self._is_reshaped(group, e.name) for e in DATA if e.name in group.arrays)
        if (unwritten or self._is_new(data)) and (arrays := next(log.read(data), None)):
            for each in DATA:
                if each.name in group.arrays:
                    self._write(group, each.name, (), arrays[each.name])
        if fresh or self._is_replanned(dataset) or self._is_new(splits_owner(dataset.key)):
            tables = blank(SPLITS, group.lengths | log.extent(dataset))
            fill_splits(tables, log.splits(dataset.key))
            for name, values in tables.items():
                self._write(group, name, (), values)

    def _write_results(
        self, root: Group, group: Group | None, index: int, dataset: Binding
    ) -> None:
        """Rewrite a dataset's results, a chunk's worth of algorithms at a time."""
        log = self._log
        details = [each for each in DETAILS if group and each.name in group.arrays]
        all_changed = (
            self._is_replanned(dataset)
            or self._is_new(splits_owner(dataset.key))
            or (group is not None and any(self._is_reshaped(group, each.name) for each in details))
        )
        step = min(
            _chunk_length(owner.arrays[each.name], "algorithm")
            for owner, variables in ((root, RESULTS), (group, details))
            for each in variables
            if owner
        )
        lengths = (group or root).lengths | log.extent(dataset)
        splits = cache(lambda: log.splits(dataset.key))
        for start, tables in self._changed_results(
            dataset, None, splits, [*details, *RESULTS], lengths, step, all_changed
        ):
            for each in details if group else ():
                self._write(group or root, each.name, (start,), tables[each.name])
            for each in RESULTS:
                self._write(root, each.name, (index, start), tables[each.name][np.newaxis])

    def _write_permutations(self, group: Group, dataset: Binding) -> None:
        log = self._log
        variables = [each for each in (*DETAILS, *RESULTS) if each.name in group.arrays]
        all_changed = (
            self._is_replanned(dataset)
            or self._is_new(permutations_owner(dataset.key))
            or any(self._is_reshaped(group, each.name) for each in variables)
        )
        step = min(_chunk_length(group.arrays[each.name], "algorithm") for each in variables)
        lengths = group.lengths | log.extent(dataset)
        stored = cache(lambda: log.permuted_splits(dataset.key))

        def write(number: int) -> None:
            if all_changed:
                inputs = blank(PERMUTED_INPUTS, lengths)
                fill_splits(inputs, stored()[number])
                if reference := stored()[number].get(REFERENCE):
                    inputs["y"] = reference.y
                for name, values in inputs.items():
                    self._write(group, name, (number,), values[np.newaxis])
            for start, tables in self._changed_results(
                dataset, number, lambda: stored()[number], variables, lengths, step, all_changed
            ):
                for name, values in tables.items():
                    self._write(group, name, (number, start), values[np.newaxis])

        for number in range(lengths["permutation"]):
            write(number)

    def _changed_results(
        self,
        dataset: Binding,
        permutation: int | None,
        splits: Callable[[], Splits],
        variables: list[Variable],
        lengths: dict[str, int],
        step: int,
        all_changed: bool,
    ) -> Iterator[tuple[int, Tables]]:
        """The tables of `step` algorithms at a time, with the index of the first."""
        log = self._log
        algorithms = list(log.bindings["algorithm"].values())
        owners = log.result_owners(dataset, permutation)
        for start in range(0, len(algorithms), step):
            if all_changed or any(map(self._is_new, chain(*owners[start : start + step]))):
                batch = algorithms[start : start + step]
                tables = blank(variables, lengths | {"algorithm": len(batch)})
                for row, algorithm in enumerate(batch):
                    rows = {name: table[row] for name, table in tables.items()}
                    fill_results(rows, log, dataset, algorithm, splits(), permutation)
                yield start, tables

    def _write_labels_and_metadata(self, group: Group) -> dict[str, Metadata]:
        """Return the group's members by their path from the root."""
        paths = {name: _join(group.path, name) for name in group.arrays}
        changed = [name for name in paths if self._is_reshaped(group, name)]
        for each, values in group.coordinates.items():
            if each.name in changed or (not group.path and self._is_replanned()):
                self._write(group, each.name, (), np.array(values))
        for name in changed:
            self._write_document(paths[name], group.arrays[name])
        members = {path: group.arrays[name] for name, path in paths.items()}
        if not group.path:
            return members
        if changed:
            self._write_document(group.path, group.metadata(group.arrays))
        return members | {group.path: group.metadata(None)}

    def _write(self, group: Group, name: str, corner: tuple[int, ...], values: Any) -> None:
        if not values.size:
            return
        # Built from our own metadata, since the stored one may not have grown yet.
        path = StorePath(self._store, _join(group.path, name))
        array = zarr.Array.from_dict(path, dict(group.arrays[name]))
        starts = corner + (0,) * (values.ndim - len(corner))
        region = tuple(slice(at, at + n) for at, n in zip(starts, values.shape, strict=True))
        self._stop_if_replaced()
        with damage_explained(self._storage):
            self._set(array, region, values.astype(array.dtype, copy=False))

    def _set(self, array: "zarr.Array[Any]", region: tuple[slice, ...], values: Any) -> None:
        array[region] = values

    def _write_document(self, path: str, metadata: Metadata) -> None:
        content = default_buffer_prototype().buffer.from_bytes(json.dumps(metadata).encode())
        sync(self._store.set(_join(path, "zarr.json"), content))


def _chunk_length(array: Metadata, dim: str) -> int:
    return array["chunk_grid"]["configuration"]["chunk_shape"][array["dimension_names"].index(dim)]


def _join(*names: str) -> str:
    return "/".join(name for name in names if name)
