"""Reading results.zarr, and the little that it does not show. Nothing here writes."""

import json
from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse
from zarr.abc.store import Store
from zarr.storage import MemoryStore

from fsdask.archive.log import entries
from fsdask.archive.log.state import LogState
from fsdask.archive.published.cache import QueryCache
from fsdask.archive.published.coordinates import permutations_path
from fsdask.archive.published.publisher import Publisher
from fsdask.archive.published.results_reader import ResultsReader
from fsdask.archive.published.root import damage_explained, read_root, repair_advice
from fsdask.archive.published.variables import DATA
from fsdask.archive.published.zarr_metadata import RESULTS_FOLDER
from fsdask.archive.storage.folder import Storage
from fsdask.arrays import Integers
from fsdask.errors import ArchiveError
from fsdask.records import EffectRecord, Records
from fsdask.resampling import reference_split

_GROWING = ("algorithm", "repeat", "fold", "k", "classifier", "position")


class PublishedReader(ResultsReader):
    """The archive as it was last published."""

    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self.memory = QueryCache()
        entries.require(storage)
        next(entries.read_from(storage, 0))  # refuses a newer format
        self._root = root = read_root(storage)
        if root is None:
            self.lags = False
            self._published: Collection[str] = ()
            self.cells = _nothing_done_yet(storage)
            return
        entries.check_format(storage, root["attributes"]["format_version"])
        unpublished = list(entries.read_from(storage, root["attributes"]["log_entries"]))
        if any(entry.get("replaces") for entry in unpublished):
            raise ArchiveError(
                f"{RESULTS_FOLDER} still shows results that have been replaced. If no run is "
                f"writing, it is out of date. {repair_advice(storage)}"
            )
        self._log_length = root["attributes"]["log_entries"] + len(unpublished)
        self.lags = any("parts" in entry or "lost" in entry for entry in unpublished)
        self._published = root["consolidated_metadata"]["metadata"]
        self.cells = self._read("")

    def is_current(self) -> bool:
        """Whether nothing has been written since it was opened."""
        return (
            self._root is not None
            and not self.lags
            and next(entries.read_from(self.storage, self._log_length), None) is None
            and read_root(self.storage) == self._root
        )

    def _open(self, path: str) -> xr.Dataset | None:
        """A dataset's group or that of its permutations, or None before it is first published."""
        if path not in self._published:
            return None
        return self.memory.get(path, lambda: self._read(path), _bytes_of_data)

    def _read(self, path: str) -> xr.Dataset:
        folder = f"{RESULTS_FOLDER}/{path}".rstrip("/")
        try:
            with damage_explained(self.storage):
                return _open_zarr(self.storage.zarr_store(folder, read_only=True))
        except (FileNotFoundError, ValueError) as error:
            raise ArchiveError(f"{folder} is damaged. {repair_advice(self.storage)}") from error

    def details(self, dataset: str) -> xr.Dataset | None:
        return self._open(self._paths[dataset])

    def permuted(self, dataset: str) -> xr.Dataset | None:
        """The arrays of all a dataset's permutations, if it has any."""
        return self._open(permutations_path(self._paths[dataset]))

    def permutations(self, dataset: str) -> list["PermutationReader"]:
        def views() -> list[PermutationReader]:
            if (group := self.permuted(dataset)) is None:
                return []
            # The group is published before the root, so its axes may already be longer.
            group = group.isel({dim: slice(self.cells.sizes[dim]) for dim in _GROWING})
            return [PermutationReader(self, group, n) for n in range(group.sizes["permutation"])]

        return self.memory.get(("permutations", dataset), views, lambda each: 20_000 * len(each))

    def indices(self, dim: str, labels: Any) -> Integers:
        """Where labels stand on an axis. It is the same for every permutation."""
        return self.cells.indexes[dim].get_indexer(labels)

    def positive(self, dataset: str) -> str | None:
        """The positive class that a study last named for the dataset."""
        return json.loads(self.cells.attrs.get("positive", "{}")).get(dataset)

    def is_preprocessed(self, dataset: str) -> bool:
        return self._log.bindings["dataset"][dataset].is_preprocessed

    def effects(self, dataset: str) -> EffectRecord | None:
        """Those after preprocessing, if they are stored.

        They come from their part: an earlier release would verify a results.zarr with an array
        that it does not know as damaged.
        """
        binding = self._log.bindings["dataset"][dataset]
        reference = reference_split(binding.about["n_samples"], binding.definition["seed"])
        records = Records(self._log.effects(binding.about["data_key"]), nested=False)
        return records.effects(reference.key)

    @cached_property
    def _log(self) -> LogState:
        """As far as results.zarr covers it, so that a label means the same in both."""
        return LogState.as_it_was(self.storage, self.cells.attrs["log_entries"])

    @cached_property
    def _paths(self) -> dict[str, str]:
        return self.cells["path"].to_series().to_dict()

    def _results(self, dataset: str) -> xr.Dataset:
        return self.cells.sel(dataset=dataset)

    def data(self, dataset: str) -> Any:
        if (details := self.details(dataset)) is None:
            return None
        if "X" in details:
            return details["X"].to_numpy()
        csr = tuple(details[name].to_numpy() for name in ("X_data", "X_indices", "X_indptr"))
        return sparse.csr_array(csr, shape=(details.sizes["sample"], details.sizes["feature"]))


class PermutationReader(ResultsReader):
    """One permutation of one dataset, which reads as if its labels were the true ones."""

    def __init__(self, view: PublishedReader, group: xr.Dataset, number: int) -> None:
        self.memory, self.permutation = view.memory, number
        self._view, self._group = view, group

    def cells_like(self, cells: xr.Dataset) -> xr.Dataset:
        """Some of its dataset's cells, with this permutation's accuracy and no other values."""
        labels = {dim: cells[dim].to_numpy() for dim in ("algorithm", "k", "classifier")}
        accuracy = self._own["accuracy"].sel(labels).to_numpy()[np.newaxis]
        return cells.coords.to_dataset().assign(accuracy=(cells["accuracy"].dims, accuracy))

    def details(self, dataset: str) -> xr.Dataset | None:
        if (true := self._view.details(dataset)) is None:
            return None
        return self._own.assign_coords(class_name=true["class_name"])

    def data(self, dataset: str) -> Any:
        return self._view.data(dataset)

    @cached_property
    def _own(self) -> xr.Dataset:
        return self._group.isel(permutation=self.permutation, drop=True)

    def _results(self, dataset: str) -> xr.Dataset:
        return self._own


def _bytes_of_data(group: xr.Dataset) -> int:
    """What stays in memory once it has been read."""
    return sum(group[each.name].nbytes for each in DATA if each.name in group)


def _open_zarr(store: Store) -> xr.Dataset:
    return xr.open_zarr(store, chunks=None, consolidated=True, zarr_format=3)


def _nothing_done_yet(storage: Storage) -> xr.Dataset:
    """The cells of an archive whose first run has not published yet, laid out in memory."""
    if any(owner.startswith("results/") for owner in LogState.open(storage).owners()):
        raise ArchiveError(f"{RESULTS_FOLDER} is missing or damaged. {repair_advice(storage)}")
    Publisher(storage, memory := MemoryStore()).publish()
    return _open_zarr(memory)
