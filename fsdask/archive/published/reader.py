"""Opening an archive for queries. Its readers are all that analysis and reports know of it.

They read results.zarr, and take from the log and the parts the little that is not there.
"""

import json
from collections.abc import Collection
from functools import cached_property
from typing import Any

import xarray as xr
from zarr.abc.store import Store
from zarr.storage import MemoryStore

from fsdask.archive.log import entries
from fsdask.archive.log.provenance import Provenance, read_provenance
from fsdask.archive.log.state import LogState
from fsdask.archive.published.cache import QueryCache
from fsdask.archive.published.cells import Cells
from fsdask.archive.published.coordinates import permutations_path
from fsdask.archive.published.publisher import Publisher
from fsdask.archive.published.results_reader import ResultsReader
from fsdask.archive.published.root import damage_explained, read_root, repair_advice
from fsdask.archive.published.stored_dataset import StoredDataset
from fsdask.archive.published.variables import DATA, Status
from fsdask.archive.published.zarr_metadata import RESULTS_FOLDER, Metadata
from fsdask.archive.storage.folder import Storage
from fsdask.errors import ArchiveError
from fsdask.records import EffectRecord, Records
from fsdask.resampling import reference_split

_LABELLED_AXES = ("dataset", "algorithm", "k", "classifier")
_GROWING = ("algorithm", "repeat", "fold", "k", "classifier", "position")


class PublishedReader(ResultsReader):
    """The archive as it was last published."""

    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self.cache = QueryCache()
        entries.require(storage)
        self.lags = False  # whether the log has results that are not published yet
        self._groups: Collection[str] = ()  # the paths of those that are published
        self._root = read_root(storage)
        self._log = LogState.open(storage)  # after the root, so that it is not behind it
        if self._root is None:
            self._arrays = _nothing_done_yet(storage)
        else:
            self._check_against_log(self._root)
            self._groups = self._root["consolidated_metadata"]["metadata"]
            self._arrays = self._read("")
        labels = {axis: self._arrays.indexes[axis].tolist() for axis in _LABELLED_AXES}
        self._positions = {
            axis: {label: index for index, label in enumerate(own)} for axis, own in labels.items()
        }
        self.cells = Cells(  # all of them, in the archive's order
            datasets=labels["dataset"],
            algorithms=labels["algorithm"],
            sizes=labels["k"],
            classifiers=labels["classifier"],
            n_repeats=self._arrays.sizes["repeat"],
            n_folds=self._arrays.sizes["fold"],
        )

    def _check_against_log(self, root: Metadata) -> None:
        storage = self.storage
        entries.check_format(storage, root["attributes"]["format_version"])
        covered = root["attributes"]["log_entries"]
        if self._log.last_replacement >= covered:
            raise ArchiveError(
                f"{RESULTS_FOLDER} still shows results that have been replaced. If no run is "
                f"writing, it is out of date. {repair_advice(storage)}"
            )
        self.lags = self._log.last_results >= covered

    def is_current(self) -> bool:
        """Whether nothing has been written since it was opened."""
        return (
            self._root is not None
            and not self.lags
            and not self._log.has_grown()
            and read_root(self.storage) == self._root
        )

    def dataset(self, label: str) -> StoredDataset | None:
        arrays = self._details(label)
        return None if arrays is None else StoredDataset(arrays)

    def permutations(self, dataset: str) -> list["PermutationReader"]:
        """A reader for each permutation of the dataset's labels."""

        def readers() -> list[PermutationReader]:
            group = self._permuted(dataset)
            if group is None:
                return []
            # The group is published before the root, so its axes may already be longer.
            group = group.isel({dim: slice(self._arrays.sizes[dim]) for dim in _GROWING})
            return [PermutationReader(self, group, n) for n in range(group.sizes["permutation"])]

        return self.cache.get(("permutations", dataset), readers, lambda each: 20_000 * len(each))

    def n_failed_permuted_trials(self, dataset: str, cells: Cells) -> int:
        """The trials of all permutations together that have a failed cell."""
        group = self._permuted(dataset)
        if group is None:
            return 0
        status = group["status"].sel(algorithm=cells.algorithms, k=cells.sizes)
        return int((status == Status.failed).any("k").sum())

    @cached_property
    def sources(self) -> dict[str, str]:
        """Each dataset's name in its study, which all the points of a grid share."""
        return self._by_dataset("source")

    @cached_property
    def n_features(self) -> dict[str, int]:
        return self._by_dataset("n_features")

    def provenance(self) -> Provenance:
        return read_provenance(self.storage, self.sources)

    def positive(self, dataset: str) -> str | None:
        """The positive class that a study last named for the dataset."""
        return json.loads(self._arrays.attrs.get("positive", "{}")).get(dataset)

    def is_preprocessed(self, dataset: str) -> bool:
        return self._log.bindings["dataset"][dataset].is_preprocessed

    def effects(self, dataset: str) -> EffectRecord | None:
        """The features' effects after preprocessing, if they are stored.

        They are read from their part. In results.zarr, an earlier release would take an array
        that it does not know for damage.
        """
        binding = self._log.bindings["dataset"][dataset]
        reference = reference_split(binding.about["n_samples"], binding.definition["seed"])
        records = Records(self._log.effects(binding.about["data_key"]), nested=False)
        return records.effects(reference.key)

    def coordinates(self, cells: Cells, axes: Collection[str]) -> dict[str, tuple[str, Any]]:
        """The (axis, values) that label an answer: the labels themselves, and what describes them.

        For example, the algorithm axis also has each one's selector and the parameters of any grid.
        """
        coordinates = {}
        for name, each in _with_plain_labels(self._arrays.coords.to_dataset()).coords.items():
            axis = str(each.dims[0])
            if axis in axes and name != "path":
                coordinates[str(name)] = axis, each.to_numpy()[self._indices(axis, cells)]
        return coordinates

    def to_xarray(self, dataset: str | None, permuted: bool) -> xr.Dataset | None:
        """The stored arrays as they are, to hand to a user. None if they are not published."""
        if dataset is None:
            return _with_plain_labels(self._arrays)
        arrays = self._permuted(dataset) if permuted else self._details(dataset)
        return None if arrays is None else _with_plain_labels(arrays)

    def _results(self, dataset: str) -> xr.Dataset:
        return self._arrays.isel(dataset=self._positions["dataset"][dataset])

    def _details(self, dataset: str) -> xr.Dataset | None:
        return self._open(self._paths[dataset])

    def _permuted(self, dataset: str) -> xr.Dataset | None:
        return self._open(permutations_path(self._paths[dataset]))

    def _open(self, path: str) -> xr.Dataset | None:
        """A dataset's group or that of its permutations, or None before it is first published."""
        if path not in self._groups:
            return None
        return self.cache.get(path, lambda: self._read(path), _bytes_of_data)

    def _read(self, path: str) -> xr.Dataset:
        folder = f"{RESULTS_FOLDER}/{path}".rstrip("/")
        try:
            with damage_explained(self.storage):
                return _open_zarr(self.storage.zarr_store(folder, read_only=True))
        except (FileNotFoundError, ValueError) as error:
            raise ArchiveError(f"{folder} is damaged. {repair_advice(self.storage)}") from error

    @cached_property
    def _paths(self) -> dict[str, str]:
        return self._by_dataset("path")

    def _by_dataset(self, name: str) -> dict[str, Any]:
        return dict(zip(self.cells.datasets, self._arrays[name].to_numpy().tolist(), strict=True))


class PermutationReader(ResultsReader):
    """One permutation of one dataset, which reads as if its labels were the true ones."""

    def __init__(self, true: PublishedReader, group: xr.Dataset, number: int) -> None:
        self.cache = true.cache
        self.permutation = number
        self._positions = true._positions
        self._true = true
        self._group = group

    def dataset(self, label: str) -> StoredDataset | None:
        arrays = self._true._details(label)
        return None if arrays is None else StoredDataset(arrays, self._own)

    def _details(self, dataset: str) -> xr.Dataset | None:
        return self._own

    def _results(self, dataset: str) -> xr.Dataset:
        return self._own

    @cached_property
    def _own(self) -> xr.Dataset:
        return self._group.isel(permutation=self.permutation, drop=True)


def _with_plain_labels(arrays: xr.Dataset) -> xr.Dataset:
    """NumPy's variable-length strings as objects, which all of xarray and pandas understand."""
    texts = {name: each for name, each in arrays.coords.items() if each.dtype.kind == "T"}
    return arrays.assign_coords(
        {name: (each.dims, each.to_numpy().astype(object)) for name, each in texts.items()}
    )


def _bytes_of_data(group: xr.Dataset) -> int:
    """The size of what xarray keeps in memory once it has been read."""
    return sum(group[each.name].nbytes for each in DATA if each.name in group)


def _open_zarr(store: Store) -> xr.Dataset:
    return xr.open_zarr(store, chunks=None, consolidated=True, zarr_format=3)


def _nothing_done_yet(storage: Storage) -> xr.Dataset:
    """The cells of an archive whose first run has not published yet, laid out in memory."""
    if LogState.open(storage).was_published:
        raise ArchiveError(f"{RESULTS_FOLDER} is missing or damaged. {repair_advice(storage)}")
    memory = MemoryStore()
    Publisher(storage, memory).publish()
    return _open_zarr(memory)
