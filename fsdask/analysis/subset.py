"""The cells that a comparison, chart or report covers, with the answers that they share."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from fsdask.analysis.features.feature_table import THRESHOLD, FeatureQuery
from fsdask.analysis.queries import answers
from fsdask.analysis.queries.answers import Question
from fsdask.analysis.queries.labels import Labels, Sizes, select_cells, selecting
from fsdask.analysis.queries.metric_values import ScoreQuery, positive_classes
from fsdask.archive.log.provenance import Provenance
from fsdask.archive.published.cells import Cells
from fsdask.archive.published.reader import PublishedReader
from fsdask.archive.published.results_reader import Selections
from fsdask.arrays import Floats
from fsdask.errors import QueryError
from fsdask.measures import AppliedMeasure, Features, OneSelection, SelectionList
from fsdask.metrics import METRICS
from fsdask.preprocessing import STEPS
from fsdask.targets import KINDS, Guesses, Target
from fsdask.targets.none import as_seen_by

Value = TypeVar("Value")
_CHANCE_RUNS = 30


@dataclass(kw_only=True, eq=False)
class ResultSubset:
    """Answers are kept, since a report asks for the same ones many times."""

    reader: PublishedReader
    cells: Cells  # only those that were asked for
    named_metric: str | None
    positive: Any
    _summaries: dict[str, xr.Dataset] = field(default_factory=dict)
    _nulls: dict[str, xr.Dataset | None] = field(default_factory=dict)
    _latest: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        reader: PublishedReader,
        *,
        dataset: Labels = None,
        algorithm: Labels = None,
        k: Sizes = None,
        classifier: Labels = None,
        metric: str | None = None,
        positive: Any = None,
    ) -> "ResultSubset":
        cells = select_cells(
            reader.cells, dataset=dataset, algorithm=algorithm, k=k, classifier=classifier
        )
        # The model of the covariates alone is no rival of the selectors. See `added_value`.
        cells = replace(cells, algorithms=selecting(cells))
        return cls(reader=reader, cells=cells, named_metric=metric, positive=positive)

    def __post_init__(self) -> None:
        self.datasets = self.cells.datasets
        self.algorithms = self.cells.algorithms
        self.sizes = self.cells.sizes
        self.classifiers = self.cells.classifiers
        self.place_of = {label: place for place, label in enumerate(self.datasets)}
        if not (self.datasets and self.algorithms and self.sizes):
            raise QueryError("an empty list of datasets, algorithms or sizes leaves nothing.")
        present = {self.target_kind(each) for each in self.datasets}
        preferred = next(kind for kind in KINDS.values() if kind in present)
        self.metric = METRICS[self.named_metric or preferred.default_metric].name
        METRICS[self.metric].check_can_rank()
        if self.positive is not None:
            self.positives  # noqa: B018  (a mistake is reported even if no metric needs it)

    @property
    def provenance(self) -> Provenance:
        return self.reader.provenance

    def target_kind(self, dataset: str) -> type[Target]:
        return self.provenance.datasets[dataset].target_kind

    def covariates(self, dataset: str) -> dict[str, Any]:
        return self.reader.covariates(dataset)

    def with_covariates(self) -> list[str]:
        """The datasets that have covariates."""
        return [each for each in self.datasets if self.covariates(each)]

    def _question(self, name: str) -> Question:
        """A metric or measure on these cells."""
        question = Question(name, dataset=self.datasets, algorithm=self.algorithms, k=self.sizes)
        if name not in METRICS:
            return question
        positive = self.positive if METRICS[name].per_class else None
        return replace(question, classifier=self.classifiers, positive=positive)

    def summary(self, name: str) -> xr.Dataset:
        if name not in self._summaries:
            self._summaries[name] = answers.summary(self.reader, self._question(name))
        return self._summaries[name]

    def summary_of_covariates(self, metric: str) -> xr.Dataset | None:
        """A metric for the covariates alone, or None if the archive has no such model."""
        labels = self.cells.covariates_only
        if not labels:
            return None
        name = f"{metric} of the covariates"
        if name not in self._summaries:
            question = replace(self._question(metric), algorithm=labels)
            self._summaries[name] = answers.summary(self.reader, question)
        return self._summaries[name]

    def null(self, name: str) -> xr.Dataset | None:
        """The permutation test of a metric or measure, or None if there are no permutations."""
        if name not in self._nulls:
            permuted = any(self.reader.permutations(each) for each in self.datasets)
            self._nulls[name] = (
                answers.null(self.reader, self._question(name)) if permuted else None
            )
        return self._nulls[name]

    def features(self, dataset: str, algorithm: str, k: int) -> pd.DataFrame | None:
        """The table of the features that were ever selected, or None if no split has finished."""

        def read() -> pd.DataFrame:
            table = FeatureQuery(
                reader=self.reader,
                dataset=dataset,
                algorithms=[algorithm],
                k=k,
                threshold=THRESHOLD,
                warn=answers.warn,
            ).table()
            return table[table["reference"].to_numpy() | (table["frequency"].to_numpy() > 0)]

        runs = self.selections(dataset)[self.algorithms.index(algorithm)][self.sizes.index(k)]
        has_split = any(place != () for place in runs)  # () is the reference
        has_split &= algorithm not in self.cells.covariates_only
        if not has_split or self.reader.dataset(dataset) is None:
            return None
        return self.remembered(dataset, f"features {k} {algorithm}", read)

    def sizes_of(self, dataset: str) -> list[int]:
        """The sizes that were planned for the dataset."""
        return [k for k in self.sizes if k in self.provenance.datasets[dataset].sizes]

    @property
    def first_classifier(self) -> str | None:
        return self.classifier_for(self.metric)

    def classifier_for(self, metric: str) -> str | None:
        """The first classifier that takes the metric's kind of target, or else simply the first."""
        kinds = set(METRICS[metric].targets)
        declared = self.provenance.model_targets
        suitable = [label for label in self.classifiers if kinds.intersection(declared[label])]
        return next(iter(suitable or self.classifiers), None)

    @cached_property
    def positives(self) -> dict[str, str]:
        return positive_classes(self.reader, self.datasets, self.positive, answers.warn)

    def by_split(self, dataset: str) -> Floats:
        """The metric by (algorithm, split, k, classifier), over the dataset's own splits."""

        def read() -> Floats:
            design = self.provenance.datasets[dataset]
            values, _ = self._scores.by_split(dataset)
            values = values[:, : design.repeats, : design.folds]
            return values.reshape(len(values), values.shape[1] * values.shape[2], *values.shape[3:])

        return self.remembered(dataset, "by_split", read)

    def guesses(self, dataset: str) -> Guesses:
        """The metric of guesses that ignore the data, over the same splits as `by_split`."""

        def compute() -> Guesses:
            design = self.provenance.datasets[dataset]
            metric = METRICS[self.metric]
            stored = self.reader.dataset(dataset)
            if stored is None or not stored.target_kind.suits(metric.targets):
                return Guesses.none(design.repeats * design.folds)
            test_sets = stored.test_sets(design.repeats, design.folds)
            positive = self.positives[dataset] if metric.per_class else None
            target = as_seen_by(metric.targets, stored.target)
            return target.constant_guesses(metric, test_sets, positive)

        return self.remembered(dataset, "guesses", compute)

    def ignores_labels(self, dataset: str, algorithm: str) -> bool:
        """Whether the dataset's labels could be shuffled without changing the selections."""
        design = self.provenance.datasets[dataset]
        blind_steps = all(step.name in STEPS for step in design.preprocess)  # a user's may use them
        blind = blind_steps and algorithm in self.provenance.unsupervised
        return blind and design.target_kind.can_be_permuted

    def n_unlabelled(self, dataset: str) -> int:
        """The samples that have no label, in a dataset where others have one."""
        stored = self.reader.dataset(dataset)
        return 0 if stored is None else len(stored.target.missing)

    def test_over_train(self, dataset: str) -> float:
        """The mean number of test rows over that of training rows."""

        def read() -> float:
            stored = self.reader.dataset(dataset)
            if stored is None:
                return np.nan
            n_train, n_test = stored.count_split_rows()
            return n_test / n_train if n_train else np.nan

        return self.remembered(dataset, "test_over_train", read)

    def n_units(self, dataset: str) -> int:
        """The samples that count towards the metric, or their groups if they have any."""
        stored = self.reader.dataset(dataset)
        if stored is None:
            return 0
        missing = as_seen_by(METRICS[self.metric].targets, stored.target).missing
        if stored.groups is None:
            return stored.n_samples - len(missing)
        return len(set(np.delete(stored.groups, missing)))

    def selections(self, dataset: str) -> list[list[Selections]]:
        """The dataset's selections by algorithm, then by k."""
        return self.remembered(
            dataset,
            "selections",
            lambda: list(self.reader.selections(dataset, self.cells, groups=False)),
        )

    def chance(self, dataset: str, measure: str, sizes: list[int]) -> Floats:
        """A measure of random sets at each size, by simulation. NaN for ranks and weights."""
        applied = AppliedMeasure(measure, None, {})
        needs_data = applied.measure.needs_data
        stored = self.reader.dataset(dataset) if needs_data else None
        if applied.measure.of_vectors or (needs_data and stored is None):
            return np.full(len(sizes), np.nan)
        p = self.provenance.datasets[dataset].n_features
        features = Features(p, None if stored is None else stored.X)
        rng = np.random.default_rng(0)
        draws = [rng.choice(p, max(sizes, default=0), replace=False) for _ in range(_CHANCE_RUNS)]
        everything = np.full((1, _CHANCE_RUNS), True)
        by_size = (
            SelectionList([OneSelection(draw[:k]) for draw in draws], features, k) for k in sizes
        )
        return np.array([applied.apply(runs, everything).values[0] for runs in by_size])

    def remembered(self, dataset: str, name: str, compute: Callable[[], Value]) -> Value:
        """Compute a value once. It is dropped when another dataset is used, to bound the memory."""
        if dataset not in self._latest:
            self._latest = {dataset: {}}
        kept = self._latest[dataset]
        if name not in kept:
            kept[name] = compute()
        return kept[name]

    @property
    def _scores(self) -> ScoreQuery:
        return ScoreQuery(
            reader=self.reader,
            cells=self.cells,
            metric=METRICS[self.metric],
            positives=self.positives if METRICS[self.metric].per_class else {},
            pooled=False,
            paired=False,
            warn=answers.warn,
        )
