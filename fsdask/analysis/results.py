"""The results of an archive, and the queries on them."""

import warnings
from collections.abc import Iterable
from os import PathLike
from typing import Any

import numpy as np
import xarray as xr

from fsdask.analysis.summaries import accuracy_summary, stability_summary, with_plain_labels
from fsdask.archive.census import Census, take_census
from fsdask.archive.locations import open_storage
from fsdask.archive.stamp import damage_explained
from fsdask.archive.view import View
from fsdask.errors import FsdaskWarning, QueryError, unknown_name
from fsdask.measures import MEASURES, Comparison

Labels = str | Iterable[str] | None
Sizes = int | Iterable[int] | None


def open_results(archive: str | PathLike[str]) -> "Results":
    """Open an archive for queries. It may be unfinished, or still being written."""
    return Results(archive)


class Results:
    """Queries on an archive. Each reads the archive as it is at that moment.

    A query gives the mean over splits, and in the coordinate `n_splits` how many it rests on.
    `dataset`, `algorithm` and `k` each take a label or a list, and limit what is read.
    """

    def __init__(self, archive: str | PathLike[str]) -> None:
        self._storage = open_storage(archive)
        self._sizes = View(self._storage).cells.sizes

    def __repr__(self) -> str:
        sizes = ", ".join(f"{d}: {self._sizes[d]}" for d in ("dataset", "algorithm", "k"))
        return f"<Results in {self._storage.location} ({sizes})>"

    def to_xarray(self, dataset: str | None = None) -> xr.Dataset:
        """The values of every split, unread until used; or, given a label, that dataset's own."""
        view = self._view()
        if dataset is None:
            return with_plain_labels(view.cells)
        _narrowed(view.cells, dataset=dataset)
        if (details := view.details(dataset)) is None:
            raise QueryError(f"nothing is stored for {dataset!r} yet. Run its study again.")
        return with_plain_labels(details)

    def accuracy(
        self,
        *,
        dataset: Labels = None,
        algorithm: Labels = None,
        k: Sizes = None,
        classifier: Labels = None,
    ) -> xr.DataArray:
        """The fraction of test rows predicted right, by (dataset, algorithm, k, classifier)."""
        where = {"dataset": dataset, "algorithm": algorithm, "k": k, "classifier": classifier}
        return self._summary("accuracy", where)["accuracy"]

    def stability(self, measure: str, against: str | None = None, **keywords: Any) -> xr.DataArray:
        """How alike the selections are, by (dataset, algorithm, k).

        `against` is "reference", to compare each split with the run on all rows, or "pairs", to
        compare the splits with each other. Besides `dataset`, `algorithm` and `k`, the keywords
        are the measure's options.
        """
        return self._summary(MEASURES[measure].name, keywords | {"against": against})[measure]

    def summary(self, name: str, /, **keywords: Any) -> xr.Dataset:
        """What `accuracy` or `stability` gives, with `sd`, the spread of the values behind it.

        `name` is "accuracy" or a measure, and the keywords are those of that query.
        """
        return self._summary(name, keywords)

    def _summary(self, name: str, keywords: dict[str, Any]) -> xr.Dataset:
        view = self._view()
        where = {dim: keywords.pop(dim, None) for dim in ("dataset", "algorithm", "k")}
        with damage_explained(self._storage):
            if name != "accuracy":
                comparison = Comparison(name, keywords.pop("against", None), keywords)
                return stability_summary(view, _narrowed(view.cells, **where), comparison)
            where["classifier"] = keywords.pop("classifier", None)
            if keywords:
                raise QueryError(unknown_name("keyword", next(iter(keywords)), where))
            return accuracy_summary(_narrowed(view.cells, **where))

    def status(self) -> Census:
        """Two data frames: `cells` done, pending and failed, and `failures` with their reasons."""
        return take_census(self._storage)

    def _view(self) -> View:
        view = View(self._storage)
        if view.lags:
            warnings.warn(
                f"{self._storage.location} holds results that are not shown yet: a run is still "
                "writing, or was stopped. "
                "Any run, or 'fsdask verify --repair', brings it up to date.",
                FsdaskWarning,
                stacklevel=4,
            )
        return view


def _narrowed(cells: xr.Dataset, **wanted: Any) -> xr.Dataset:
    """The cells with the wanted labels, and with k in ascending order."""
    for dim, labels in wanted.items():
        known = cells[dim].to_numpy().tolist()
        if labels is None:
            continue
        single = isinstance(labels, str) or not isinstance(labels, Iterable)
        chosen = list(dict.fromkeys([labels] if single else np.asarray(list(labels)).tolist()))
        for label in chosen:
            if label not in known:
                raise QueryError(
                    f"the archive has no k = {label!r}. Choose from {sorted(known)}."
                    if dim == "k"
                    else unknown_name(dim, label, known)
                )
        cells = cells.isel({dim: [known.index(label) for label in chosen]})
    return cells.sortby("k")
