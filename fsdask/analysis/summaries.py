"""Means and spreads over splits, one dataset at a time so that memory stays flat."""

from typing import Any

import numpy as np
import xarray as xr

from fsdask.archive.view import View
from fsdask.measures import Comparison


def accuracy_summary(cells: xr.Dataset) -> xr.DataArray:
    summary = _blank(cells, ("dataset", "algorithm", "k", "classifier")).rename("accuracy")
    for index in range(cells.sizes["dataset"] if summary.size else 0):
        values = cells["accuracy"][index].to_numpy()  # algorithm, repeat, fold, k, classifier
        known = ~np.isnan(values)
        count = known.sum(axis=(1, 2))
        mean = np.nansum(values, axis=(1, 2)) / np.where(count > 0, count, np.nan)
        squares = np.nansum((values - mean[:, np.newaxis, np.newaxis]) ** 2, axis=(1, 2))
        _set(summary, index, mean, np.sqrt(squares / np.where(count > 1, count - 1, np.nan)), count)
    return summary


def stability_summary(view: View, cells: xr.Dataset, comparison: Comparison) -> xr.DataArray:
    summary = _blank(cells, ("dataset", "algorithm", "k"))
    summary.attrs = {"against": comparison.against} | comparison.options
    datasets, algorithms, sizes = (summary[dim].to_numpy().tolist() for dim in summary.dims)
    for index, dataset in enumerate(datasets):
        X = view.data(dataset) if comparison.needs_data else None
        if comparison.needs_data and X is None:
            continue
        for row, by_size in enumerate(view.selections(dataset, algorithms, sizes)):
            for column, (runs, reference) in enumerate(by_size):
                if len(values := comparison.similarities(runs, reference, X)):
                    sd = values.std(ddof=1) if len(values) > 1 else np.nan
                    _set(summary, (index, row, column), values.mean(), sd, len(runs))
    return summary


def _blank(cells: xr.Dataset, dims: tuple[str, ...]) -> xr.DataArray:
    shape = [cells.sizes[dim] for dim in dims]
    coordinates: dict[Any, Any] = {
        name: (each.dims, _plain(each.to_numpy()))
        for name, each in cells.coords.items()
        if set(each.dims) <= set(dims) and name != "path"
    }
    coordinates["sd"] = (dims, np.full(shape, np.nan))
    coordinates["n_splits"] = (dims, np.zeros(shape, dtype=np.int64))
    return xr.DataArray(np.full(shape, np.nan), coordinates, dims)


def _plain(values: Any) -> Any:
    """NumPy's variable-length strings as objects, which pandas and netCDF both understand."""
    return values.astype(object) if values.dtype.kind == "T" else values


def _set(summary: xr.DataArray, index: Any, mean: Any, sd: Any, n_splits: Any) -> None:
    summary.data[index] = mean
    summary.coords.variables["sd"].data[index] = sd
    summary.coords.variables["n_splits"].data[index] = n_splits
