"""The arrays of a Zarr group as queries see them, on the axes that the whole archive shares.

A stored axis may end early, as a dataset's group need not grow when other datasets' results do. It
may also hold labels that are dropped or not published yet. So each array is read through a table of
where its shown labels are stored, and has its fill value beyond its end.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import zarr
from zarr.abc.store import Store
from zarr.storage import StorePath

from fsdask.archive.published.zarr_metadata import Metadata
from fsdask.arrays import Integers

Index = int | slice | Integers  # along one axis; an int removes that axis


class Source(Protocol):
    """Where the values of a group's arrays come from."""

    def read(self, name: str, key: tuple[Index, ...]) -> Any:
        """Part of an array. Each axis is indexed on its own, within the stored shape."""


@dataclass(frozen=True)
class ZarrSource:
    """Opens each array from metadata that is at hand, so only chunks are fetched."""

    store: Store
    path: str  # of the group
    arrays: Mapping[str, Metadata]

    def read(self, name: str, key: tuple[Index, ...]) -> Any:
        path = StorePath(self.store, f"{self.path}/{name}".lstrip("/"))
        array: Any = zarr.Array.from_dict(path, dict(self.arrays[name]))
        if any(isinstance(each, np.ndarray) for each in key):
            return array.oindex[key]
        return array[key]


@dataclass(frozen=True, kw_only=True)
class StoredArrays:
    """Nothing is read until it is asked for, and nothing is kept."""

    source: Source
    arrays: Mapping[str, Metadata]  # by name
    places: Mapping[str, Integers]  # by shared axis, where each shown label is stored
    fixed: Mapping[str, int] = field(default_factory=dict)  # axes that `at` has removed

    def __contains__(self, name: str) -> bool:
        return name in self.arrays

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The length of each axis, as it is shown."""
        stored = {
            dim: length
            for array in self.arrays.values()
            for dim, length in zip(array["dimension_names"], array["shape"], strict=True)
        }
        return {
            dim: len(self.places[dim]) if dim in self.places else length
            for dim, length in stored.items()
        }

    def at(self, **indices: int) -> "StoredArrays":
        """The arrays at one place along some axes, such as those of one permutation."""
        return replace(self, fixed={**self.fixed, **indices})

    def dims(self, name: str) -> list[str]:
        return [dim for dim in self.arrays[name]["dimension_names"] if dim not in self.fixed]

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(self.sizes[dim] for dim in self.dims(name))

    def dtype(self, name: str) -> np.dtype[Any]:
        kind = self.arrays[name]["data_type"]
        if kind != "string":
            return np.dtype(kind)
        # The labels of an axis are objects, which all of xarray and pandas understand.
        return np.dtype(object) if self.dims(name) == [name] else np.dtypes.StringDType()

    def chunk_length(self, name: str, dim: str) -> int:
        array = self.arrays[name]
        chunks = array["chunk_grid"]["configuration"]["chunk_shape"]
        return int(chunks[array["dimension_names"].index(dim)])

    def same_chunk(self, name: str, dim: str, index: int) -> slice:
        """The indices along a shared axis that are stored in the same chunk as one of them."""
        places = self.places[dim]
        length = self.chunk_length(name, dim)
        first = places[index] // length * length
        return slice(*places.searchsorted([first, first + length]).tolist())

    def read(self, name: str, /, **indices: Index) -> Any:
        """An array, or the part of it at some indices, which count the labels that are shown."""
        array = self.arrays[name]
        indices = {**indices, **self.fixed}
        wanted = []  # by axis, the stored indices
        for dim, length in zip(array["dimension_names"], array["shape"], strict=True):
            places = self.places[dim] if dim in self.places else np.arange(length)
            wanted.append(places[indices.get(dim, slice(None))])
        shape = [len(each) for each in wanted if each.ndim]
        wanted = [np.atleast_1d(each) for each in wanted]
        stored = [each < length for each, length in zip(wanted, array["shape"], strict=True)]

        if all(each.size and each.all() for each in stored):
            values = self.source.read(name, tuple(map(_as_slice, wanted)))
            return values.astype(self.dtype(name), copy=False).reshape(shape)
        fill = np.nan if array["fill_value"] == "NaN" else array["fill_value"]
        values = np.full([len(each) for each in wanted], fill, self.dtype(name))
        if all(each.any() for each in stored):
            key = tuple(_as_slice(each[mask]) for each, mask in zip(wanted, stored, strict=True))
            values[np.ix_(*stored)] = self.source.read(name, key)
        return values.reshape(shape)


def _as_slice(indices: Integers) -> Index:
    """A slice if the indices follow on from each other, since Zarr reads those much faster."""
    start = int(indices[0])
    if len(indices) == 1 or (np.diff(indices) == 1).all():
        return slice(start, start + len(indices))
    return indices
