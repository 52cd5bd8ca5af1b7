"""Working out the Zarr 3 metadata of results.zarr from the log: groups, shapes and chunks.

Readers and other writers may have read less of the log, and must still agree on where each value
is. So axes only grow at their ends, and an array's chunk shape depends only on the first log
entries that concern it.
"""

import json
import math
from dataclasses import dataclass
from typing import Any

from fsdask.archive.log.state import Binding, LogState
from fsdask.archive.parts import Part, data_owner, permutations_owner, splits_owner
from fsdask.archive.published.coordinates import (
    group_path,
    permutations_path,
    permuted_axes,
    root_coordinates,
    shared_axes,
)
from fsdask.archive.published.variables import (
    DATA,
    DETAILS,
    PERMUTED_INPUTS,
    RESULTS,
    SPLITS,
    Status,
    Variable,
)

RESULTS_FOLDER = "results.zarr"
_VALUES_PER_CHUNK = 2**21
_LABELS_PER_CHUNK = 4096

Metadata = dict[str, Any]


@dataclass(frozen=True)
class Group:
    """A Zarr group: the root, or that of one dataset or of its permutations."""

    path: str  # empty for the root
    lengths: dict[str, int]  # by dimension
    arrays: dict[str, Metadata]  # by name
    coordinates: dict[Variable, list[Any]]
    attributes: dict[str, Any]

    def metadata(self, members: dict[str, Metadata] | None) -> Metadata:
        """The content of the group's zarr.json, with its members' metadata consolidated in it."""
        consolidated = {"kind": "inline", "must_understand": False, "metadata": members or {}}
        return {
            "zarr_format": 3,
            "node_type": "group",
            "attributes": self.attributes,
            "consolidated_metadata": consolidated,
        }


def root_group(log: LogState) -> Group:
    coordinates = root_coordinates(log)
    lengths = {each.dims[0]: len(values) for each, values in coordinates.items()}
    first_plan = log.plans[0]
    chunk_lengths = _chunk_lengths(list(first_plan.datasets.values()), len(first_plan.classifiers))
    chunk_lengths["dataset"] = 1
    arrays = {each.name: _label_array(each, lengths) for each in coordinates}
    for each in RESULTS:
        arrays[each.name] = _array(each, ("dataset", *each.dims), lengths, chunk_lengths)
    attributes = {
        "format_version": log.format,
        "log_entries": log.content_length,
        "log_checksum": log.checksums[log.content_length - 1],
        "runs": json.dumps(list(log.runs.values())),
        "coordinates": " ".join(each.name for each in coordinates if each.name != each.dims[0]),
    }
    if log.is_minimal:
        attributes["minimal"] = True
    if log.positives:
        attributes["positive"] = json.dumps(log.positives)
    return Group("", lengths, arrays, coordinates, attributes)


def dataset_group(log: LogState, dataset: Binding) -> Group | None:
    """A dataset's group, or None until its data and splits have been stored."""
    if not log.has_inputs(dataset):
        return None
    coordinates = shared_axes(log)
    splits = log.parts(splits_owner(dataset.key))
    owners = log.all_result_owners(dataset, permuted=False)
    lengths, chunk_lengths = _array_and_chunk_lengths(log, dataset, coordinates, splits, owners)
    arrays = {each.name: _label_array(each, lengths) for each in coordinates}
    for each in (*DATA, *SPLITS, *DETAILS):
        if not each.needs or each.needs in lengths:
            arrays[each.name] = _array(each, each.dims, lengths, chunk_lengths)
    return Group(group_path(dataset), lengths, arrays, coordinates, {"dataset": dataset.label})


def permutations_group(log: LogState, dataset: Binding) -> Group | None:
    """The group of a dataset's permutations, or None if none have their splits stored."""
    splits = log.parts(permutations_owner(dataset.key))
    if not splits or not log.n_permutations(dataset) or not log.has_inputs(dataset):
        return None
    coordinates = permuted_axes(log, dataset)
    owners = log.all_result_owners(dataset, permuted=True)
    lengths, chunk_lengths = _array_and_chunk_lengths(log, dataset, coordinates, splits, owners)
    chunk_lengths["permutation"] = 1
    arrays = {each.name: _label_array(each, lengths) for each in coordinates}
    for each in (*PERMUTED_INPUTS, *DETAILS, *RESULTS):
        if not each.needs or each.needs in lengths:
            arrays[each.name] = _array(each, ("permutation", *each.dims), lengths, chunk_lengths)
    path = permutations_path(group_path(dataset))
    return Group(path, lengths, arrays, coordinates, {"dataset": dataset.label})


def _array_and_chunk_lengths(
    log: LogState,
    dataset: Binding,
    coordinates: dict[Variable, list[Any]],
    splits: list[Part],
    result_owners: list[str],
) -> tuple[dict[str, int], dict[str, int]]:
    """The length of each dimension in a group's arrays, and its length in their chunks."""
    data = log.parts(data_owner(dataset.about["data_key"]))
    results = [part for owner in result_owners for part in log.parts(owner)]
    extent: dict[str, int] = {}
    for part in (*data, *splits, *results):
        for dim, length in part.extent.items():
            extent[dim] = max(length, extent.get(dim, 0))

    n_features = extent["feature"]
    lengths = extent | {each.name: len(values) for each, values in coordinates.items()}
    lengths["rank"] = n_features
    first_plan = next(
        plan for plan in log.plans if plan.entry >= dataset.entry and dataset.label in plan.datasets
    )
    chunk_lengths = _chunk_lengths(
        [first_plan.datasets[dataset.label]], len(first_plan.classifiers)
    )
    chunk_lengths |= data[0].extent | splits[0].extent | {"rank": n_features, "member": n_features}
    return lengths, chunk_lengths


def _chunk_lengths(extents: list[dict[str, Any]], n_classifiers: int) -> dict[str, int]:
    """Chunk lengths that fit the first plan, and leave room for a small study to grow."""
    k_values = {k for each in extents for k in each["k"]}
    return {
        "algorithm": 16,
        "repeat": max(10, *(each["repeats"] for each in extents)),
        "fold": max(each["folds"] for each in extents),
        "k": max(8, len(k_values)),
        "classifier": max(2, n_classifiers),
        "position": max(50, *k_values),
    }


def _label_array(variable: Variable, lengths: dict[str, int]) -> Metadata:
    return _array(variable, variable.dims, lengths, {variable.dims[0]: _LABELS_PER_CHUNK})


def _array(
    variable: Variable,
    dims: tuple[str, ...],
    lengths: dict[str, int],
    chunk_lengths: dict[str, int],
) -> Metadata:
    """An array's metadata. Chunks that are too large are halved, from the first axis on."""
    chunks = [max(1, chunk_lengths[dim]) for dim in dims]
    for axis in range(len(chunks)):
        while chunks[axis] > 1 and math.prod(chunks) > _VALUES_PER_CHUNK:
            chunks[axis] = math.ceil(chunks[axis] / 2)
    attributes: dict[str, Any] = {"long_name": variable.meaning}
    if variable.name == "status":
        attributes["flag_values"] = [flag.value for flag in Status]
        attributes["flag_meanings"] = " ".join(flag.name for flag in Status)
    if variable.dtype == "string":
        encoding = {"name": "vlen-utf8", "configuration": {}}
    else:
        encoding = {"name": "bytes", "configuration": {"endian": "little"}}
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": [lengths[dim] for dim in dims],
        "dimension_names": list(dims),
        "data_type": variable.dtype,
        "fill_value": variable.fill,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunks}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
        "codecs": [encoding, {"name": "zstd", "configuration": {"level": 1, "checksum": True}}],
        "attributes": attributes,
    }
