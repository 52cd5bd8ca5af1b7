"""AnnData, as an .h5ad file. Only the chosen matrix and the two tables of annotations are read."""

import warnings
from typing import Any

import numpy as np

from fsdask.arrays import is_sparse
from fsdask.datasets.checks.size_limits import check_shape
from fsdask.datasets.formats.annotated import Axis, from_annotated_matrix
from fsdask.datasets.formats.base import file_format
from fsdask.datasets.loading.as_matrix import as_matrix
from fsdask.datasets.loading.file_access import File, library_errors, optional
from fsdask.datasets.loading.raw import RawData
from fsdask.datasets.options import Options
from fsdask.errors import DataError, unknown_name


@file_format(
    "h5ad", ".h5ad", ".anndata", options=("matrix", "feature_names"), layout="samples_in_rows"
)
def read_h5ad(file: File, options: Options) -> RawData:
    h5py = optional("h5py", "h5ad", file.source)
    with library_errors(file.source, "AnnData"), h5py.File(file.content, "r") as store:
        return from_anndata(store, options, file.source)


def from_anndata(store: Any, options: Options, source: str) -> RawData:
    """Read an open HDF5 file or Zarr group."""
    path = matrix_path(store, options, source)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about older layouts, which are read all the same
        values = _read(store[path], source)
        obs = _table(store, "obs", source)
        var = _table(store, {"raw/X": "raw/var", "raw.X": "raw.var"}.get(path, "var"), source)
    if is_sparse(values):
        values.check_format()
    X = as_matrix(values, f"{source}: {path}")
    samples = Axis(obs, "obs", obs.index, "obs_names")
    features = Axis(var, "var", var.index, "var_names")
    return from_annotated_matrix(source, path, X, samples, features, options)


def matrix_path(store: Any, options: Options, source: str) -> str:
    """Where the store has the matrix that the options choose."""
    matrix = options.matrix or "X"
    paths = {"X": "X", "raw": "raw.X" if "raw.X" in store else "raw/X"}
    paths |= {name: f"layers/{name}" for name in store.get("layers", ())}
    paths = {name: path for name, path in paths.items() if path in store}
    path = matrix if matrix in paths.values() else paths.get(matrix)
    if path is None:
        raise DataError(f"{source}: matrix: {unknown_name('layer', matrix, paths)}")
    return path


def _read(element: Any, source: str) -> Any:
    _check_size(element, source)
    return optional("anndata.io", "h5ad", source).read_elem(element)


def _check_size(element: Any, source: str) -> None:
    if hasattr(element, "shape"):
        check_shape(source, element.shape)
        return
    shape = element.attrs.get("shape", element.attrs.get("h5sparse_shape"))
    if shape is None:
        for name in element:
            _check_size(element[name], source)
    else:
        stored = max(element[part].size for part in ("data", "indices"))
        check_shape(source, tuple(shape), stored=stored)


def _table(store: Any, path: str, source: str) -> Any:
    import pandas as pd

    table = _read(store[path], source)
    if isinstance(table, pd.DataFrame):
        return table
    # Before anndata 0.7, a table was an array of records, with its categories kept in uns.
    frame = pd.DataFrame({name: list(table[name]) for name in table.dtype.names})
    frame = frame.set_index(frame.columns[0])
    for name in frame.columns:
        key = f"uns/{path}.{name}_categories" if path == "raw.var" else f"uns/{name}_categories"
        if key not in store:
            continue
        codes = frame[name].to_numpy()
        categories = np.atleast_1d(_read(store[key], source))
        if path == "obs" and name in store["var"].dtype.names:
            categories = np.arange(codes.max() + 1)  # those of var were written over those of obs
        frame[name] = pd.Categorical.from_codes(codes, pd.Index(categories, dtype=object))
    return frame
