"""Metrics and ROC curves from an archive's predictions."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.metrics import roc_curve

from fsdask.analysis.queries.jackknife import DatasetValues
from fsdask.archive.published.reader import PermutationReader, PublishedReader
from fsdask.archive.published.results_reader import ResultsReader
from fsdask.arrays import Floats
from fsdask.errors import QueryError, listed
from fsdask.metrics import Metric, Tested, ratio

EACH_IN_TURN = "each class, averaged"
_ROC_COLUMNS = ["dataset", "algorithm", "k", "classifier", "positive", "repeat", "fold"]


def positive_classes(
    view: PublishedReader, cells: xr.Dataset, positive: Any, warn: Callable[[str], None]
) -> dict[str, str]:
    """By dataset: the class asked for, or else the study's, or else the second of two."""
    chosen: dict[str, str] = {}
    assumed: dict[str, str] = {}
    for dataset, source in cells["source"].to_series().items():
        details = view.details(dataset)
        classes = [] if details is None else details["class_name"].to_numpy().tolist()
        asked = (
            positive.get(dataset, positive.get(source))
            if isinstance(positive, Mapping)
            else positive
        )
        asked = view.positive(dataset) if asked is None else asked
        if asked is None or not classes:
            chosen[dataset] = classes[1] if len(classes) == 2 else EACH_IN_TURN
            assumed |= {source: classes[1]} if len(classes) == 2 else {}
            continue
        names = [str(name) for name in np.ravel(np.array(asked, dtype=object))]
        if len(found := [name for name in classes if name in names]) != 1:
            raise QueryError(
                f"positive is {listed(names)}, and {dataset!r} has the classes "
                f"{listed(classes, most=12)}. Name exactly one of them."
            )
        chosen[dataset] = found[0]
    if isinstance(positive, Mapping):
        known = {label for name in ("dataset", "source") for label in view.cells[name].to_numpy()}
        if unknown := positive.keys() - known:
            raise QueryError(f"positive names {listed(unknown)}, but there is no such dataset.")
    if assumed:
        shown = ", ".join(f"{name!r} for {source!r}" for source, name in assumed.items())
        warn(f"no positive class was chosen, so it is {shown}.")
    return chosen


@dataclass(frozen=True, kw_only=True)
class ScoreQuery:
    view: ResultsReader
    cells: xr.Dataset
    metric: Metric
    positives: Mapping[str, str]  # by dataset, if the metric needs them
    pooled: bool
    paired: bool  # use only the splits that every algorithm has
    warn: Callable[[str], None]

    @property
    def higher_is_better(self) -> bool:
        return self.metric.higher_is_better

    @property
    def bounds(self) -> tuple[float, float]:
        return self.metric.bounds

    def under(self, permuted: PermutationReader, cells: xr.Dataset) -> Floats:
        """The values that a permutation gives to the cells of its dataset."""
        query = replace(self, view=permuted, cells=permuted.cells_like(cells), warn=lambda _: None)
        return next(query.figures()).value

    def figures(self) -> Iterator[DatasetValues]:
        """For each dataset in turn."""
        for index in range(self.cells.sizes["dataset"]):
            values, folds = self.by_split(index)
            if self.paired:
                values = np.where(np.isnan(values).any(axis=0), np.nan, values)
            yield _mean_over_splits(values, folds)

    def by_split(self, index: int) -> tuple[Floats, Any]:
        """By (algorithm, repeat, fold, k, classifier), and the folds behind each (repeat, fold)."""
        dataset = self.cells["dataset"].to_numpy()[index]
        if self.metric.of_clusters or (self.metric.name == "accuracy" and not self.pooled):
            values = self._stored(index, dataset)
            return values, np.ones(values.shape[1:3], dtype=np.int64)
        return self._values(dataset, self.positives.get(dataset))

    def roc(self) -> pd.DataFrame:
        curves = []
        for dataset, positive in self.positives.items():
            if (details := self.view.details(dataset)) is None:
                continue
            classes = details["class_name"].to_numpy().tolist()
            for row, repeat, fold, _, tested in self._tests(details):
                for column, layer in np.ndindex(*tested.predictions.shape[:2]):
                    at = {"algorithm": row, "k": column, "classifier": layer}
                    labels = [self.cells[dim].to_numpy()[index] for dim, index in at.items()]
                    for code, name in enumerate(classes):
                        scores, truth = tested.scores[column, layer, :, code], tested.truth == code
                        wanted = positive in (name, EACH_IN_TURN)
                        if wanted and 0 < truth.sum() < tested.n and not np.isnan(scores).any():
                            place = [dataset, *labels, name, repeat, -1 if self.pooled else fold]
                            points = zip(*roc_curve(truth, scores), strict=True)
                            curves += [(*place, *point) for point in points]
        table = pd.DataFrame(curves, columns=[*_ROC_COLUMNS, "fpr", "tpr", "threshold"])
        table = table.sort_values(_ROC_COLUMNS, kind="stable", ignore_index=True)
        return table.drop(columns="fold") if self.pooled else table

    def _stored(self, index: int, dataset: str) -> Floats:
        """By (algorithm, repeat, fold, k, classifier), as the trials computed it."""
        name, accuracy = self.metric.name, self.cells["accuracy"][index]
        if not self.metric.of_clusters:
            values = accuracy.to_numpy()
            details = self.view.details(dataset) if np.isnan(values).all() else None
            if details is not None and not details.sizes["class_name"]:
                self.warn(
                    f"{dataset!r} has no labels, so it has no accuracy. Ask for the metric "
                    "silhouette or calinski_harabasz."
                )
            return values
        if self.pooled:
            raise QueryError(f"{name} cannot be pooled, as each fold has clusters of its own.")
        if (details := self.view.details(dataset)) is None or name not in details:
            return np.full(accuracy.shape, np.nan)
        return (
            details[name].sel({dim: accuracy[dim].to_numpy() for dim in accuracy.dims}).to_numpy()
        )

    def _values(self, dataset: str, positive: str | None) -> tuple[Floats, Any]:
        """By (algorithm, repeat, fold, k, classifier), and the folds behind each (repeat, fold)."""
        values = np.full(self.cells["accuracy"].shape[1:], np.nan)
        folds = np.ones(values.shape[1:3], dtype=np.int64)
        if (details := self.view.details(dataset)) is None:
            return values, folds
        classes, lacking = details["class_name"].to_numpy().tolist(), False
        for row, repeat, fold, n_folds, tested in self._tests(details):
            value = self.metric.compute(tested)
            if self.metric.per_class:
                value = (
                    value[..., classes.index(positive)] if positive in classes else value.mean(-1)
                )
            values[row, repeat, fold] = np.where((tested.predictions >= 0).all(-1), value, np.nan)
            folds[repeat, fold], lacking = n_folds, lacking or not tested.actual.all()
        if lacking and not self.pooled and self.metric.name != "error":
            self.warn(
                f"some folds of {dataset!r} do not test every class, so the mean of "
                f"{self.metric.name} over folds may be biased or undefined. Pool them with "
                "--pooled (pooled=True)."
            )
        return values, folds

    def _tests(self, details: xr.Dataset) -> Iterator[tuple[int, int, int, int, Tested]]:
        """(algorithm's index, repeat, fold, number of folds, results). A pool counts as fold 0."""
        labels = {dim: self.cells[dim].to_numpy() for dim in ("k", "classifier")}
        y, n_classes = details["y"].to_numpy(), details.sizes["class_name"]
        rows = details["test_rows"].to_numpy()[: self.cells.sizes["repeat"]]
        known = (rows >= 0) & (y[rows] >= 0)
        for row, algorithm in enumerate(self.cells["algorithm"].to_numpy()):
            if not known.any() or not len(labels["classifier"]):
                return
            own = details[["predictions", "scores"]].sel(labels | {"algorithm": algorithm})
            order = ("repeat", "k", "classifier", "fold", "test", ...)
            predictions = own["predictions"].load().transpose(*order).to_numpy()
            scores = (
                own["scores"].load().transpose(*order).to_numpy()
                if self.metric.needs_scores
                else None
            )
            for repeat in range(len(rows)):
                tested_folds = np.flatnonzero(known[repeat].any(axis=1))
                for folds in [tested_folds] if self.pooled else tested_folds[:, np.newaxis]:
                    if not len(folds):
                        continue
                    which, position = np.nonzero(known[repeat][folds])
                    at = (slice(None), slice(None), folds[which], position)
                    truth = y[rows[repeat][at[2:]]]
                    own_scores = None if scores is None else scores[repeat][at]
                    tested = Tested(truth, predictions[repeat][at], own_scores, n_classes)
                    yield row, repeat, 0 if self.pooled else folds[0], len(folds), tested


def _mean_over_splits(values: Floats, folds: Any) -> DatasetValues:
    """From values by (algorithm, repeat, fold, k, classifier). NaN ones are left out."""
    values = np.moveaxis(values, (1, 2), (-2, -1))
    known = ~np.isnan(values)
    sums, counts = values.sum(axis=-1, where=known), known.sum(axis=-1)  # by repeat
    total, count = sums.sum(axis=-1, keepdims=True), counts.sum(axis=-1, keepdims=True)

    mean = ratio(total, count)
    squares = ((values - mean[..., np.newaxis]) ** 2).sum(axis=(-2, -1), where=known)
    return DatasetValues(
        value=mean[..., 0],
        sd=np.sqrt(ratio(squares, count[..., 0] - 1)),
        n_splits=(known * folds).sum(axis=(-2, -1)),
        left_out=ratio(total - sums, count - counts),
        present=counts > 0,
    )
