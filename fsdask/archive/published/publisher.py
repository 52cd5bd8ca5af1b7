"""Writing results.zarr from the log and the parts, which is called publishing.

Chunks are written first, then each array's metadata, and last the root, which says how many log
entries are covered. So a reader that looks in between, or after a crash, at worst sees missing
values.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
import zarr
from zarr.abc.store import Store
from zarr.core.buffer import default_buffer_prototype
from zarr.core.sync import sync
from zarr.storage import MemoryStore, StorePath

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

_EMPTY_GROUP = {"zarr_format": 3, "node_type": "group", "attributes": {}}
_MOST_PASSES = 5


class _LabelReplaced(Exception):
    """Another run replaced a label during this pass, so the pass must start again."""


class Publisher:
    """Rewrites the arrays that the log has changed since this publisher's last pass.

    Several runs may publish at once, and one may overwrite newer chunks with older ones. So a
    publisher never skips what another has written: its own next pass puts such chunks right.
    """

    def __init__(self, storage: Storage, store: Store | None = None) -> None:
        self._storage = storage
        self._store = storage.zarr_store(RESULTS_FOLDER) if store is None else store
        self._log = LogState(storage)
        self._covered = 0  # how many log entries the last pass covered
        self._written: dict[str, Metadata] = {}  # what the last pass wrote, by path

    def resume(self) -> None:
        """Carry on from the stored results.zarr, or remove it if it was made from another log."""
        root = read_root(self._storage)
        if root is None:
            return
        self._log.refresh()
        covered = root["attributes"]["log_entries"]
        checksum = root["attributes"]["log_checksum"]
        if self._log.began_as(covered, checksum):
            self._covered = covered
            self._written = root["consolidated_metadata"]["metadata"]
        else:
            self._storage.remove(RESULTS_FOLDER)

    def finish(self, in_doubt_since: int | None) -> bool:
        """Bring results.zarr up to date. Return False if another run keeps adding results.

        What has changed since the entry `in_doubt_since` is written again, as a run that began
        there may have left old chunks over it.
        """
        if in_doubt_since is not None:
            self._covered = 0
            self._written = {path: {} for path in self._written}
        return any(not self.publish() for _ in range(_MOST_PASSES))

    def publish(self) -> bool:
        """Make one pass. Return whether there was anything to do."""
        while True:
            with suppress(_LabelReplaced):
                return self._publish_once()

    def _publish_once(self) -> bool:
        log = self._log
        log.refresh()
        if log.content_length <= self._covered:
            return False
        root = root_group(log)
        groups = []
        for index, dataset in enumerate(log.bindings["dataset"].values()):
            group = dataset_group(log, dataset)
            if group:
                groups.append(group)
                self._write_inputs(group, dataset)
            self._write_results(root, group, index, dataset)
            permuted = permutations_group(log, dataset)
            if permuted:
                groups.append(permuted)
                self._write_permutations(permuted, dataset)

        # Zarr cannot read a consolidated root unless siblings are listed together.
        groups.sort(key=lambda each: each.path.partition("/")[0])
        folders = dict.fromkeys(["datasets", *(each.path.partition("/")[0] for each in groups)])
        members: dict[str, Metadata] = dict.fromkeys(folders, _EMPTY_GROUP)
        for group in (*groups, root):
            members |= self._write_labels_and_metadata(group)
        for folder in folders:
            self._write_document(folder, _EMPTY_GROUP)
        self._stop_if_replaced()
        self._write_document("", root.metadata(members))
        for path in self._written.keys() - members.keys():  # what a replaced label left behind
            if re.fullmatch(r"(datasets|permutations)(/\d+(/\w+)?)?", path):
                self._storage.remove(f"{RESULTS_FOLDER}/{path}")
        self._covered = log.content_length
        self._written = members
        return True

    def _has_new_parts(self, owner: str) -> bool:
        """Whether an owner has gained or lost parts since the last pass."""
        return self._log.changed_since(owner, self._covered)

    def _is_replanned(self, dataset: Binding | None = None) -> bool:
        """Whether a label was replaced since the last pass, or a plan added for the dataset.

        Without a dataset, any new plan counts.
        """
        if self._log.last_replacement >= self._covered:
            return True
        new_plans = [plan for plan in self._log.plans if plan.entry >= self._covered]
        return any(dataset is None or dataset.label in plan.datasets for plan in new_plans)

    def _is_reshaped(self, group: Group, name: str) -> bool:
        """Whether an array is new, or its metadata has changed, since the last pass."""
        return self._written.get(_join(group.path, name)) != group.arrays[name]

    def _stop_if_replaced(self) -> None:
        """Abandon the pass if another run has replaced a label since it began.

        Writing outdated chunks usually only hides new results for a while. After a replacement it
        would show the old results under the label's new meaning.
        """
        if self._log.has_unread_replacement():
            raise _LabelReplaced

    def _write_inputs(self, group: Group, dataset: Binding) -> None:
        """Write a dataset's data and splits, if they have changed."""
        log = self._log
        owner = data_owner(dataset.about["data_key"])
        names = [variable.name for variable in DATA if variable.name in group.arrays]
        if any(self._is_reshaped(group, name) for name in names) or self._has_new_parts(owner):
            arrays = next(log.read(owner), None)
            if arrays:
                for name in names:
                    self._write(group, name, (), arrays[name])
        if (
            group.path not in self._written
            or self._is_replanned(dataset)
            or self._has_new_parts(splits_owner(dataset.key))
        ):
            tables = blank(SPLITS, group.lengths | log.extent(dataset))
            fill_splits(tables, log.splits(dataset.key))
            for name, values in tables.items():
                self._write(group, name, (), values)

    def _write_results(
        self, root: Group, group: Group | None, index: int, dataset: Binding
    ) -> None:
        """Write a dataset's changed results: `RESULTS` in the root, and `DETAILS` in its group.

        `index` is its place on the dataset axis. `group` is None until its inputs are stored.
        """
        log = self._log
        details = [each for each in DETAILS if group and each.name in group.arrays]
        all_changed = (
            self._is_replanned(dataset)
            or self._has_new_parts(splits_owner(dataset.key))
            or (group is not None and any(self._is_reshaped(group, each.name) for each in details))
        )
        arrays = [root.arrays[each.name] for each in RESULTS]
        if group:
            arrays += [group.arrays[each.name] for each in details]
        batch_size = min(_chunk_length(array, "algorithm") for array in arrays)
        lengths = (group or root).lengths | log.extent(dataset)
        splits = cache(lambda: log.splits(dataset.key))
        for start, tables in self._changed_results(
            dataset, None, splits, [*details, *RESULTS], lengths, batch_size, all_changed
        ):
            if group:
                for each in details:
                    self._write(group, each.name, (start,), tables[each.name])
            for each in RESULTS:
                self._write(root, each.name, (index, start), tables[each.name][np.newaxis])

    def _write_permutations(self, group: Group, dataset: Binding) -> None:
        """Write the changed labels, splits and results of a dataset's permutations."""
        log = self._log
        variables = [each for each in (*DETAILS, *RESULTS) if each.name in group.arrays]
        all_changed = (
            self._is_replanned(dataset)
            or self._has_new_parts(permutations_owner(dataset.key))
            or any(self._is_reshaped(group, each.name) for each in variables)
        )
        batch_size = min(_chunk_length(group.arrays[each.name], "algorithm") for each in variables)
        lengths = group.lengths | log.extent(dataset)
        splits = cache(lambda: log.permuted_splits(dataset.key))

        def splits_of(number: int) -> Splits:
            return splits()[number]

        for number in range(lengths["permutation"]):
            if all_changed:
                inputs = blank(PERMUTED_INPUTS, lengths)
                fill_splits(inputs, splits()[number])
                reference = splits()[number].get(REFERENCE)
                if reference:
                    inputs["y"] = reference.y
                for name, values in inputs.items():
                    self._write(group, name, (number,), values[np.newaxis])
            own_splits = partial(splits_of, number)
            for start, tables in self._changed_results(
                dataset, number, own_splits, variables, lengths, batch_size, all_changed
            ):
                for name, values in tables.items():
                    self._write(group, name, (number, start), values[np.newaxis])

    def _changed_results(
        self,
        dataset: Binding,
        permutation: int | None,
        splits: Callable[[], Splits],
        variables: list[Variable],
        lengths: dict[str, int],
        batch_size: int,
        all_changed: bool,
    ) -> Iterator[tuple[int, Tables]]:
        """Yield each batch of algorithms that has changed, as its first index and its tables.

        `splits` is a function so that the splits are read only if something has changed.
        """
        log = self._log
        algorithms = list(log.bindings["algorithm"].values())
        owners = log.result_owners(dataset, permutation)
        for start in range(0, len(algorithms), batch_size):
            batch_owners = chain(*owners[start : start + batch_size])
            if all_changed or any(self._has_new_parts(owner) for owner in batch_owners):
                batch = algorithms[start : start + batch_size]
                tables = blank(variables, lengths | {"algorithm": len(batch)})
                for row, algorithm in enumerate(batch):
                    rows = {name: table[row] for name, table in tables.items()}
                    fill_results(rows, log, dataset, algorithm, splits(), permutation)
                yield start, tables

    def _write_labels_and_metadata(self, group: Group) -> dict[str, Metadata]:
        """Write a group's changed coordinates and metadata. Return all its metadata, by path."""
        is_root = not group.path
        paths = {name: _join(group.path, name) for name in group.arrays}
        changed = [name for name in paths if self._is_reshaped(group, name)]
        for each, values in group.coordinates.items():
            if each.name in changed or (is_root and self._is_replanned()):
                self._write(group, each.name, (), np.array(values))
        for name in changed:
            self._write_document(paths[name], group.arrays[name])
        members = {path: group.arrays[name] for name, path in paths.items()}
        if is_root:
            return members
        if changed:
            self._write_document(group.path, group.metadata(group.arrays))
        return members | {group.path: group.metadata(None)}

    def _write(self, group: Group, name: str, corner: tuple[int, ...], values: Any) -> None:
        """Write values into an array, from the indices `corner` on. Axes beyond it start at 0."""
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
        """The only place that writes chunks, so that `verify` can compare them instead."""
        array[region] = values

    def _write_document(self, path: str, metadata: Metadata) -> None:
        content = default_buffer_prototype().buffer.from_bytes(json.dumps(metadata).encode())
        sync(self._store.set(_join(path, "zarr.json"), content))


def in_memory(log: LogState, dataset: str | None, permuted: bool = False) -> Store | None:
    """A dataset's group, that of its permutations, or with None the root, made from the parts.

    The group is at the top of the store, with consolidated metadata. There is none (None) until
    its inputs are stored. The log is taken as it has been read, and nothing is written.
    """
    files: dict[str, Any] = {}
    publisher = Publisher(log.storage, MemoryStore(files))
    publisher._log = log
    publisher._stop_if_replaced = lambda: None  # type: ignore[method-assign]
    root = root_group(log)
    datasets = log.bindings["dataset"]
    if dataset is None:
        for index, each in enumerate(datasets.values()):
            publisher._write_results(root, None, index, each)
        publisher._write_document("", root.metadata(publisher._write_labels_and_metadata(root)))
        return MemoryStore(files, read_only=True)
    binding = datasets[dataset]
    group = (permutations_group if permuted else dataset_group)(log, binding)
    if group is None:
        return None
    if permuted:
        publisher._write_permutations(group, binding)
    else:
        publisher._write_inputs(group, binding)
        publisher._write_results(root, group, list(datasets).index(dataset), binding)
    publisher._write_labels_and_metadata(group)
    prefix = f"{group.path}/"
    own = {name.removeprefix(prefix): files[name] for name in files if name.startswith(prefix)}
    return MemoryStore(own, read_only=True)


def _chunk_length(array: Metadata, dim: str) -> int:
    return array["chunk_grid"]["configuration"]["chunk_shape"][array["dimension_names"].index(dim)]


def _join(*names: str) -> str:
    return "/".join(name for name in names if name)
