"""The part of an archive that a comparison, figure or report rests on, each piece read once."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from fsdask.analysis.comparison.chance_level import Guesses, constant_guesses
from fsdask.analysis.features.feature_table import THRESHOLD, FeatureQuery
from fsdask.analysis.queries import answers
from fsdask.analysis.queries.answers import Question
from fsdask.analysis.queries.labels import Labels, Sizes, select_cells
from fsdask.analysis.queries.metric_values import ScoreQuery, positive_classes
from fsdask.archive.log.provenance import Provenance, read_provenance
from fsdask.archive.published.reader import PublishedReader
from fsdask.archive.published.results_reader import Selections
from fsdask.archive.storage.folder import Storage
from fsdask.arrays import Floats
from fsdask.errors import QueryError
from fsdask.measures import AppliedMeasure, Features, OneSelection, SelectionList
from fsdask.metrics import METRICS
from fsdask.models import MODELS
from fsdask.preprocessing import STEPS

Value = TypeVar("Value")
_CHANCE_RUNS = 30


@dataclass(kw_only=True, eq=False)
class ResultSubset:
    storage: Storage
    view: PublishedReader
    cells: xr.Dataset  # only those that were asked for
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
        return cls(
            storage=reader.storage, view=reader, cells=cells, named_metric=metric, positive=positive
        )

    def __post_init__(self) -> None:
        self.datasets, self.algorithms, self.sizes, self.classifiers = (
            self.cells[dim].to_numpy().tolist()
            for dim in ("dataset", "algorithm", "k", "classifier")
        )
        if not (self.datasets and self.algorithms and self.sizes):
            raise QueryError("an empty list of datasets, algorithms or sizes leaves nothing.")
        labelled = any(self.provenance.datasets[each].labelled for each in self.datasets)
        self.metric = METRICS[self.named_metric or ("accuracy" if labelled else "silhouette")].name
        if self.positive is not None:
            self.positives  # noqa: B018  (a mistake is reported even if no metric needs it)

    @cached_property
    def provenance(self) -> Provenance:
        return read_provenance(self.storage, self.view.cells["source"].to_series().to_dict())

    def _question(self, name: str) -> Question:
        """A metric or measure on these cells."""
        question = Question(name, dataset=self.datasets, algorithm=self.algorithms, k=self.sizes)
        if name not in METRICS:
            return question
        positive = self.positive if METRICS[name].per_class else None
        return replace(question, classifier=self.classifiers, positive=positive)

    def summary(self, name: str) -> xr.Dataset:
        if name not in self._summaries:
            self._summaries[name] = answers.summary(self.view, self._question(name))
        return self._summaries[name]

    def null(self, name: str) -> xr.Dataset | None:
        """None if there are no permutations."""
        if name not in self._nulls:
            permuted = any(self.view.permutations(each) for each in self.datasets)
            self._nulls[name] = answers.null(self.view, self._question(name)) if permuted else None
        return self._nulls[name]

    def features(self, dataset: str, algorithm: str, k: int) -> pd.DataFrame | None:
        """Those that were ever selected, or None if no split has finished."""

        def read() -> pd.DataFrame:
            table = FeatureQuery(
                view=self.view,
                dataset=dataset,
                algorithms=[algorithm],
                k=k,
                threshold=THRESHOLD,
                warn=answers.warn,
            ).table()
            return table[table["reference"].to_numpy() | (table["frequency"].to_numpy() > 0)]

        runs = self.selections(dataset)[self.algorithms.index(algorithm)][self.sizes.index(k)]
        if not any(runs) or self.details(dataset) is None:  # the reference's place is ()
            return None
        return self.remembered(dataset, f"features {k} {algorithm}", read)

    def sizes_of(self, dataset: str) -> list[int]:
        """Those that were planned for it."""
        return [k for k in self.sizes if k in self.provenance.datasets[dataset].sizes]

    @property
    def first_classifier(self) -> str | None:
        return self.classifier_for(self.metric)

    def classifier_for(self, metric: str) -> str | None:
        """The first that suits it: a clusterer for a metric of clusters, and otherwise not."""

        def clusters(label: str) -> bool:
            name = self.provenance.classifiers[label].name
            return name in MODELS and MODELS[name].clusters

        suitable = [x for x in self.classifiers if clusters(x) == METRICS[metric].of_clusters]
        return next(iter(suitable or self.classifiers), None)

    @cached_property
    def positives(self) -> dict[str, str]:
        return positive_classes(self.view, self.cells, self.positive, answers.warn)

    def by_split(self, dataset: str) -> Floats:
        """The metric by (algorithm, split, k, classifier), over the dataset's own splits."""

        def read() -> Floats:
            design = self.provenance.datasets[dataset]
            values, _ = self._scores.by_split(self.datasets.index(dataset))
            values = values[:, : design.repeats, : design.folds]
            return values.reshape(len(values), values.shape[1] * values.shape[2], *values.shape[3:])

        return self.remembered(dataset, "by_split", read)

    def guesses(self, dataset: str) -> Guesses:
        """The metric of always guessing one class, over the same splits as `by_split`."""

        def compute() -> Guesses:
            design, metric = self.provenance.datasets[dataset], METRICS[self.metric]
            details = self.details(dataset)
            if details is None or metric.of_clusters or not design.labelled:
                return Guesses.none(design.repeats * design.folds)
            rows = details["test_rows"].to_numpy()[: design.repeats, : design.folds]
            rows = rows.reshape(design.repeats * design.folds, -1)
            truth = np.where(rows >= 0, details["y"].to_numpy()[rows], -1)
            positive = self.positives[dataset] if metric.per_class else None
            classes = details["class_name"].to_numpy().tolist()
            return constant_guesses(metric, truth, classes, positive)

        return self.remembered(dataset, "guesses", compute)

    def ignores_labels(self, dataset: str, algorithm: str) -> bool:
        """Whether the dataset has labels, and they cannot reach the algorithm's selections."""
        design = self.provenance.datasets[dataset]
        blind_steps = all(step.name in STEPS for step in design.preprocess)  # a user's may use them
        return design.labelled and blind_steps and algorithm in self.provenance.unsupervised

    def n_unlabelled(self, dataset: str) -> int:
        """The samples that have no label, in a dataset where others have one."""
        details = self.details(dataset)
        if details is None or not self.provenance.datasets[dataset].labelled:
            return 0
        return int(np.count_nonzero(details["y"].to_numpy() < 0))

    def details(self, dataset: str) -> xr.Dataset | None:
        return self.view.details(dataset)

    def test_over_train(self, dataset: str) -> float:
        """The mean number of test rows over that of training rows."""

        def read() -> float:
            if (details := self.details(dataset)) is None:
                return np.nan
            test, train = ((details[n].to_numpy() >= 0).sum() for n in ("test_rows", "train_rows"))
            return test / train if train else np.nan

        return self.remembered(dataset, "test_over_train", read)

    def n_units(self, dataset: str) -> int:
        """The samples that count towards the metric, or their groups if they have any."""
        details = self.details(dataset)
        if details is None:
            return 0
        counted = (details["y"].to_numpy() >= 0) | METRICS[self.metric].of_clusters
        if "sample_groups" in details:
            return len(set(details["sample_groups"].to_numpy()[counted]))
        return int(np.count_nonzero(counted))

    def selections(self, dataset: str) -> list[list[Selections]]:
        """By algorithm, then by k."""
        return self.remembered(
            dataset,
            "selections",
            lambda: list(self.view.selections(dataset, self.algorithms, self.sizes, groups=False)),
        )

    def chance(self, dataset: str, measure: str, sizes: list[int]) -> Floats:
        """A measure of random sets at each size, by simulation. NaN for ranks and weights."""
        comparison = AppliedMeasure(measure, None, {})
        needs_data = comparison.measure.needs_data
        X = self.remembered(dataset, "X", lambda: self.view.data(dataset)) if needs_data else None
        if comparison.measure.input in ("ranks", "weights") or (needs_data and X is None):
            return np.full(len(sizes), np.nan)
        p, rng = self.provenance.datasets[dataset].n_features, np.random.default_rng(0)
        draws = [rng.choice(p, max(sizes, default=0), replace=False) for _ in range(_CHANCE_RUNS)]
        features, everything = Features(p, X), np.full((1, _CHANCE_RUNS), True)
        by_size = (
            SelectionList([OneSelection(draw[:k]) for draw in draws], features, k) for k in sizes
        )
        return np.array([comparison.apply(runs, everything).values[0] for runs in by_size])

    def remembered(self, dataset: str, name: str, compute: Callable[[], Value]) -> Value:
        """Kept until another dataset is asked about, so that memory stays flat."""
        if dataset not in self._latest:
            self._latest = {dataset: {}}
        kept = self._latest[dataset]
        if name not in kept:
            kept[name] = compute()
        return kept[name]

    @property
    def _scores(self) -> ScoreQuery:
        return ScoreQuery(
            view=self.view,
            cells=self.cells,
            metric=METRICS[self.metric],
            positives=self.positives if METRICS[self.metric].per_class else {},
            pooled=False,
            paired=False,
            warn=answers.warn,
        )
