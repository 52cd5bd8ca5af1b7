"""What the nodes of the graph call on a worker. It imports little, since every worker loads it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from fsdask.classifiers import Classifier
from fsdask.datasets import Dataset
from fsdask.records import Record, ScoreRecord, SelectionRecord
from fsdask.resampling import Split
from fsdask.selectors import Algorithm
from fsdask.trial import score_cell, select_on_split

# These are plain classes because Dask would take dataclasses apart, looking for dependencies.


class Select:
    def __init__(self, split: Split, algorithm: Algorithm, depth: int, rankings: bool) -> None:
        self._arguments = split, algorithm, depth, rankings

    def __call__(self, data: Dataset) -> SelectionRecord:
        with _one_thread():
            return select_on_split(data, *self._arguments)


class Score:
    """Scores a stored selection, or else the one that it is called with."""

    def __init__(
        self,
        split: Split,
        k: int,
        classifiers: dict[str, Classifier],
        stored: SelectionRecord | None,
    ) -> None:
        self._split, self._k, self._classifiers, self._stored = split, k, classifiers, stored

    def __call__(self, data: Dataset, made: SelectionRecord | None = None) -> list[ScoreRecord]:
        selection = made or self._stored
        assert selection is not None
        with _one_thread():
            return score_cell(data, self._split, selection, self._k, self._classifiers)


class Fused:
    """A whole trial. Each score comes with the depth of the selection that it needs, if any."""

    def __init__(self, selects: dict[int, Select], scores: list[tuple[Score, int | None]]) -> None:
        self._selects, self._scores = selects, scores

    def __call__(self, data: Dataset) -> list[Record]:
        with _one_thread():
            made = {depth: select(data) for depth, select in self._selects.items()}
            records: list[Record] = list(made.values())
            for score, depth in self._scores:
                records += score(data, None if depth is None else made[depth])
        return records


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()


_blas_lock = threading.Lock()
_blas_limits: list[Any] = []  # one per running task


@contextmanager
def _one_thread() -> Iterator[None]:
    """Keep libraries to one thread, since the order of a parallel sum can change a result.

    OpenMP's limit is per thread. BLAS has one per process, which the last task out restores.
    """
    with _blas_lock:
        _blas_limits.append(
            None if _blas_limits else _pools().select(user_api="blas").limit(limits=1)
        )
    try:
        with _pools().select(user_api="openmp").limit(limits=1):
            yield
    finally:
        with _blas_lock:
            if limit := _blas_limits.pop():
                limit.restore_original_limits()
