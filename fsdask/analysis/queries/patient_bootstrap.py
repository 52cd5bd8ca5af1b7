"""A metric on patients drawn from those that were tested. Nothing is fitted again.

Each draw has some patients several times, and leaves about a third out. A choice can be made on
the first kind and judged on the second (Tsamardinos, Greasidou and Borboudakis 2018).
"""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fsdask.analysis.queries.metric_values import ScoreQuery
from fsdask.archive.published.stored_dataset import StoredDataset
from fsdask.arrays import Floats
from fsdask.errors import QueryError
from fsdask.metrics import ratio
from fsdask.metrics.bootstrap import N_DRAWS, draw_patients, patients_of


class Draws(NamedTuple):
    """The metric by (algorithm, k, classifier, draw), each a mean over the splits."""

    drawn: Floats
    left_out: Floats


def metric_on_draws(query: ScoreQuery, dataset: str, value: Floats, seed: int) -> Draws:
    """Both kinds of figure are moved so that their mean over the draws is the cell's `value`.

    A draw leaves too few rows in a fold for a metric such as the AUC. So the folds of a repeat are
    pooled to see how the metric varies, and `value` says where it lies.
    """
    if query.metric.of_clusters:
        raise QueryError(f"{query.metric.name} has no stored predictions to draw patients from.")
    stored = query.reader.dataset(dataset)
    means = np.full((*value.shape, 2, N_DRAWS), np.nan)
    if stored is not None and not np.isnan(value).all():
        means = _means_over_splits(replace(query, pooled=True), dataset, stored, seed)
        unpooled = np.isnan(means).all(axis=(-2, -1)) & ~np.isnan(value)  # no repeat is whole
        if unpooled.any():
            means[unpooled] = _means_over_splits(query, dataset, stored, seed)[unpooled]
    known = ~np.isnan(means)
    centres = ratio(means.sum(axis=-1, where=known), known.sum(axis=-1))
    means += (value[..., np.newaxis] - centres)[..., np.newaxis]
    return Draws(means[..., 0, :], means[..., 1, :])


def _means_over_splits(query: ScoreQuery, dataset: str, stored: StoredDataset, seed: int) -> Floats:
    cells, metric, target = query.cells, query.metric, stored.target
    counts = draw_patients(patients_of(stored.groups, stored.n_samples), seed)
    weights = np.concatenate([counts, counts == 0])
    splits = stored.tested_rows(cells.n_repeats, query.pooled)
    shape = len(cells.algorithms), len(cells.sizes), len(cells.classifiers), len(weights)
    total, count = np.zeros(shape), np.zeros(shape)
    for row, algorithm in enumerate(cells.algorithms):  # one at a time, to save memory
        own = replace(cells, algorithms=[algorithm])
        predictions = stored.predictions(own)
        scores = stored.decision_scores(own) if metric.needs_scores else None
        for split in splits:
            [values] = target.score(
                metric,
                split.rows,
                predictions.of(split),
                None if scores is None else scores.of(split),
                query.positives.get(dataset),
                weights[:, split.rows].astype(float),
            )
            known = ~np.isnan(values) & predictions.cover(split)[0, ..., np.newaxis]
            share = known * weights[:, split.rows].mean(axis=1)  # a split counts by its drawn rows
            total[row] += np.where(known, values, 0) * share
            count[row] += share
    return ratio(total, count).reshape(*shape[:-1], 2, N_DRAWS)


def middle(draws: Floats, confidence: float, bounds: tuple[float, float]) -> tuple[Floats, Floats]:
    """The ends of the interval that holds that share of the draws, which are the last axis."""
    tail = (1 - confidence) / 2
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # cells with no value
        lower, upper = np.clip(np.nanquantile(draws, [tail, 1 - tail], axis=-1), *bounds)
    return lower, upper
