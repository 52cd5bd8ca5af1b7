"""Opening an archive for queries. Its readers are all that analysis and reports know of it.

They read values from results.zarr, and labels from the log. What is not in results.zarr, such as
the groups of a minimal archive, comes from the parts.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from fsdask.archive.data_parts import decode_covariates
from fsdask.archive.log import entries
from fsdask.archive.log.provenance import Provenance, read_provenance
from fsdask.archive.log.state import LogState
from fsdask.archive.published.cache import QueryCache
from fsdask.archive.published.cells import Cells
from fsdask.archive.published.coordinates import group_path, permutations_path
from fsdask.archive.published.groups_from_parts import PartsSource, check_parts, data_part, laid_out
from fsdask.archive.published.guarded_store import GuardedStore
from fsdask.archive.published.lazy_xarray import lazy_dataset
from fsdask.archive.published.planned_cells import DatasetPlans
from fsdask.archive.published.records_to_arrays import REFERENCE
from fsdask.archive.published.results_reader import ResultsReader, SplitPosition
from fsdask.archive.published.root import read_root, repair_advice
from fsdask.archive.published.shown_labels import ShownLabels
from fsdask.archive.published.stored_arrays import Source, StoredArrays, ZarrSource
from fsdask.archive.published.stored_dataset import StoredDataset
from fsdask.archive.published.training_inputs import TrainingInputs, read_training_inputs
from fsdask.archive.published.variables import Status
from fsdask.archive.published.zarr_metadata import RESULTS_FOLDER, Metadata, group_of
from fsdask.archive.storage.folder import Storage
from fsdask.errors import ArchiveError
from fsdask.records import BULKY_FIELDS, EffectRecord, Records
from fsdask.resampling import reference_split
from fsdask.targets import Target

_LABELLED_AXES = ("dataset", "algorithm", "k", "classifier")
_BYTES_OF_METADATA = 20_000  # roughly, of one group


class PublishedReader(ResultsReader):
    """The archive as it was last published, without the labels that have been dropped."""

    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self.cache = QueryCache()
        self._root = read_root(storage)
        self._log = LogState.open(storage)  # after the root, so that it is not behind it
        if not self._log.length:
            entries.require(storage)
        if self._root is not None:
            root = self._root
            self._check_against_log(root)
            stored = storage.zarr_store(RESULTS_FOLDER, read_only=True)
            self._store: Any = GuardedStore(stored, storage.location, _members(root))
        elif self._log.was_published:
            raise ArchiveError(f"{RESULTS_FOLDER} is missing or damaged. {repair_advice(storage)}")
        else:
            self._store, root = laid_out(self._log, None)
        self._attributes = root["attributes"]
        # Whether the log has results that are not published yet.
        self.lags = self._log.last_results >= self._attributes["log_entries"]
        self._published = _arrays_by_group(root)
        self._has_groups = not (
            self._root is None or self._log.is_minimal or self._attributes.get("minimal")
        )

        own = self._published[""]
        self._shown = ShownLabels(self._log, {name: each["shape"][0] for name, each in own.items()})
        self._datasets = self._shown.log.bindings["dataset"]
        self._arrays = self._on_shown_axes(ZarrSource(self._store, "", own), own)
        self.cells = self._shown.cells  # all of them, in the archive's order
        self._positions = {
            axis: {label: index for index, label in enumerate(self.cells.labels(axis))}
            for axis in _LABELLED_AXES
        }

    def _check_against_log(self, root: Metadata) -> None:
        storage = self.storage
        entries.check_format(storage, root["attributes"]["format_version"])
        covered = root["attributes"]["log_entries"]
        if not self._log.began_as(covered, root["attributes"]["log_checksum"]):
            raise ArchiveError(
                f"{RESULTS_FOLDER} was not made from this archive's log, or the log has lost "
                f"entries. {repair_advice(storage)}"
            )
        if self._log.last_replacement >= covered:
            raise ArchiveError(
                f"{RESULTS_FOLDER} still shows results that have been replaced. If no run is "
                f"writing, it is out of date. {repair_advice(storage)}"
            )

    def is_current(self) -> bool:
        """Whether nothing has been written since it was opened, and no part was found missing."""
        log = self._log
        return not log.damaged and not log.has_grown() and read_root(self.storage) == self._root

    def dataset(self, label: str) -> StoredDataset | None:
        arrays = self._details(label)
        if arrays is None:
            return None
        return StoredDataset(label, self.target_kind(label), arrays, self.cache, self._positions)

    def target_kind(self, dataset: str) -> type[Target]:
        return self._log.target_kind(self._log.bindings["dataset"][dataset])

    def permutations(self, dataset: str) -> list["PermutationReader"]:
        """A reader for each permutation of the dataset's labels."""
        group = self._group(dataset, permuted=True)
        if group is None:
            return []
        return [PermutationReader(self, group, n) for n in range(group.sizes["permutation"])]

    def n_failed_permuted_trials(self, dataset: str, cells: Cells) -> int:
        """The trials of all permutations together that have a failed cell."""
        group = self._group(dataset, permuted=True)
        if group is None:
            return 0
        status = group.read("status", **self._wanted(cells, "algorithm", "k"))
        return int((status == Status.failed).any(axis=-1).sum())

    @property
    def sources(self) -> dict[str, str]:
        """Each dataset's name in its study, which all the points of a grid share."""
        return self.cells.tables["dataset"]

    @cached_property
    def n_features(self) -> dict[str, int]:
        return {label: each.about["n_features"] for label, each in self._datasets.items()}

    @cached_property
    def provenance(self) -> Provenance:
        return read_provenance(self._shown.log)

    def positive(self, dataset: str) -> str | None:
        """The positive class that a study last named for the dataset."""
        return self._log.positives.get(dataset)

    def is_preprocessed(self, dataset: str) -> bool:
        return self._datasets[dataset].is_preprocessed

    def covariates(self, dataset: str) -> dict[str, Any]:
        """Each covariate's values, by name. Like the effects, they are read from their part."""
        binding = self._datasets[dataset]
        if "covariates" not in binding.definition["data"] or self._details(dataset) is None:
            return {}
        return self.cache.get(
            ("covariates", dataset),
            lambda: decode_covariates(data_part(self._log, binding)),
            lambda found: sum(each.nbytes for each in found.values()),
        )

    def training_inputs(self, dataset: str) -> TrainingInputs:
        return read_training_inputs(self.storage, dataset)

    def effects(self, dataset: str) -> EffectRecord | None:
        """The features' effects after preprocessing, if they are stored.

        They are read from their part. In results.zarr, an earlier release would take an array
        that it does not know for damage.
        """
        binding = self._datasets[dataset]
        reference = reference_split(binding.about["n_samples"], binding.definition["seed"])
        records = Records(self._log.effects(binding.about["data_key"]), nested=False)
        return records.effects(reference.key)

    def choices(
        self, dataset: str, algorithm: str, sizes: list[int]
    ) -> dict[int, dict[SplitPosition, int]]:
        """By k, the index of the candidate behind each published selection of `tuned`.

        Like the effects, they are read from the parts.
        """
        binding = self._datasets[dataset]
        method = self._shown.log.bindings["algorithm"][algorithm]
        stored = self._log.records(binding.about["data_key"], method.key, skip=BULKY_FIELDS)
        records = Records(stored, nested=method.definition["nested"])
        splits = self._log.splits(binding.key)
        check_parts(self._log)

        # The parts may also hold the splits of other labels, and results not yet published.
        cells = replace(self.cells, algorithms=[algorithm], sizes=sizes)
        [has_selection] = self.has_selection(dataset, cells)
        [has_reference] = self.has_reference(dataset, cells)
        choices: dict[int, dict[SplitPosition, int]] = {k: {} for k in sizes}
        for column, k in enumerate(sizes):
            places = [tuple(each) for each in np.argwhere(has_selection[..., column]).tolist()]
            if has_reference[column]:
                places.append(())
            for place in places:
                split = splits.get((place[0], place[1]) if place else REFERENCE)
                record = records.selection(split.key, k) if split else None
                if record and record.choice is not None:
                    choices[k][place] = int(record.choice[0])
        return choices

    def horizon(self, dataset: str) -> float | None:
        """The time at which a dataset's risks of an event are judged, if it has any."""
        stored = self.dataset(dataset)
        return None if stored is None else stored.target.horizon

    def coordinates(self, cells: Cells, axes: Collection[str]) -> dict[str, tuple[str, Any]]:
        """The (axis, values) that label an answer: the labels themselves, and what describes them.

        For example, the algorithm axis also has each one's selector and the parameters of any grid.
        """
        coordinates = {}
        for name, each in self._shown.coordinates.items():
            axis = str(each.dims[0])
            if axis in axes and name != "path":
                coordinates[name] = axis, each.to_numpy()[self._indices(axis, cells)]
        return coordinates

    def to_xarray(self, dataset: str | None, permuted: bool) -> xr.Dataset | None:
        """The stored arrays, to hand to a user. None if they are not published."""
        labels = {name: each.copy() for name, each in self._shown.coordinates.items()}
        if dataset is None:
            attributes = dict(self._attributes)
            del attributes["coordinates"]  # Zarr's note of them, which xarray does not show
            unused = {name for name in self._arrays.arrays if len(self._arrays.dims(name)) == 1}
            own = {name: each for name, each in self._arrays.arrays.items() if name not in unused}
            return lazy_dataset(replace(self._arrays, arrays=own), labels, attributes)
        arrays = self._group(dataset, permuted)
        if arrays is None:
            return None
        if not self._has_groups:  # made now, as the parts may be gone by the time it is used
            store, document = laid_out(self._log, dataset, permuted)
            arrays = replace(arrays, source=ZarrSource(store, "", _members(document)))
        shared = {name: labels[name] for name in arrays.sizes if name in self._shown.places}
        return lazy_dataset(arrays, shared, {"dataset": dataset})

    def _results(self, dataset: str) -> tuple[StoredArrays, str, int]:
        return self._arrays, "dataset", self._positions["dataset"][dataset]

    def _details(self, dataset: str) -> StoredArrays | None:
        return self._group(dataset, permuted=False)

    def _group(self, dataset: str, permuted: bool) -> StoredArrays | None:
        """A dataset's group or that of its permutations, or None before it is first published."""
        key = "group", dataset, permuted
        return self.cache.get(
            key, lambda: self._open(dataset, permuted), lambda _: _BYTES_OF_METADATA
        )

    def _open(self, dataset: str, permuted: bool) -> StoredArrays | None:
        binding = self._datasets[dataset]
        n_permutations = self._shown.n_permutations.get(dataset, 0)
        if permuted and not n_permutations:
            return None
        if self._has_groups:
            path = permutations_path(group_path(binding)) if permuted else group_path(binding)
            own = self._published.get(path)
            if own is None:
                return None
            arrays = self._on_shown_axes(ZarrSource(self._store, path, own), own)
        else:
            group = group_of(DatasetPlans.of(self._log, binding), permuted)
            if group is None:
                return None
            source = PartsSource(self._log, group, permuted, self.cache)
            arrays = self._on_shown_axes(source, group.arrays)
        if not permuted:
            return arrays
        numbers = np.arange(min(n_permutations, arrays.sizes["permutation"]))
        return replace(arrays, places={**arrays.places, "permutation": numbers})

    def _on_shown_axes(self, source: Source, arrays: dict[str, Metadata]) -> StoredArrays:
        return StoredArrays(source=source, arrays=arrays, places=self._shown.places)


class PermutationReader(ResultsReader):
    """One permutation of one dataset, which reads as if its labels were the true ones."""

    def __init__(self, true: PublishedReader, group: StoredArrays, number: int) -> None:
        self.cache = true.cache
        self.permutation: int = number
        self._positions = true._positions
        self._true = true
        self._group = group

    def dataset(self, label: str) -> StoredDataset | None:
        arrays = self._true._details(label)
        if arrays is None:
            return None
        kind = self._true.target_kind(label)
        return StoredDataset(label, kind, arrays, self.cache, self._positions, self._details(label))

    def _details(self, dataset: str) -> StoredArrays:
        return self._group.at(permutation=self.permutation)

    def _results(self, dataset: str) -> tuple[StoredArrays, str, int]:
        return self._group, "permutation", self.permutation


def _members(document: Metadata) -> dict[str, Metadata]:
    return document["consolidated_metadata"]["metadata"]


def _arrays_by_group(root: Metadata) -> dict[str, dict[str, Metadata]]:
    """The metadata of every array, by the path of its group and then by its name."""
    groups: defaultdict[str, dict[str, Metadata]] = defaultdict(dict)
    for path, metadata in _members(root).items():
        if metadata["node_type"] == "array":
            group, _, name = path.rpartition("/")
            groups[group][name] = metadata
    return dict(groups)
