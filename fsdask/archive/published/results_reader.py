"""Reading what trials gave: selections, metrics, times and the state of each cell.

The same methods serve the true labels and each permutation. They hide the padding of the stored
arrays, and leave out whatever a run has only partly published.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fsdask.archive.published.cache import QueryCache
from fsdask.archive.published.cells import Cells, CellStates
from fsdask.archive.published.stored_arrays import StoredArrays
from fsdask.archive.published.stored_dataset import StoredDataset
from fsdask.archive.published.variables import DETAILS, RESULTS, Status, reference_name
from fsdask.arrays import Floats, Integers, Mask
from fsdask.measures import OneSelection

SplitPosition = tuple[int, ...]  # (repeat, fold), or () for the reference
Selections = dict[SplitPosition, OneSelection]  # of one algorithm at one k, where there is one

# The metrics that trials compute and store. Any other is computed from the predictions.
STORED_METRICS = frozenset(
    each.name for each in (*RESULTS, *DETAILS) if each.dims[-1] == "classifier"
)
_OF_RESULTS = frozenset(each.name for each in RESULTS)


class SelectedFeatures(NamedTuple):
    """What one algorithm selected at one k. A group goes by its representative."""

    reference: Integers | None  # None if it is pending or has failed
    places: list[SplitPosition]  # of the splits that have a selection
    # The next three have an entry for each feature of each of those selections.
    features: Integers
    splits: Integers  # an index into `places`
    ranks: Integers  # within its selection, from 1


class ResultsReader(ABC):
    """Arrays that it returns follow the order of the labels in the `cells` that are passed."""

    cache: QueryCache  # for whatever follows from the archive as it was when it was opened
    permutation: int | None = None
    _positions: dict[str, dict[Any, int]]  # of each label, by axis

    @abstractmethod
    def dataset(self, label: str) -> StoredDataset | None:
        """A dataset's data, splits and predictions, or None before they are first published."""

    @abstractmethod
    def _details(self, dataset: str) -> StoredArrays | None:
        """The arrays of `variables.DETAILS`, or None before they are first published."""

    @abstractmethod
    def _results(self, dataset: str) -> tuple[StoredArrays, str, int]:
        """The arrays of `variables.RESULTS`, their first axis, and the dataset's place on it."""

    def states(self, dataset: str, cells: Cells) -> CellStates:
        status = self._read_part(dataset, "status", cells)
        return CellStates(status == Status.pending, status == Status.done, status == Status.failed)

    def finished(self, dataset: str, cells: Cells) -> Mask:
        """Whether each cell is done or has failed, by (algorithm, repeat, fold, k)."""
        [status] = self._read_whole(dataset, "status")
        return self._narrowed(status, cells) >= Status.done

    def n_planned(self, dataset: str, cells: Cells) -> Integers:
        """The number of splits that were planned, by (algorithm, k)."""
        [status] = self._read_whole(dataset, "status")
        return (self._narrowed(status, cells) != Status.not_planned).sum(axis=(1, 2))

    def n_selected(self, dataset: str, cells: Cells) -> Integers:
        """The features or groups selected, by (algorithm, repeat, fold, k). −1 if not stored."""
        return self._read_part(dataset, "n_selected", cells)

    def has_selection(self, dataset: str, cells: Cells) -> Mask:
        """Whether a selection is stored, even an empty one, by (algorithm, repeat, fold, k)."""
        return self.n_selected(dataset, cells) >= 0

    def has_empty_selection(self, dataset: str, cells: Cells) -> Mask:
        """Whether the selector chose no feature, by (algorithm, repeat, fold, k)."""
        return self.n_selected(dataset, cells) == 0

    def has_reference(self, dataset: str, cells: Cells) -> Mask:
        """Whether the selection on all rows is stored, by (algorithm, k)."""
        return self._read_part(dataset, "reference_n_selected", cells) >= 0

    def ever_chose_nothing(self, dataset: str, cells: Cells) -> Mask:
        """Whether the reference or any split has an empty selection, by (algorithm, k)."""
        of_splits, of_reference = self._read_whole(dataset, "n_selected", "reference_n_selected")
        return self._narrowed((of_splits == 0).any(axis=(1, 2)) | (of_reference == 0), cells)

    def selection_times(self, dataset: str, cells: Cells) -> list[Floats]:
        """For each algorithm, the seconds that each of its finished splits spent selecting."""
        seconds = self._read_result(dataset, "seconds", self._wanted(cells, "algorithm"))
        return [own[own > 0] for own in seconds]

    def stored_metric(self, dataset: str, name: str, cells: Cells) -> Floats:
        """A metric by (algorithm, repeat, fold, k, classifier). NaN where none is stored."""
        wanted = self._wanted(cells, "algorithm", "k", "classifier")
        if name in _OF_RESULTS:
            return self._read_result(dataset, name, wanted)
        details = self._details(dataset)
        if details is None or name not in details:
            return np.full(cells.shape, np.nan)
        return details.read(name, **wanted)

    def selected_features(self, dataset: str, algorithm: str, k: int) -> SelectedFeatures:
        """One algorithm's selections as flat arrays, which suit counting."""
        row = self._positions["algorithm"][algorithm]
        column = self._positions["k"][k]
        names = "selected", "n_selected", "reference", "reference_n_selected"
        selected, counts, references, lengths = (
            each[row] for each in self._read_whole(dataset, *names)
        )
        reference = references[column][references[column] >= 0]
        selected = selected[:, :, column, :k]
        published = (selected >= 0).sum(axis=-1) == counts[:, :, column]
        selected = selected[published]
        splits, positions = np.nonzero(selected >= 0)
        return SelectedFeatures(
            reference=reference if len(reference) == lengths[column] else None,
            places=[tuple(place) for place in np.argwhere(published).tolist()],
            features=selected[splits, positions],
            splits=splits,
            ranks=positions + 1,
        )

    def selections(self, dataset: str, cells: Cells, groups: bool) -> Iterator[list[Selections]]:
        """For each algorithm in turn, its selections at each size, with their groups if wanted."""
        names = ["n_selected", "selected", "n_members"] if groups else ["n_selected", "selected"]
        names += [reference_name(name) for name in names]
        stored = {name: self._read_part(dataset, name, cells) for name in names}
        grouped = groups and any(
            (stored[name] > 0).any() for name in ("n_members", "reference_n_members")
        )
        details = self._details(dataset) if grouped else None
        columns = self._indices("k", cells)
        for row, own in enumerate(self._indices("algorithm", cells)):
            arrays = {name: values[row] for name, values in stored.items()}
            if details is not None and "group_members" in details:
                for name in ("group_sizes", "group_members"):
                    for each in (name, reference_name(name)):
                        arrays[each] = details.read(each, algorithm=own, k=columns)
            of_reference = {name: arrays.get(reference_name(name)) for name in arrays}
            places = list(np.ndindex(*arrays["n_selected"].shape[:2]))
            by_size = []
            for column in range(len(cells.sizes)):
                of_splits = {place: _selection(arrays, (*place, column)) for place in places}
                found = {(): _selection(of_reference, (column,))} | of_splits
                by_size.append({place: each for place, each in found.items() if each})
            yield by_size

    def rankings(self, dataset: str, algorithm: str) -> dict[SplitPosition, Integers]:
        """Each full ranking that is stored: all the column indices, best first."""
        stored = self._read_vectors(dataset, algorithm, "ranking")
        return {place: each for place, each in stored.items() if (each >= 0).all()}

    def weights(self, dataset: str, algorithm: str) -> dict[SplitPosition, Floats]:
        """Each set of feature weights that is stored."""
        stored = self._read_vectors(dataset, algorithm, "weights")
        return {place: each for place, each in stored.items() if not np.isnan(each).all()}

    def _read_vectors(self, dataset: str, algorithm: str, name: str) -> dict[SplitPosition, Any]:
        details = self._details(dataset)
        if details is None or name not in details:
            return {}
        row = self._positions["algorithm"][algorithm]
        of_splits = details.read(name, algorithm=row)
        of_reference = details.read(reference_name(name), algorithm=row)
        places = np.ndindex(*of_splits.shape[:2])
        return {(): of_reference} | {place: of_splits[place] for place in places}

    def _read_whole(self, dataset: str, *names: str) -> list[Any]:
        """Cached arrays of all algorithms and sizes, for callers that come back for each one."""
        return [self._read_result(dataset, name, {}) for name in names]

    def _read_part(self, dataset: str, name: str, cells: Cells) -> Any:
        """A cached array of only the algorithms and sizes that are asked for."""
        return self._read_result(dataset, name, self._wanted(cells, "algorithm", "k"))

    def _read_result(self, dataset: str, name: str, wanted: dict[str, Integers]) -> Any:
        """A chunk may hold several datasets or permutations, so they are read and kept together."""
        arrays, axis, place = self._results(dataset)
        together = arrays.same_chunk(name, axis, place)
        owner = None if self.permutation is None else dataset
        key = owner, name, together.start, *((dim, each.tobytes()) for dim, each in wanted.items())
        values = self.cache.get(
            key, lambda: arrays.read(name, **wanted, **{axis: together}), lambda each: each.nbytes
        )
        return values[place - together.start]

    def _wanted(self, cells: Cells, *axes: str) -> dict[str, Integers]:
        return {axis: self._indices(axis, cells) for axis in axes}

    def _narrowed(self, values: Any, cells: Cells) -> Any:
        """The cells' part of an array whose first axis is the algorithm, and whose last is k."""
        return values[self._indices("algorithm", cells)][..., self._indices("k", cells)]

    def _indices(self, axis: str, cells: Cells) -> Integers:
        """Where the cells' labels stand among all that are shown."""
        positions = self._positions[axis]
        return np.array([positions[label] for label in cells.labels(axis)], dtype=np.int64)


def _selection(arrays: dict[str, Any], cell: tuple[int, ...]) -> OneSelection | None:
    """A cell's selection, or None unless all of it has been published."""
    count = arrays["n_selected"][cell]
    n_members = arrays["n_members"][cell] if "n_members" in arrays else 0
    if count < 0 or n_members < 0:
        return None
    features = arrays["selected"][cell][:count]
    if (features < 0).any():
        return None
    if n_members == 0:
        return OneSelection(features)
    if arrays.get("group_members") is None:
        return None
    sizes = arrays["group_sizes"][cell][:count]
    members = arrays["group_members"][cell]
    if sizes.sum() != n_members or np.count_nonzero(members >= 0) != n_members:
        return None
    return OneSelection(features, np.split(members[:n_members], np.cumsum(sizes)[:-1]))
