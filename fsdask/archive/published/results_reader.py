"""Selections from the published arrays, whether of the true labels or of a permutation."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from fsdask.archive.published.cache import QueryCache
from fsdask.archive.published.variables import Status, reference_name
from fsdask.arrays import Integers, Mask
from fsdask.measures import OneSelection

SplitPosition = tuple[int, ...]  # (repeat, fold), or () for the reference
Selections = dict[SplitPosition, OneSelection]  # of one algorithm at one k, where there is one


class Chosen(NamedTuple):
    """What one algorithm selected at one k."""

    reference: Integers | None
    places: list[SplitPosition]  # of the splits that have a selection
    splits: Integers  # a row for each, filled up to k with −1


class ResultsReader(ABC):
    memory: QueryCache  # for whatever follows from the archive as it was when it was opened
    permutation: int | None = None

    @abstractmethod
    def details(self, dataset: str) -> xr.Dataset | None:
        """A dataset's own arrays, or None before they are first published."""

    @abstractmethod
    def data(self, dataset: str) -> Any:
        """The dataset's X, dense or CSR, or None before it is first published."""

    @abstractmethod
    def _results(self, dataset: str) -> xr.Dataset:
        """The arrays that the root has for a dataset."""

    def finished(self, dataset: str) -> Mask:
        """Whether each cell is done or has failed, by (algorithm, repeat, fold, k)."""
        return self._whole(dataset, "status")[0] >= Status.done

    def n_planned(self, dataset: str) -> Integers:
        """The splits that were planned, by (algorithm, k)."""
        return (self._whole(dataset, "status")[0] != Status.not_planned).sum(axis=(1, 2))

    def chose_nothing(self, dataset: str) -> Mask:
        """Whether the reference or any split has an empty selection, by (algorithm, k)."""
        of_splits, of_reference = self._whole(dataset, "n_selected", "reference_n_selected")
        return (of_splits == 0).any(axis=(1, 2)) | (of_reference == 0)

    def chosen(self, dataset: str, row: int, column: int, k: int) -> Chosen:
        """At these indices of the algorithm and k axes. A group goes by its representative."""
        names = "selected", "n_selected", "reference", "reference_n_selected"
        selected, counts, reference, count = (each[row] for each in self._whole(dataset, *names))
        selected, reference = selected[:, :, column, :k], reference[column][reference[column] >= 0]
        published = (selected >= 0).sum(axis=-1) == counts[:, :, column]
        return Chosen(
            reference if len(reference) == count[column] else None,
            [tuple(place) for place in np.argwhere(published).tolist()],
            selected[published],
        )

    def _whole(self, dataset: str, *names: str) -> list[Any]:
        def read() -> list[Any]:
            results = self._results(dataset)
            return [results[name].to_numpy() for name in names]

        key = dataset, self.permutation, names
        return self.memory.get(key, read, lambda arrays: sum(each.nbytes for each in arrays))

    def _part(self, dataset: str, name: str, algorithms: list[str], sizes: list[int]) -> Any:
        """Kept, since each way of comparing selections asks for them again."""

        def read() -> Any:
            return self._results(dataset)[name].sel(algorithm=algorithms, k=sizes).to_numpy()

        key = dataset, self.permutation, name, tuple(algorithms), tuple(sizes)
        return self.memory.get(key, read, lambda array: array.nbytes)

    def selections(
        self, dataset: str, algorithms: list[str], sizes: list[int], groups: bool
    ) -> Iterator[list[Selections]]:
        """For each algorithm in turn, its selections at each size, with their groups if wanted."""
        names = ["n_selected", "selected", *["n_members"] * groups]
        names += [reference_name(name) for name in names]
        stored = {name: self._part(dataset, name, algorithms, sizes) for name in names}
        grouped = groups and any(
            (stored[n] > 0).any() for n in ("n_members", "reference_n_members")
        )
        details = self.details(dataset) if grouped else None
        for row, algorithm in enumerate(algorithms):
            arrays = {name: values[row] for name, values in stored.items()}
            if details is not None and "group_members" in details:
                for name in ("group_sizes", "group_members"):
                    for each in (name, reference_name(name)):
                        arrays[each] = details[each].sel(algorithm=algorithm, k=sizes).to_numpy()
            of_reference = {name: arrays.get(reference_name(name)) for name in arrays}
            places = list(np.ndindex(*arrays["n_selected"].shape[:2]))
            by_size = []
            for column in range(len(sizes)):
                runs = {place: _run(arrays, (*place, column)) for place in places}
                runs = {(): _run(of_reference, (column,))} | runs
                by_size.append({place: run for place, run in runs.items() if run})
            yield by_size

    def vectors(self, dataset: str, algorithm: str, name: str) -> dict[SplitPosition, Any]:
        """Each full "ranking" or set of "weights" that is stored."""
        if (details := self.details(dataset)) is None or name not in details:
            return {}
        if algorithm not in details["algorithm"].to_numpy():
            return {}
        of_splits = details[name].sel(algorithm=algorithm).to_numpy()
        vectors = {(): details[reference_name(name)].sel(algorithm=algorithm).to_numpy()} | {
            place: of_splits[place] for place in np.ndindex(*of_splits.shape[:2])
        }
        if name == "ranking":
            return {place: each for place, each in vectors.items() if (each >= 0).all()}
        return {place: each for place, each in vectors.items() if not np.isnan(each).all()}


def _run(arrays: dict[str, Any], cell: tuple[int, ...]) -> OneSelection | None:
    """A cell's selection, or None unless all of it has been published."""
    n_members = arrays["n_members"][cell] if "n_members" in arrays else 0
    if (count := arrays["n_selected"][cell]) < 0 or n_members < 0:
        return None
    features = arrays["selected"][cell][:count]
    if (features < 0).any():
        return None
    if n_members == 0:
        return OneSelection(features)
    if arrays.get("group_members") is None:
        return None
    sizes, members = arrays["group_sizes"][cell][:count], arrays["group_members"][cell]
    if sizes.sum() != n_members or np.count_nonzero(members >= 0) != n_members:
        return None
    return OneSelection(features, np.split(members[:n_members], np.cumsum(sizes)[:-1]))
