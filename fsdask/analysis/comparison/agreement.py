"""The overlap between two algorithms' selections on the same split."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fsdask.analysis.comparison.within_dataset import pairs_of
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


def agreement_table(subset: ResultSubset, dataset: str, baseline: str | None) -> pd.DataFrame:
    first, second = pairs_of(subset.algorithms, baseline)
    labels = np.array(subset.algorithms, dtype=object)
    tables = []
    for k in subset.sizes:
        values = {n: v[first, second] for n, v in agreement(subset, dataset, k)._asdict().items()}
        pairs = {"dataset": dataset, "k": k, "first": labels[first], "second": labels[second]}
        tables.append(pd.DataFrame(pairs | values).astype({"n_splits": int}))
    table = pd.concat(tables)
    return table[table["n_splits"] > 0]
