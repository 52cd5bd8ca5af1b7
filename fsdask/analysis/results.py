"""The results of an archive, and the queries on them."""

import warnings
from collections.abc import Iterable
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from fsdask.analysis.comparison.compare import (
    MethodComparison,
    compare,
    one_classifier,
    with_baseline,
)
from fsdask.analysis.features.feature_table import THRESHOLD, FeatureQuery
from fsdask.analysis.html_repr import overview
from fsdask.analysis.queries.jackknife import contrast, summarise, with_plain_labels
from fsdask.analysis.queries.metric_values import ScoreQuery, positive_classes
from fsdask.analysis.queries.permutation_test import against_null
from fsdask.analysis.queries.stability import StabilityQuery
from fsdask.analysis.subset import ResultSubset
from fsdask.archive.maintenance.status import ArchiveStatus, read_status
from fsdask.archive.published.reader import PublishedReader
from fsdask.archive.published.root import damage_explained
from fsdask.archive.storage.locations import open_storage
from fsdask.errors import FsdaskWarning, QueryError, listed, unknown_name
from fsdask.measures import MEASURES, AppliedMeasure
from fsdask.measures.nogueira_variance import check_confidence
from fsdask.metrics import METRICS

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
        self._latest = PublishedReader(self._storage)

    def __repr__(self) -> str:
        sizes = ", ".join(
            f"{d}: {self._latest.cells.sizes[d]}" for d in ("dataset", "algorithm", "k")
        )
        return f"<Results in {self._storage.location} ({sizes})>"

    def _repr_html_(self) -> str:
        return overview(subset_of(self, None, None))

    def to_xarray(self, dataset: str | None = None, *, permuted: bool = False) -> xr.Dataset:
        """The values of every split, unread until used; or, given a label, that dataset's own.

        With `permuted`, they are those of the dataset's permutations.
        """
        self._view()
        view = PublishedReader(
            self._storage
        )  # of its own, since the caller may change what it loads
        if dataset is None and permuted:
            raise QueryError("each dataset has permutations of its own. Name a dataset.")
        if dataset is None:
            return with_plain_labels(view.cells)
        _narrowed(view.cells, dataset=dataset)
        if (details := view.details(dataset)) is None:
            raise QueryError(f"nothing is stored for {dataset!r} yet. Run its study again.")
        if permuted and (details := view.permuted(dataset)) is None:
            raise QueryError(f"{dataset!r} has no permutations. Add permutations = N to its study.")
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
        return self._answer("accuracy", where)["accuracy"]

    def score(
        self, metric: str, *, positive: Any = None, pooled: bool = False, **where: Any
    ) -> xr.DataArray:
        """A metric of the stored predictions, by (dataset, algorithm, k, classifier).

        `positive` is a class, a list with one class of each dataset, or a mapping by dataset; the
        coordinate `positive` shows what was used. With `pooled`, the metric is computed once per
        repeat, on the predictions of all its folds.
        """
        keywords = where | {"positive": positive, "pooled": pooled}
        return self._answer(METRICS[metric].name, keywords)[metric]

    def roc(self, *, positive: Any = None, pooled: bool = False, **where: Any) -> pd.DataFrame:
        """The points of each split's ROC curve, or each repeat's, with the arguments of `score`."""
        keywords = where | {"positive": positive, "pooled": pooled}
        with damage_explained(self._storage):
            return self._score_query(self._view(), "auc", keywords, paired=False).roc()

    def stability(self, measure: str, against: str | None = None, **keywords: Any) -> xr.DataArray:
        """How alike the selections are, by (dataset, algorithm, k).

        `against` is "reference", to compare each split with the run on all rows, or "pairs", to
        compare the splits with each other. Besides `dataset`, `algorithm` and `k`, the keywords
        are the measure's options.
        """
        return self._answer(MEASURES[measure].name, keywords | {"against": against})[measure]

    def summary(self, name: str, /, *, confidence: float = 0.95, **keywords: Any) -> xr.Dataset:
        """What `score` or `stability` gives for a metric or measure, with its uncertainty.

        `sd` is the spread of the values behind it. `se`, `lower` and `upper` come from leaving out
        one repeat at a time. They describe resampling of this dataset, not new patients. The
        interval is cut to the range of the metric or measure.
        """
        check_confidence(confidence)
        return self._answer(name, keywords, confidence)

    def difference(
        self, name: str, first: str, second: str, /, *, confidence: float = 0.95, **keywords: Any
    ) -> xr.Dataset:
        """One algorithm's metric or measure less another's, on the splits that both have.

        The interval is that of `summary`, paired by repeat, and `p_value` is two-sided.
        """
        check_confidence(confidence)
        if first == second or "algorithm" in keywords:
            raise QueryError("a difference is between two algorithms. Name them, and no others.")
        return self._answer(
            name, keywords | {"algorithm": [first, second]}, confidence, paired=True
        )

    def null(self, name: str, /, *, confidence: float = 0.95, **keywords: Any) -> xr.Dataset:
        """A metric or measure beside what it is on permuted labels, with `summary`'s keywords.

        `null_lower` and `null_upper` enclose the share `confidence` of the permutations. `excess`
        is how much better than `null_mean` the figure is, whichever way better lies. `p_value` is
        one-sided, and cannot fall below `p_floor`. All are NaN where `n_permutations` is 0.
        """
        check_confidence(confidence)
        return self._answer(name, keywords, confidence, null=True)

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
        if not isinstance(threshold, Real) or not 0 < threshold <= 1:
            raise QueryError(f"threshold = {threshold!r}, but it should be above 0 and at most 1.")
        view = self._view()
        datasets, algorithms, sizes = (
            _labels(view.cells, dim, wanted)
            for dim, wanted in (("dataset", dataset), ("algorithm", algorithm), ("k", k))
        )
        for dim, labels in (("dataset", datasets), ("k", sizes)):
            if len(labels) != 1:
                choices = listed(view.cells[dim].to_numpy(), most=12)
                raise QueryError(f"a table of features is for one {dim}. Choose from {choices}.")
        if not algorithms:
            raise QueryError("a table of features needs an algorithm. Name one or more.")
        with damage_explained(self._storage):
            return FeatureQuery(
                view=view,
                dataset=datasets[0],
                algorithms=algorithms,
                k=sizes[0],
                threshold=threshold,
                warn=_warn,
            ).table()

    def compare(
        self,
        *,
        measure: str = "nogueira",
        metric: str | None = None,
        dataset: Labels = None,
        algorithm: Labels = None,
        k: Sizes = None,
        classifier: str | None = None,
        positive: Any = None,
        baseline: str | None = None,
        alpha: float = 0.05,
    ) -> MethodComparison:
        """Which algorithm is best, at which k, and whether the differences are significant.

        `metric` is accuracy, or silhouette if there are no labels, and `classifier` the archive's
        first. With a `baseline`, each algorithm is tested against that one, not against all.
        """
        where = {"dataset": dataset, "k": k, "classifier": one_classifier(classifier)}
        algorithms = with_baseline(algorithm, baseline)
        with damage_explained(self._storage):
            subset = subset_of(self, metric, positive, algorithm=algorithms, **where)
            return compare(subset, MEASURES[measure].name, baseline, alpha)

    def _answer(
        self,
        name: str,
        keywords: dict[str, Any],
        confidence: float | None = None,
        paired: bool = False,
        null: bool = False,
    ) -> xr.Dataset:
        """Without a confidence, no interval is needed."""
        view = self._view()
        dims: tuple[str, ...] = ("dataset", "algorithm", "k")
        query: ScoreQuery | StabilityQuery
        about: dict[str, Any]
        with damage_explained(self._storage):
            if name in METRICS:
                query, dims = self._score_query(view, name, keywords, paired), (*dims, "classifier")
                about = {"pooled": 1} if query.pooled else {}
            elif name in MEASURES:
                query = StabilityQuery(
                    view=view,
                    cells=_narrowed(view.cells, **{dim: keywords.pop(dim, None) for dim in dims}),
                    comparison=AppliedMeasure(name, keywords.pop("against", None), keywords),
                    intervals=confidence is not None and not null,
                    paired=paired,
                    warn=_warn,
                )
                about = {"against": query.comparison.against} | query.comparison.options
            else:
                raise QueryError(unknown_name("metric or measure", name, [*METRICS, *MEASURES]))
            level = confidence or 0.95
            if paired:
                answer = contrast(query.cells, dims, query.figures(), level, query.bounds)
                return answer.assign_attrs(about)
            answer = summarise(query.cells, name, dims, query.figures(), level, query.bounds)
            answer[name].attrs = about
            return against_null(view, query, answer[name], level) if null else answer

    def _score_query(
        self, view: PublishedReader, name: str, keywords: dict[str, Any], paired: bool
    ) -> ScoreQuery:
        where = {
            dim: keywords.pop(dim, None) for dim in ("dataset", "algorithm", "k", "classifier")
        }
        positive, pooled = keywords.pop("positive", None), bool(keywords.pop("pooled", False))
        if keywords:
            raise QueryError(
                unknown_name("keyword", next(iter(keywords)), [*where, "positive", "pooled"])
            )
        if positive is not None and not METRICS[name].per_class:
            raise QueryError(f"{name} treats all classes alike. Leave out the positive class.")
        cells, metric = _narrowed(view.cells, **where), METRICS[name]
        positives = positive_classes(view, cells, positive, _warn) if metric.per_class else {}
        if positives:
            cells = cells.assign_coords(
                positive=("dataset", np.array([*positives.values()], object))
            )
        return ScoreQuery(
            view=view,
            cells=cells,
            metric=metric,
            positives=positives,
            pooled=pooled,
            paired=paired,
            warn=_warn,
        )

    def status(self) -> ArchiveStatus:
        """Two data frames: `cells` done, pending and failed, and `failures` with their reasons."""
        return read_status(self._storage)

    def _view(self) -> PublishedReader:
        if not self._latest.is_current():
            self._latest = PublishedReader(self._storage)
        if self._latest.lags:
            _warn(
                f"{self._storage.location} holds results that are not shown yet: a run is still "
                "writing, or was stopped. Any run, or 'fsdask verify --repair', updates it."
            )
        return self._latest


def subset_of(results: Results, metric: str | None, positive: Any, **where: Any) -> ResultSubset:
    """For comparisons, figures and reports, which ask many questions of the same cells."""
    view = results._view()
    return ResultSubset(
        storage=results._storage,
        view=view,
        cells=_narrowed(view.cells, **where),
        named_metric=metric,
        positive=positive,
        summarise=results.summary,
        against_null=results.null,
        warn=_warn,
    )


def _warn(message: str) -> None:
    warnings.warn(message, FsdaskWarning, stacklevel=4)


def _narrowed(cells: xr.Dataset, **wanted: Any) -> xr.Dataset:
    """The cells with the wanted labels, and with k in ascending order."""
    for dim, labels in wanted.items():
        if labels is not None:
            known = _labels(cells, dim, None)
            cells = cells.isel({dim: [known.index(each) for each in _labels(cells, dim, labels)]})
    return with_plain_labels(cells).sortby("k")


def _labels(cells: xr.Dataset, dim: str, wanted: Any) -> list[Any]:
    """The wanted labels of an axis, each once, or all of them for None."""
    known = cells.variables[dim].to_numpy().tolist()
    if wanted is None:
        return known
    single = isinstance(wanted, str) or not isinstance(wanted, Iterable)
    chosen = list(dict.fromkeys([wanted] if single else np.asarray(list(wanted)).tolist()))
    for label in chosen:
        if label not in known:
            raise QueryError(
                f"the archive has no k = {label!r}. Choose from {sorted(known)}."
                if dim == "k"
                else unknown_name(dim, label, known)
            )
    return [known[known.index(label)] for label in chosen]
