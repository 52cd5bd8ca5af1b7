"""Groups that results.zarr lacks, as in a minimal archive, made from the parts instead."""

import json
from typing import Any

import numpy as np
from zarr.abc.store import Store
from zarr.core.buffer import default_buffer_prototype
from zarr.core.sync import sync

from fsdask.archive.log.state import LogState
from fsdask.archive.log.summary import Binding
from fsdask.archive.parts import Arrays, data_owner
from fsdask.archive.published.cache import QueryCache
from fsdask.archive.published.publisher import in_memory
from fsdask.archive.published.records_to_arrays import split_rows
from fsdask.archive.published.root import repair_advice
from fsdask.archive.published.stored_arrays import Index, ZarrSource
from fsdask.archive.published.variables import DATA, SPLITS
from fsdask.archive.published.zarr_metadata import Group, Metadata
from fsdask.errors import ArchiveError

_OF_DATA = {each.name for each in DATA}
_OF_SPLITS = {each.name for each in SPLITS}


def laid_out(log: LogState, dataset: str | None, permuted: bool = False) -> tuple[Store, Metadata]:
    """A group whose inputs are stored, or with None the root, and the document of that group."""
    store = in_memory(log, dataset, permuted)
    check_parts(log)
    assert store is not None
    document = sync(store.get("zarr.json", default_buffer_prototype()))
    assert document is not None
    return store, json.loads(document.to_bytes())


class PartsSource:
    """A dataset's group, or that of its permutations.

    Most queries need only a dataset's labels and splits, so those are read without the results.
    """

    def __init__(self, log: LogState, group: Group, permuted: bool, cache: QueryCache) -> None:
        self._log = log
        self._group = group
        self._permuted = permuted
        self._cache = cache
        self._dataset = log.bindings["dataset"][group.attributes["dataset"]]

    def read(self, name: str, key: tuple[Index, ...]) -> Any:
        path = self._group.path
        if self._permuted or name not in _OF_DATA | _OF_SPLITS:
            return self._cache.get(("laid out", path), self._whole, _bytes_in).read(name, key)
        if name in _OF_DATA:
            n_values = self._dataset.about["n_samples"] * self._dataset.about["n_features"]
            values = self._cache.get(("data", path), self._data, lambda _: 8 * n_values)[name]
        else:
            values = self._cache.get(("splits", path), self._splits, _bytes_of)[name]
        for axis, index in enumerate(key):
            values = values[(slice(None),) * axis + (index,)]
        return values

    def _whole(self) -> ZarrSource:
        store, document = laid_out(self._log, self._dataset.label, self._permuted)
        return ZarrSource(store, "", document["consolidated_metadata"]["metadata"])

    def _data(self) -> Arrays:
        return data_part(self._log, self._dataset)

    def _splits(self) -> Arrays:
        tables = split_rows(self._log, self._dataset, self._group.lengths)
        check_parts(self._log)
        return tables


def data_part(log: LogState, dataset: Binding) -> Arrays:
    """The part that holds the data of a published dataset."""
    found = next(log.read(data_owner(dataset.about["data_key"])), None)
    if found is None:
        raise _missing_part(log)
    return found


def check_parts(log: LogState) -> None:
    """The log passes over a part that it cannot read, which would look like pending results."""
    if log.damaged:
        raise _missing_part(log)


def _missing_part(log: LogState) -> ArchiveError:
    return ArchiveError(
        f"{log.storage.location}: a part is missing or damaged. If the archive has just been "
        f"compacted, repeat the query. If not: {repair_advice(log.storage)}"
    )


def _bytes_in(source: ZarrSource) -> int:
    return sync(source.store.getsize_prefix(""))


def _bytes_of(tables: Arrays) -> int:
    return sum(np.asarray(each).nbytes for each in tables.values())
