"""What the log's plans ask of each dataset, so that no work goes into pairs never planned."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fsdask.archive.log.state import LogState
from fsdask.archive.log.summary import Binding, Planned
from fsdask.archive.parts import permutations_owner, results_owner, splits_owner
from fsdask.arrays import Integers, Mask


class Positions:
    """Where each label stands on its axis."""

    def __init__(self, log: LogState) -> None:
        self.algorithm = {label: index for index, label in enumerate(log.bindings["algorithm"])}
        self.classifier = {label: index for index, label in enumerate(log.bindings["classifier"])}
        self.k = {k: index for index, k in enumerate(log.sizes)}


@dataclass(frozen=True)
class PlannedCells:
    """The cells of one algorithm on one dataset. Each axis is a prefix of the archive's."""

    n_folds: int
    sizes: Mask  # by (repeat, k)
    models: Mask  # by (repeat, k, classifier)
    entries: Integers  # by repeat, the last log entry that added to its cells


class DatasetPlans:
    """The plans that name a dataset's label."""

    def __init__(
        self, log: LogState, positions: Positions, dataset: Binding, plans: list[Planned]
    ) -> None:
        self.log = log
        self.positions = positions
        self.dataset = dataset
        self.ever = plans  # also those from before the label was replaced
        self._cells: dict[tuple[int, ...], PlannedCells] = {}  # by the plans that ask for them

    @classmethod
    def of(cls, log: LogState, dataset: Binding) -> "DatasetPlans":
        plans = [plan for plan in log.plans if dataset.label in plan.datasets]
        return cls(log, Positions(log), dataset, plans)

    def current(self, permuted: bool = False) -> list[Planned]:
        """Those for the dataset as it is now bound, or only those of them with permutations."""
        plans = [plan for plan in self.ever if _holds(plan, self.dataset)]
        return [plan for plan in plans if not permuted or self._n_permutations(plan)]

    def most(self, what: str, plans: list[Planned]) -> int:
        """The most "repeats", "folds" or "permutations" that any of the plans asks for."""
        return max((plan.datasets[self.dataset.label].get(what, 0) for plan in plans), default=0)

    def has_more_splits_since(self, entry: int) -> bool:
        earlier = [plan for plan in self.ever if plan.entry < entry]
        extents = "repeats", "folds", "permutations"
        return any(self.most(what, self.ever) > self.most(what, earlier) for what in extents)

    def splits_owner(self, permuted: bool) -> str:
        return (permutations_owner if permuted else splits_owner)(self.dataset.key)

    @cached_property
    def rows(self) -> list["Row"]:
        """A row for each algorithm that was ever planned on the true labels, in axis order."""
        return self._rows(None, self.ever)

    @cached_property
    def permuted_rows(self) -> list["Row"]:
        plans = self.current(permuted=True)
        rows = []
        for number in range(self.most("permutations", plans)):
            rows += self._rows(number, [p for p in plans if self._n_permutations(p) > number])
        return rows

    def _rows(self, permutation: int | None, plans: list[Planned]) -> list["Row"]:
        by_label: dict[str, list[Planned]] = {}
        for plan in plans:
            for label in plan.algorithms:
                by_label.setdefault(label, []).append(plan)
        data_keys = self.dataset.data_keys(permutation)
        rows = []
        for label in sorted(by_label, key=self.positions.algorithm.__getitem__):
            algorithm = self.log.bindings["algorithm"][label]
            owners = [results_owner(key, algorithm.key) for key in data_keys]
            rows.append(Row(self, algorithm, permutation, by_label[label], owners))
        return rows

    def _n_permutations(self, plan: Planned) -> int:
        return plan.datasets[self.dataset.label].get("permutations", 0)

    def cells(self, plans: list[Planned]) -> PlannedCells:
        """What some of the plans ask for together. Most algorithms share their plans."""
        key = tuple(map(id, plans))
        if key not in self._cells:
            self._cells[key] = self._combine(plans)
        return self._cells[key]

    def _combine(self, plans: list[Planned]) -> PlannedCells:
        asked = [plan.datasets[self.dataset.label] for plan in plans]
        columns = [[self.positions.k[k] for k in each["k"]] for each in asked]
        models = [self._models(plan) for plan in plans]
        n_repeats, n_sizes = self.most("repeats", plans), _prefix_length(columns)
        cells = PlannedCells(
            n_folds=self.most("folds", plans),
            sizes=np.zeros((n_repeats, n_sizes), dtype=bool),
            models=np.zeros((n_repeats, n_sizes, _prefix_length(models)), dtype=bool),
            entries=np.full(n_repeats, -1),
        )
        for plan, extent, own_columns, own_models in zip(
            plans, asked, columns, models, strict=True
        ):
            repeats = slice(extent["repeats"])
            of_sizes = repeats, own_columns
            of_models: Any = repeats, *np.ix_(own_columns, own_models)
            known = cells.sizes[of_sizes].all(axis=1) & cells.models[of_models].all(axis=(1, 2))
            cells.entries[repeats][~known] = plan.entry
            cells.sizes[of_sizes] = True
            cells.models[of_models] = True
        return cells

    def _models(self, plan: Planned) -> list[int]:
        """The positions of a plan's classifiers, without those that were replaced after it."""
        target = self.log.target_kind(self.dataset)
        bound = [self.log.bindings["classifier"][label] for label in plan.classifiers]
        # Format 1 may also plan models that do not suit the dataset. They never score.
        suited = [each for each in bound if _holds(plan, each) and target.suits(each.model_targets)]
        return [self.positions.classifier[each.label] for each in suited]


@dataclass(frozen=True, eq=False)
class Row:
    """One algorithm on one dataset, under its true labels or one permutation of them."""

    of_dataset: DatasetPlans
    algorithm: Binding
    permutation: int | None
    ever: list[Planned]  # the plans that name both labels, even under an earlier meaning
    owners: list[str]  # who may hold its results, best first

    @cached_property
    def current(self) -> list[Planned]:
        bindings = self.of_dataset.dataset, self.algorithm
        return [plan for plan in self.ever if all(_holds(plan, each) for each in bindings)]

    @property
    def cells(self) -> PlannedCells:
        return self.of_dataset.cells(self.current)

    @property
    def splits_owner(self) -> str:
        return self.of_dataset.splits_owner(self.permutation is not None)

    @property
    def position(self) -> int:
        """On the algorithm axis."""
        return self.of_dataset.positions.algorithm[self.algorithm.label]


def plans_by_dataset(log: LogState) -> list[DatasetPlans]:
    """In the order of the dataset axis."""
    plans: dict[str, list[Planned]] = {label: [] for label in log.bindings["dataset"]}
    for plan in log.plans:
        for label in plan.datasets:
            plans[label].append(plan)
    positions = Positions(log)
    datasets = log.bindings["dataset"].values()
    return [DatasetPlans(log, positions, each, plans[each.label]) for each in datasets]


def _prefix_length(positions: Iterable[list[int]]) -> int:
    """The length of the shortest start of an axis that holds all the positions."""
    return 1 + max((index for own in positions for index in own), default=-1)


def _holds(plan: Planned, binding: Binding) -> bool:
    """Whether a plan meant a label as it is now bound."""
    return bool(binding.key) and binding.entry <= plan.entry
