"""Means and spreads over splits, one dataset at a time so that memory stays flat."""

from typing import Any

import numpy as np
import xarray as xr

from fsdask.archive.view import View
from fsdask.measures import Comparison


def accuracy_summary(cells: xr.Dataset) -> xr.Dataset:
    summary = _blank(cells, "accuracy", ("dataset", "algorithm", "k", "classifier"))
    for index in range(cells.sizes["dataset"] if summary["sd"].size else 0):
        values = cells["accuracy"][index].to_numpy()  # algorithm, repeat, fold, k, classifier
        known = ~np.isnan(values)
        count = known.sum(axis=(1, 2))
        mean = np.nansum(values, axis=(1, 2)) / np.where(count > 0, count, np.nan)
        squares = np.nansum((values - mean[:, np.newaxis, np.newaxis]) ** 2, axis=(1, 2))
        _set(summary, index, mean, np.sqrt(squares / np.where(count > 1, count - 1, np.nan)), count)
    return summary


def stability_summary(view: View, cells: xr.Dataset, comparison: Comparison) -> xr.Dataset:
    summary = _blank(cells, comparison.name, ("dataset", "algorithm", "k"))
    summary[comparison.name].attrs = {"against": comparison.against} | comparison.options
    datasets, algorithms, sizes = (summary[dim].to_numpy().tolist() for dim in summary["sd"].dims)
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


def with_plain_labels(cells: xr.Dataset) -> xr.Dataset:
    """NumPy's variable-length strings as objects, which all of xarray and pandas understand."""
    texts = {name: each for name, each in cells.coords.items() if each.dtype.kind == "T"}
    return cells.assign_coords(
        {name: (each.dims, each.to_numpy().astype(object)) for name, each in texts.items()}
    )


def _blank(cells: xr.Dataset, name: str, dims: tuple[str, ...]) -> xr.Dataset:
    shape = [cells.sizes[dim] for dim in dims]
    coordinates: dict[Any, Any] = {
        label: (each.dims, each.to_numpy())
        for label, each in with_plain_labels(cells).coords.items()
        if set(each.dims) <= set(dims) and label != "path"
    }
    coordinates["n_splits"] = (dims, np.zeros(shape, dtype=np.int64))
    return xr.Dataset({each: (dims, np.full(shape, np.nan)) for each in (name, "sd")}, coordinates)


def _set(summary: xr.Dataset, index: Any, mean: Any, sd: Any, n_splits: Any) -> None:
    for name, value in zip([*summary.data_vars, "n_splits"], (mean, sd, n_splits), strict=True):
        summary.variables[name].data[index] = value
