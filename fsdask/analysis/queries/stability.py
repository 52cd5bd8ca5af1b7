"""Computing a stability measure on an archive's selections, for each algorithm and k."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fsdask.analysis.queries.jackknife import DatasetValues
from fsdask.archive.published.cells import Cells
from fsdask.archive.published.reader import PermutationReader
from fsdask.archive.published.results_reader import ResultsReader, Selections, SplitPosition
from fsdask.arrays import Floats
from fsdask.errors import QueryError, listed
from fsdask.measures import AppliedMeasure, Features, OneSelection, SelectionList
from fsdask.measures.selections import ranks_from

_BYTES_PER_SELECTION = 1000  # roughly, with its share of what is derived from a collection


@dataclass(frozen=True)
class _Collection:
    """What one algorithm selected at one k. The reference, if it is wanted, comes first."""

    places: list[SplitPosition]
    runs: SelectionList


@dataclass(frozen=True, kw_only=True)
class StabilityQuery:
    reader: ResultsReader
    cells: Cells
    n_features: Mapping[str, int]  # by dataset
    applied: AppliedMeasure
    intervals: bool  # also compute the values that leave out one repeat
    paired: bool  # use only the splits that every algorithm has
    warn: Callable[[str], None]

    @property
    def higher_is_better(self) -> bool:
        return self.applied.measure.higher_is_better

    @property
    def bounds(self) -> tuple[float, float]:
        return self.applied.bounds

    def on_permutation(self, permuted: PermutationReader, dataset: str) -> Floats:
        """The values on one permutation of a dataset's labels, by (algorithm, k)."""
        cells = replace(self.cells, datasets=[dataset])
        return next(replace(self, reader=permuted, cells=cells).by_dataset()).value

    def by_dataset(self) -> Iterator[DatasetValues]:
        measure = self.applied.measure
        found = False
        lacking: set[str] = set()  # the algorithms with no ranking or weights stored
        shape = len(self.cells.algorithms), len(self.cells.sizes)
        for dataset in self.cells.datasets:
            results = DatasetValues.blank(shape, self.cells.n_repeats)
            stored = self.reader.dataset(dataset) if measure.needs_data else None
            X = None if stored is None else stored.X
            features = self._features(dataset, X)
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
                        for values in vars(results).values():
                            values[row, column] = values[row, column - 1]
                    else:
                        self._assess(collection, features, results, (row, column))
            found |= bool(results.n_splits.any())
            yield results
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
        measure = self.applied.measure
        return measure.of_vectors and not measure.uses_k

    def _features(self, dataset: str, X: Any) -> Features:
        """One cached object serves all permutations, as what it computes ignores the labels."""
        count = self.n_features[dataset]
        n_bytes = 0 if X is None else 8 * X.shape[0] * count
        key = "features", dataset, X is None
        return self.reader.cache.get(key, lambda: Features(count, X), lambda _: n_bytes)

    def _collections(self, dataset: str) -> list[list[_Collection]]:
        """The selections by algorithm, then k. They are cached for the next measure."""
        algorithms, sizes = self.cells.algorithms, self.cells.sizes
        groups = self.applied.measure.input == "groups"

        def read() -> list[list[_Collection]]:
            collections = [
                [self._collect(selections, k) for selections, k in zip(by_size, sizes, strict=True)]
                for by_size in self.reader.selections(dataset, self.cells, groups)
            ]
            for row, label in enumerate(algorithms):
                if label in self.cells.covariates_only:  # some measures call empty sets stable
                    collections[row] = [self._collect({}, k) for k in sizes]
            return self._in_common(collections) if self.paired else collections

        asked = *algorithms, *sizes, groups, self.applied.against, self.paired
        return self.reader.cache.get(
            ("collections", dataset, self.reader.permutation, *asked),
            read,
            lambda rows: (
                _BYTES_PER_SELECTION * sum(len(each.places) for row in rows for each in row)
            ),
        )

    def _collect(self, selections: Selections, k: int | None) -> _Collection:
        if self.applied.against == "pairs":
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
        """The same collections, with only the splits that every algorithm has at that k."""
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
        """The same collections, with full rankings or weights in place of the selected sets."""
        ranks = self.applied.measure.input == "ranks"
        read = self.reader.rankings if ranks else self.reader.weights
        for algorithm, by_size in zip(self.cells.algorithms, by_algorithm, strict=False):
            vectors: dict[SplitPosition, Any] = read(dataset, algorithm)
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
        results: DatasetValues,
        index: tuple[int, int],
    ) -> None:
        """Apply the measure to one collection, and write the outcome at `index`."""
        if len(collection.places) < 2:
            return
        repeat_of_run = np.array([place[0] if place else -1 for place in collection.places])
        repeats = np.unique(repeat_of_run[repeat_of_run >= 0]) if self.intervals else np.arange(0)
        subsets = repeat_of_run != np.concatenate([[-2], repeats])[:, np.newaxis]  # all runs first
        outcome = self.applied.apply(collection.runs.on(features), subsets)
        results.value[index] = outcome.values[0]
        results.sd[index] = outcome.parts.std(ddof=1) if len(outcome.parts) > 1 else np.nan
        results.n_splits[index] = np.count_nonzero(repeat_of_run >= 0)
        results.left_out[index][repeats] = outcome.values[1:]
        results.present[index][repeats] = True
