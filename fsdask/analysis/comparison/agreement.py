"""The overlap between two algorithms' selections on the same split."""

from typing import NamedTuple

import numpy as np

from fsdask.analysis.comparison.within_dataset import Columns, pairs_of
from fsdask.analysis.subset import ResultSubset
from fsdask.arrays import Floats
from fsdask.measures import Features, SelectionList
from fsdask.metrics import ratio


class Agreement(NamedTuple):
    """Arrays by (algorithm, algorithm), of means over the splits where both selected something."""

    jaccard: Floats
    shared: Floats
    by_chance: Floats  # what random sets of the same sizes would share
    n_splits: Floats


def agreement(subset: ResultSubset, dataset: str, k: int) -> Agreement:
    by_algorithm = [each[subset.sizes.index(k)] for each in subset.selections(dataset)]
    n_features = subset.provenance.datasets[dataset].n_features
    sums = np.zeros((4, len(by_algorithm), len(by_algorithm)))
    for place in sorted({place for each in by_algorithm for place in each if place}):
        rows = [
            row
            for row, each in enumerate(by_algorithm)
            if place in each and len(each[place].features)
        ]
        if not rows:
            continue
        selections = SelectionList([by_algorithm[row][place] for row in rows], Features(n_features))
        a, b = selections.sizes[:, np.newaxis], selections.sizes
        shared = selections.shared
        values = shared / (a + b - shared), shared, a * b / n_features, np.ones_like(shared)
        sums[np.ix_(range(4), rows, rows)] += values
    jaccard, shared, by_chance = ratio(sums[:3], sums[3])
    return Agreement(jaccard, shared, by_chance, sums[3])


def agreement_columns(subset: ResultSubset, dataset: str, baseline: str | None) -> Columns:
    """A row for each k and pair of algorithms, even if its `n_splits` is 0."""
    first, second = pairs_of(subset.algorithms, baseline)
    labels = np.array(subset.algorithms, dtype=object)
    by_size = np.array([agreement(subset, dataset, k) for k in subset.sizes])
    jaccard, shared, by_chance, n_splits = by_size[..., first, second].swapaxes(0, 1)
    return {
        "k": np.repeat(subset.sizes, len(first)),
        "first": np.tile(labels[first], len(subset.sizes)),
        "second": np.tile(labels[second], len(subset.sizes)),
        "jaccard": jaccard.ravel(),
        "shared": shared.ravel(),
        "by_chance": by_chance.ravel(),
        "n_splits": n_splits.ravel().astype(int),
    }
