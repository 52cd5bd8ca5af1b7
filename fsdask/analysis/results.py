"""The results of an archive, and the queries on them."""

from os import PathLike
from typing import Any

import pandas as pd
import xarray as xr

from fsdask.analysis.comparison.compare import (
    MethodComparison,
    compare,
    one_classifier,
    with_baseline,
)
from fsdask.analysis.features.feature_table import THRESHOLD
from fsdask.analysis.html_repr import overview
from fsdask.analysis.queries import answers
from fsdask.analysis.queries.answers import Question
from fsdask.analysis.queries.labels import Labels, Positive, Sizes
from fsdask.analysis.subset import ResultSubset
from fsdask.archive.maintenance.status import ArchiveStatus, read_status
from fsdask.archive.published.reader import PublishedReader
from fsdask.archive.published.root import damage_explained
from fsdask.archive.storage.locations import open_storage
from fsdask.errors import QueryError
from fsdask.keywords import suggests_keywords
from fsdask.measures import MEASURES
from fsdask.measures.nogueira_variance import check_confidence
from fsdask.metrics import METRICS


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
        self._reader = PublishedReader(self._storage)

    def __repr__(self) -> str:
        sizes = ", ".join(
            f"{d}: {self._reader.cells.sizes[d]}" for d in ("dataset", "algorithm", "k")
        )
        return f"<Results in {self._storage.location} ({sizes})>"

    def _repr_html_(self) -> str:
        return overview(ResultSubset.of(current_reader(self)))

    @suggests_keywords()
    def to_xarray(self, dataset: str | None = None, *, permuted: bool = False) -> xr.Dataset:
        """The values of every split, unread until used; or, given a label, that dataset's own.

        With `permuted`, they are those of the dataset's permutations.
        """
        current_reader(self)  # warns if results are not shown yet
        # A reader of its own, since the caller may change the arrays that it loads.
        return answers.stored_arrays(PublishedReader(self._storage), dataset, permuted)

    @suggests_keywords()
    def accuracy(
        self,
        *,
        dataset: Labels = None,
        algorithm: Labels = None,
        k: Sizes = None,
        classifier: Labels = None,
    ) -> xr.DataArray:
        """The fraction of test rows predicted right, by (dataset, algorithm, k, classifier)."""
        question = Question(
            "accuracy", dataset=dataset, algorithm=algorithm, k=k, classifier=classifier
        )
        return answers.value(current_reader(self), question)

    @suggests_keywords(QueryError)
    def score(
        self,
        metric: str,
        *,
        dataset: Labels = None,
        algorithm: Labels = None,
        k: Sizes = None,
        classifier: Labels = None,
        positive: Positive = None,
        pooled: bool = False,
    ) -> xr.DataArray:
        """A metric of the stored predictions, by (dataset, algorithm, k, classifier).

        `positive` is a class, a list with one class of each dataset, or a mapping by dataset; the
        coordinate `positive` shows what was used. With `pooled`, the metric is computed once per
        repeat, on the predictions of all its folds.
        """
        question = Question(
            METRICS[metric].name,
            dataset=dataset,
            algorithm=algorithm,
            k=k,
            classifier=classifier,
            positive=positive,
            pooled=pooled,
        )
        return answers.value(current_reader(self), question)

    @suggests_keywords(QueryError)
    def roc(
        self,
        *,
        dataset: Labels = None,
        algorithm: Labels = None,
        k: Sizes = None,
        classifier: Labels = None,
        positive: Positive = None,
        pooled: bool = False,
    ) -> pd.DataFrame:
        """The points of each split's ROC curve, or each repeat's, with the arguments of `score`."""
        question = Question(
            "auc",
            dataset=dataset,
            algorithm=algorithm,
            k=k,
            classifier=classifier,
            positive=positive,
            pooled=pooled,
        )
        return answers.roc_points(current_reader(self), question)

    def stability(
        self,
        measure: str,
        against: str | None = None,
        *,
        dataset: Labels = None,
        algorithm: Labels = None,
        k: Sizes = None,
        undefined: float | None = None,
        **options: Any,
    ) -> xr.DataArray:
        """How alike the selections are, by (dataset, algorithm, k).

        `against` is "reference", to compare each split with the run on all rows, or "pairs", to
        compare the splits with each other. Besides `dataset`, `algorithm` and `k`, the keywords
        are the measure's options.
        """
        question = Question(
            MEASURES[measure].name,
            dataset=dataset,
            algorithm=algorithm,
            k=k,
            against=against,
            undefined=undefined,
            options=options,
        )
        return answers.value(current_reader(self), question)

    def summary(
        self,
        name: str,
        /,
        *,
        dataset: Labels = None,
        algorithm: Labels = None,
        k: Sizes = None,
        classifier: Labels = None,
        positive: Positive = None,
        pooled: bool | None = None,
        against: str | None = None,
        undefined: float | None = None,
        confidence: float = 0.95,
        **options: Any,
    ) -> xr.Dataset:
        """What `score` or `stability` gives for a metric or measure, with its uncertainty.

        `sd` is the spread of the values behind it. `se`, `lower` and `upper` come from leaving out
        one repeat at a time. They describe resampling of this dataset, not new patients. The
        interval is cut to the range of the metric or measure.
        """
        check_confidence(confidence)
        question = Question(
            name,
            dataset=dataset,
            algorithm=algorithm,
            k=k,
            classifier=classifier,
            positive=positive,
            pooled=pooled,
            against=against,
            undefined=undefined,
            options=options,
        )
        return answers.summary(current_reader(self), question, confidence)

    def difference(
        self,
        name: str,
        first: str,
        second: str,
        /,
        *,
        dataset: Labels = None,
        k: Sizes = None,
        classifier: Labels = None,
        positive: Positive = None,
        pooled: bool | None = None,
        against: str | None = None,
        undefined: float | None = None,
        confidence: float = 0.95,
        **options: Any,
    ) -> xr.Dataset:
        """One algorithm's metric or measure less another's, on the splits that both have.

        The interval is that of `summary`, paired by repeat, and `p_value` is two-sided.
        """
        check_confidence(confidence)
        if first == second or "algorithm" in options:
            raise QueryError("a difference is between two algorithms. Name them, and no others.")
        question = Question(
            name,
            dataset=dataset,
            algorithm=[first, second],
            k=k,
            classifier=classifier,
            positive=positive,
            pooled=pooled,
            against=against,
            undefined=undefined,
            options=options,
        )
        return answers.difference(current_reader(self), question, confidence)

    def null(
        self,
        name: str,
        /,
        *,
        dataset: Labels = None,
        algorithm: Labels = None,
        k: Sizes = None,
        classifier: Labels = None,
        positive: Positive = None,
        pooled: bool | None = None,
        against: str | None = None,
        undefined: float | None = None,
        confidence: float = 0.95,
        **options: Any,
    ) -> xr.Dataset:
        """A metric or measure beside what it is on permuted labels, with `summary`'s keywords.

        `null_lower` and `null_upper` enclose the share `confidence` of the permutations. `excess`
        is how much better than `null_mean` the figure is, whichever way better lies. `p_value` is
        one-sided, and cannot fall below `p_floor`. All are NaN where `n_permutations` is 0.
        """
        check_confidence(confidence)
        question = Question(
            name,
            dataset=dataset,
            algorithm=algorithm,
            k=k,
            classifier=classifier,
            positive=positive,
            pooled=pooled,
            against=against,
            undefined=undefined,
            options=options,
        )
        return answers.null(current_reader(self), question, confidence)

    @suggests_keywords()
    def features(
        self,
        dataset: str | None = None,
        algorithm: Labels = None,
        k: int | None = None,
        *,
        threshold: float = THRESHOLD,
    ) -> pd.DataFrame:
        """A row per feature, most often selected first. Several algorithms give a consensus.

        `reference` marks the selection on all rows, which is the list to publish. A stand-in has
        a rank correlation of at least `threshold`, of either sign. The column `fdr` needs
        permutations, and `attrs["verdict"]` says in words whether anything beats them.
        """
        return answers.feature_table(current_reader(self), dataset, algorithm, k, threshold)

    @suggests_keywords()
    def compare(
        self,
        *,
        measure: str = "nogueira",
        metric: str | None = None,
        dataset: Labels = None,
        algorithm: Labels = None,
        k: Sizes = None,
        classifier: str | None = None,
        positive: Positive = None,
        baseline: str | None = None,
        alpha: float = 0.05,
    ) -> MethodComparison:
        """Which algorithm is best, at which k, and whether the differences are significant.

        `metric` is accuracy, or silhouette if there are no labels, and `classifier` the archive's
        first. With a `baseline`, each algorithm is tested against that one, not against all.
        """
        with damage_explained(self._storage):
            subset = ResultSubset.of(
                current_reader(self),
                dataset=dataset,
                algorithm=with_baseline(algorithm, baseline),
                k=k,
                classifier=one_classifier(classifier),
                metric=metric,
                positive=positive,
            )
            return compare(subset, MEASURES[measure].name, baseline, alpha)

    def status(self) -> ArchiveStatus:
        """Two data frames: `cells` done, pending and failed, and `failures` with their reasons."""
        return read_status(self._storage)


def current_reader(results: Results) -> PublishedReader:
    """A reader of the archive as it is now. It and its cache are kept until the archive changes."""
    if not results._reader.is_current():
        results._reader = PublishedReader(results._storage)
    if results._reader.lags:
        answers.warn(
            f"{results._storage.location} holds results that are not shown yet: a run is still "
            "writing, or was stopped. Any run, or 'fsdask verify --repair', updates it."
        )
    return results._reader
