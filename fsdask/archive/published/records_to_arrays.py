"""Laying out one algorithm's records on one dataset as the arrays of results.zarr."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from fsdask.archive.log.state import Binding, LogState
from fsdask.archive.parts import SplitRecord
from fsdask.archive.published.variables import Status, Variable, reference_name
from fsdask.records import BULKY_FIELDS, STORED_METRICS, Records, ScoreRecord, SelectionRecord

REFERENCE = (-1, -1)

Tables = dict[str, Any]  # arrays by variable name
Splits = Mapping[tuple[int, int], SplitRecord]


def blank(variables: Iterable[Variable], lengths: dict[str, int]) -> Tables:
    return {
        each.name: np.full(
            [lengths[dim] for dim in each.dims],
            np.nan if each.fill == "NaN" else each.fill,
            dtype=each.dtype,
        )
        for each in variables
    }


def fill_splits(tables: Tables, splits: Splits) -> None:
    repeats, folds, _ = tables["train_rows"].shape
    for (repeat, fold), split in splits.items():
        if 0 <= repeat < repeats and fold < folds:
            _put(tables, "train_rows", (repeat, fold), split.train)
            _put(tables, "test_rows", (repeat, fold), split.test)


def fill_results(
    tables: Tables,
    log: LogState,
    dataset: Binding,
    algorithm: Binding,
    splits: Splits,
    permutation: int | None = None,
) -> dict[tuple[int, ...], str]:
    """Fill tables that have no dataset or algorithm dimension. Only planned cells get values.

    Return why each failed trial failed, by (repeat, fold), or by () for the reference.
    """
    plans = list(log.planned(dataset, algorithm, permutation))
    if not plans:
        return {}
    nested = algorithm.definition["nested"]
    skip = () if "predictions" in tables else BULKY_FIELDS
    keys = dataset.data_keys(permutation)
    records = Records((r for key in keys for r in log.records(key, algorithm.key, skip)), nested)
    filler = _Filler(tables, log, records, nested)

    for repeat in range(max(extent["repeats"] for extent, _ in plans)):
        classifiers: dict[int, dict[str, None]] = {}  # by k
        for extent, labels in plans:
            for k in extent["k"] if repeat < extent["repeats"] else ():
                classifiers.setdefault(k, {}).update(dict.fromkeys(labels))
        if repeat == 0:  # every plan has a first repeat
            filler.selections((), splits.get(REFERENCE), classifiers)
        for fold in range(plans[0][0]["folds"]):
            selections = filler.selections((repeat, fold), splits.get((repeat, fold)), classifiers)
            for k, labels_at_k in classifiers.items():
                filler.cell((repeat, fold), k, selections.get(k), list(labels_at_k))
    return filler.failures


class _Filler:
    def __init__(self, tables: Tables, log: LogState, records: Records, nested: bool) -> None:
        self.failures: dict[tuple[int, ...], str] = {}
        self._tables = tables
        self._metrics = [name for name in STORED_METRICS if name in tables]
        self._records = records
        self._nested = nested
        self._k_index = {k: index for index, k in enumerate(log.sizes)}
        classifiers = log.bindings["classifier"]
        self._classifier_index = {label: index for index, label in enumerate(classifiers)}
        self._classifier_key = {label: each.key for label, each in classifiers.items()}

    def selections(
        self, place: tuple[int, ...], split: SplitRecord | None, sizes: Iterable[int]
    ) -> dict[int, SelectionRecord]:
        """Fill in what was selected at a (repeat, fold), or at () for the reference."""
        if split is None:
            return {}
        name = (lambda name: name) if place else reference_name
        stored = {k: self._records.selection(split.key, k) for k in sorted(sizes)}
        found = {k: each for k, each in stored.items() if each}
        made = {k: each for k, each in found.items() if not each.error}
        errors = [each.error for each in found.values() if each.error]
        if errors:
            self.failures[place] = errors[0]
        for k, selection in made.items():
            cell = (*place, self._k_index[k])
            features = selection.top(k)
            n_members = 0
            if selection.group_sizes is not None:
                n_members = int(selection.group_sizes[:k].sum())
            if selection.group_sizes is not None and selection.group_members is not None:
                _put(self._tables, name("group_sizes"), cell, selection.group_sizes[:k])
                _put(self._tables, name("group_members"), cell, selection.group_members[:n_members])
            _put(self._tables, name("selected"), cell, features)
            self._tables[name("n_members")][cell] = n_members
            self._tables[name("n_selected")][cell] = len(features)
        if made and self._nested:
            deepest = made[max(made)]
            _put(self._tables, name("ranking"), place, deepest.ranking)
            _put(self._tables, name("weights"), place, deepest.weights)
        if made and place:
            seconds = [each.seconds for each in made.values()]
            self._tables["seconds"][place] = seconds[-1] if self._nested else sum(seconds)
        return found

    def cell(
        self, place: tuple[int, int], k: int, selection: SelectionRecord | None, labels: list[str]
    ) -> None:
        cell = (*place, self._k_index[k])
        if selection is None or selection.error:
            self._tables["status"][cell] = Status.failed if selection else Status.pending
            return
        scores = self._records.scores(selection, k, [self._classifier_key[each] for each in labels])
        for label, score in zip(labels, scores, strict=True):
            if score is not None:
                self._score((*cell, self._classifier_index[label]), score)
        errors = [score.error for score in scores if score and score.error]
        if errors:
            self.failures.setdefault(place, errors[0])
            self._tables["status"][cell] = Status.failed
        else:
            self._tables["status"][cell] = Status.done if all(scores) else Status.pending

    def _score(self, index: tuple[int, ...], score: ScoreRecord) -> None:
        for name in self._metrics:
            self._tables[name][index] = getattr(score, name)
        if score.predictions is not None and score.scores is not None:
            _put(self._tables, "predictions", index, score.predictions)
            _put(self._tables, "scores", index, score.scores.reshape(len(score.predictions), -1))


def _put(tables: Tables, name: str, index: tuple[int, ...], values: Any) -> None:
    """Set the start of a row. A dataset's own tables are absent until its data is stored."""
    if values is not None and name in tables:
        tables[name][index][: len(values)] = values
