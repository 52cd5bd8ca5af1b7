"""Stored arrays as an xarray Dataset whose values are read only when they are used."""

from collections.abc import Mapping
from typing import Any

import xarray as xr
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing

from fsdask.archive.published.stored_arrays import StoredArrays


def lazy_dataset(
    arrays: StoredArrays, labels: Mapping[str, xr.Variable], attributes: Mapping[str, Any]
) -> xr.Dataset:
    """`labels` are the coordinates that are known without reading them."""
    variables = {}
    coordinates = dict(labels)
    for name, metadata in arrays.arrays.items():
        if name in labels:
            continue
        dims = arrays.dims(name)
        if dims == [name]:
            values = arrays.read(name)
            described = None if values.dtype == object else metadata["attributes"]
            coordinates[name] = xr.Variable(dims, values, described)
            continue
        chunks = {dim: arrays.chunk_length(name, dim) for dim in dims}
        encoding = {"chunks": tuple(chunks.values()), "preferred_chunks": chunks}
        values = indexing.LazilyIndexedArray(_LazyArray(arrays, name))
        variables[name] = xr.Variable(dims, values, metadata["attributes"], encoding)
    dataset: Any = xr.Dataset(variables, coordinates, attributes)
    return xr.open_dataset(dataset, engine=_Backend)


class _Backend(BackendEntrypoint):
    """Through a backend, xarray keeps values once they are read, and lets users change them."""

    def open_dataset(self, filename_or_obj: Any, *, drop_variables: Any = None) -> xr.Dataset:
        return filename_or_obj


class _LazyArray(BackendArray):
    def __init__(self, arrays: StoredArrays, name: str) -> None:
        self.shape = arrays.shape(name)
        self.dtype = arrays.dtype(name)
        self._arrays = arrays
        self._name = name

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[Any, ...]) -> Any:
        dims = self._arrays.dims(self._name)
        return self._arrays.read(self._name, **dict(zip(dims, key, strict=True)))
