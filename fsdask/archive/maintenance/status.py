"""Counting the cells that are done, pending and failed, for `fsdask status`.

It reads the parts and not results.zarr, so it is up to date while a run is writing.
"""

from collections import Counter, defaultdict
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from fsdask.archive.log.state import LogState
from fsdask.archive.published.part_tables import PartTables
from fsdask.archive.published.planned_cells import plans_by_dataset
from fsdask.archive.published.records_to_arrays import StoredSplits, StoredTrials
from fsdask.archive.published.variables import Status
from fsdask.archive.storage.folder import Storage
from fsdask.records import ON_PERMUTED_LABELS

if TYPE_CHECKING:
    import pandas as pd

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

    cells: "pd.DataFrame"
    failures: "pd.DataFrame"


class CellCounts(NamedTuple):
    dataset: str
    algorithm: str
    done: int
    pending: int
    failed: int


class Failure(NamedTuple):
    dataset: str
    algorithm: str
    reason: str
    trials: int


def read_status(storage: Storage) -> ArchiveStatus:
    import pandas as pd  # slow to import, and `fsdask status` does without

    cells, failures = count_cells(LogState.of_archive(storage))
    return ArchiveStatus(
        pd.DataFrame(cells, columns=list(CellCounts._fields)),
        pd.DataFrame(failures, columns=list(Failure._fields)),
    )


def count_cells(log: LogState) -> tuple[list[CellCounts], list[Failure]]:
    """The rows of an `ArchiveStatus`. Dropped labels are left out."""
    tables = PartTables(log)
    cells = []
    failures = []
    for plans in plans_by_dataset(log):
        splits_of = cache(partial(StoredSplits, tables, plans))
        counts: defaultdict[str, Counter[Status]] = defaultdict(Counter)  # by algorithm
        reasons: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for row in (*plans.rows, *plans.permuted_rows):
            if not row.current:
                continue
            permuted = row.permutation is not None
            trials = StoredTrials(tables, row, splits_of(permuted))
            for state in _STATES:
                counts[row.algorithm.label][state] += int((trials.status == state).sum())
            prefix = ON_PERMUTED_LABELS if permuted else ""
            reasons[row.algorithm.label].update(prefix + each for each in trials.failures())
        for algorithm, own in counts.items():
            labels = plans.dataset.label, algorithm
            cells.append(CellCounts(*labels, *(own[state] for state in _STATES)))
            failures += [Failure(*labels, *each) for each in reasons[algorithm].most_common()]
    return cells, failures
