"""Counting the cells that are done, pending and failed, for `fsdask status`.

It reads the parts and not results.zarr, so it is up to date while a run is writing.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from fsdask.archive.log import entries
from fsdask.archive.log.state import LogState
from fsdask.archive.published.coordinates import shared_axes
from fsdask.archive.published.records_to_arrays import Splits, blank, fill_results
from fsdask.archive.published.variables import RESULTS, Status
from fsdask.archive.storage.folder import Storage
from fsdask.records import ON_PERMUTED_LABELS

_STATES = (Status.done, Status.pending, Status.failed)


class ArchiveStatus(NamedTuple):
    """What `Results.status` returns: a named tuple of two data frames.

    Attributes
    ----------
    cells : pandas.DataFrame
        For each `dataset` and `algorithm`, the numbers of cells that are `done`, `pending` and
        `failed`. Cells on permuted labels count too.
    failures : pandas.DataFrame
        For each `dataset`, `algorithm` and `reason`, the number of `trials` that failed.

    Examples
    --------
    >>> import fsdask
    >>> results = fsdask.open_results("wine-results")
    >>> cells, failures = results.status()
    >>> cells["done"].tolist(), len(failures)
    ([180, 180], 0)
    """

    cells: pd.DataFrame
    failures: pd.DataFrame


def read_status(storage: Storage) -> ArchiveStatus:
    entries.require(storage)
    log = LogState.open(storage)
    lengths = {each.name: len(labels) for each, labels in shared_axes(log).items()}
    variables = [each for each in RESULTS if "position" not in each.dims]
    cells = []
    failures = []
    for dataset in log.bindings["dataset"].values():
        # None stands for the true labels.
        splits_by_permutation: dict[int | None, Splits] = {None: log.splits(dataset.key)}
        permuted = log.permuted_splits(dataset.key)
        for number in range(log.n_permutations(dataset)):
            splits_by_permutation[number] = permuted[number]
        dataset_lengths = lengths | log.extent(dataset) | {"algorithm": 1}
        for algorithm in log.bindings["algorithm"].values():
            counts = np.zeros(len(_STATES), dtype=np.int64)
            reasons: Counter[str] = Counter()
            for permutation, splits in splits_by_permutation.items():
                empty = blank(variables, dataset_lengths)
                tables = {name: table[0] for name, table in empty.items()}
                failed = fill_results(tables, log, dataset, algorithm, splits, permutation)
                prefix = "" if permutation is None else ON_PERMUTED_LABELS
                reasons.update(prefix + reason for reason in failed.values())
                counts += [np.count_nonzero(tables["status"] == state) for state in _STATES]
            labels = dataset.label, algorithm.label
            if counts.any():
                cells.append((*labels, *counts))
            failures += [(*labels, reason, count) for reason, count in reasons.most_common()]
    return ArchiveStatus(
        pd.DataFrame(cells, columns=["dataset", "algorithm", *(state.name for state in _STATES)]),
        pd.DataFrame(failures, columns=["dataset", "algorithm", "reason", "trials"]),
    )
