"""A stability measure on an archive's selections."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from fsdask.analysis.queries.jackknife import DatasetValues
from fsdask.archive.published.reader import PermutationReader
from fsdask.archive.published.results_reader import ResultsReader, Selections, SplitPosition
from fsdask.arrays import Floats
from fsdask.errors import QueryError, listed
from fsdask.measures import AppliedMeasure, Features, OneSelection, SelectionList
from fsdask.measures.selections import ranks_from

_BYTES_PER_RUN = 1000  # roughly, with its share of what is derived from a collection


@dataclass(frozen=True)
class _Collection:
    """What one algorithm selected at one k. The reference, if it is wanted, comes first."""

    places: list[SplitPosition]
    runs: SelectionList


@dataclass(frozen=True, kw_only=True)
class StabilityQuery:
    view: ResultsReader
    cells: xr.Dataset
    comparison: AppliedMeasure
    intervals: bool
    paired: bool  # use only the splits that every algorithm has
    warn: Callable[[str], None]

    @property
    def higher_is_better(self) -> bool:
        return self.comparison.measure.higher_is_better

    @property
    def bounds(self) -> tuple[float, float]:
        return self.comparison.bounds

    def under(self, permuted: PermutationReader, cells: xr.Dataset) -> Floats:
        """The values that a permutation gives to the cells of its dataset."""
        return next(replace(self, view=permuted, cells=cells).figures()).value

    def figures(self) -> Iterator[DatasetValues]:
        """For each dataset in turn."""
        measure, found = self.comparison.measure, False
        lacking: set[str] = set()
        algorithms = self.cells["algorithm"].to_numpy().tolist()
        for dataset, n_features in self.cells["n_features"].to_series().items():
            figures = DatasetValues.blank(
                (len(algorithms), self.cells.sizes["k"]), self.cells.sizes["repeat"]
            )
            X = self.view.data(dataset) if measure.needs_data else None
            features = self._features(dataset, int(n_features), X)
            by_algorithm: Iterable[list[_Collection]] = (
                [] if measure.needs_data and X is None else self._collections(dataset)
            )
            if measure.of_vectors:
                with_vectors = self._with_vectors(dataset, list(by_algorithm), lacking)
                by_algorithm = self._in_common(list(with_vectors)) if self.paired else with_vectors
            for row, by_size in enumerate(by_algorithm):
                for column, collection in enumerate(by_size):
                    before = by_size[column - 1].places if column else None
                    if self._same_at_every_k and collection.places == before:
                        for values in vars(figures).values():
                            values[row, column] = values[row, column - 1]
                    else:
                        self._assess(collection, features, figures, (row, column))
            found |= bool(figures.n_splits.any())
            yield figures
        if lacking:
            what = "full ranking" if measure.input == "ranks" else "weights"
            problem = (
                f"{measure.name} is undefined for {listed(sorted(lacking))}, with no {what} "
                "stored: the selector gives none or is not nested in k, or keep_rankings was "
                "false. A measure of sets works for every algorithm."
            )
            if not found:
                raise QueryError(problem)
            self.warn(problem)

    @property
    def _same_at_every_k(self) -> bool:
        measure = self.comparison.measure
        return measure.of_vectors and not measure.uses_k

    def _features(self, dataset: str, count: int, X: Any) -> Features:
        """Shared by the permutations, since chance expectations are slow and ignore the labels."""
        n_bytes = 0 if X is None else 8 * X.shape[0] * count
        key = "features", dataset, X is None
        return self.view.memory.get(key, lambda: Features(count, X), lambda _: n_bytes)

    def _collections(self, dataset: str) -> list[list[_Collection]]:
        """By algorithm, then k. They are kept, as one measure is usually followed by others."""
        algorithms, sizes = (self.cells[dim].to_numpy().tolist() for dim in ("algorithm", "k"))
        groups = self.comparison.measure.input == "groups"

        def read() -> list[list[_Collection]]:
            collections = [
                [self._collect(selections, k) for selections, k in zip(by_size, sizes, strict=True)]
                for by_size in self.view.selections(dataset, algorithms, sizes, groups)
            ]
            return self._in_common(collections) if self.paired else collections

        asked = *algorithms, *sizes, groups, self.comparison.against, self.paired
        return self.view.memory.get(
            ("collections", dataset, self.view.permutation, *asked),
            read,
            lambda rows: _BYTES_PER_RUN * sum(len(each.places) for row in rows for each in row),
        )

    def _collect(self, selections: Selections, k: int | None) -> _Collection:
        if self.comparison.against == "pairs":
            selections = {place: run for place, run in selections.items() if place}
        elif () not in selections:
            selections = {}
        runs = SelectionList(list(selections.values()), Features(None), k)
        if len(runs):
            runs.shared  # noqa: B018  (computed once here, for every later measure)
        return _Collection(list(selections), runs)

    def _narrowed(self, collection: _Collection, runs: Selections) -> _Collection:
        own = {place: runs[place] for place in collection.places if place in runs}
        return self._collect(own, collection.runs.k)

    def _in_common(self, by_algorithm: list[list[_Collection]]) -> list[list[_Collection]]:
        common = [
            set.intersection(*(set(c.places) for c in at_k))
            for at_k in zip(*by_algorithm, strict=True)
        ]
        return [
            [
                self._narrowed(
                    c, {p: r for p, r in zip(c.places, c.runs.each, strict=True) if p in places}
                )
                for c, places in zip(by_size, common, strict=True)
            ]
            for by_size in by_algorithm
        ]

    def _with_vectors(
        self, dataset: str, by_algorithm: list[list[_Collection]], lacking: set[str]
    ) -> Iterator[list[_Collection]]:
        ranks = self.comparison.measure.input == "ranks"
        for algorithm, by_size in zip(
            self.cells["algorithm"].to_numpy(), by_algorithm, strict=False
        ):
            vectors = self.view.vectors(dataset, algorithm, "ranking" if ranks else "weights")
            if not vectors and any(each.places for each in by_size):
                lacking.add(algorithm)
            runs = {
                place: OneSelection(np.arange(0), vector=ranks_from(vector) if ranks else vector)
                for place, vector in vectors.items()
            }
            yield [self._narrowed(each, runs) for each in by_size]

    def _assess(
        self,
        collection: _Collection,
        features: Features,
        figures: DatasetValues,
        index: tuple[int, int],
    ) -> None:
        if len(collection.places) < 2:
            return
        repeat_of_run = np.array([place[0] if place else -1 for place in collection.places])
        repeats = np.unique(repeat_of_run[repeat_of_run >= 0]) if self.intervals else np.arange(0)
        subsets = repeat_of_run != np.concatenate([[-2], repeats])[:, np.newaxis]  # all runs first
        outcome = self.comparison.apply(collection.runs.on(features), subsets)
        figures.value[index] = outcome.values[0]
        figures.sd[index] = outcome.parts.std(ddof=1) if len(outcome.parts) > 1 else np.nan
        figures.n_splits[index] = np.count_nonzero(repeat_of_run >= 0)
        figures.left_out[index][repeats] = outcome.values[1:]
        figures.present[index][repeats] = True
