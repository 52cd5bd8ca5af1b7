"""What the nodes of the graph call on a worker."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from fsdask.plan import Cell, Trial
from fsdask.records import EffectRecord, Record, ScoreRecord, SelectionRecord
from fsdask.resampling import Split
from fsdask.study.trial_data import TrialData
from fsdask.trial import measure_effects, score_cell, select_on_split

# These are plain classes because Dask would take dataclasses apart, looking for dependencies.


class Select:
    def __init__(self, trial: Trial, depth: int) -> None:
        self._split, self._depth = trial.place.split, depth
        self._algorithm, self._keep_rankings = trial.block.algorithm, trial.block.keep_rankings

    def __call__(self, data: TrialData) -> SelectionRecord:
        with _one_thread():
            return self.take(data)

    def take(self, data: TrialData) -> SelectionRecord:
        return select_on_split(data, self._split, self._algorithm, self._depth, self._keep_rankings)

    def failed(self, reason: str) -> SelectionRecord:
        return SelectionRecord(split=self._split.key, depth=self._depth, error=reason)


class Score:
    """Scores a cell's stored selection, or else the one that it is called with."""

    def __init__(self, split: Split, cell: Cell) -> None:
        self._split, self.cell = split, cell

    def __call__(self, data: TrialData, made: SelectionRecord | None = None) -> list[ScoreRecord]:
        with _one_thread():
            return self.take(data, made)

    def take(self, data: TrialData, made: SelectionRecord | None = None) -> list[ScoreRecord]:
        cell = self.cell
        return score_cell(data, self._split, self._selection(made), cell.k, cell.models)

    def by_classifier(self) -> list["Score"]:
        cells = (replace(self.cell, models=dict([c])) for c in self.cell.models.items())
        return [Score(self._split, cell) for cell in cells]

    def failed(self, reason: str, made: SelectionRecord | None = None) -> list[ScoreRecord]:
        k, split = self.cell.k, self._split.key
        fingerprint = self._selection(made).fingerprint(k)
        return [
            ScoreRecord(
                split=split,
                k=k,
                classifier=key,
                fingerprint=fingerprint,
                error=f"classifier {classifier.name}: {reason}",
            )
            for key, classifier in self.cell.models.items()
        ]

    def _selection(self, made: SelectionRecord | None) -> SelectionRecord:
        selection = made or self.cell.selection
        assert isinstance(selection, SelectionRecord)
        return selection


class MeasureEffects:
    def __init__(self, reference: Split) -> None:
        self._reference = reference

    def __call__(self, data: TrialData) -> EffectRecord:
        with _one_thread():
            return self.take(data)

    def take(self, data: TrialData) -> EffectRecord:
        return measure_effects(data, self._reference)

    def failed(self, reason: str) -> EffectRecord:
        return EffectRecord(split=self._reference.key, error=reason)


class Fused:
    """A whole trial."""

    def __init__(self, trial: Trial) -> None:
        self.selects = {depth: Select(trial, depth) for depth in trial.depths}
        self.scores = [Score(trial.place.split, cell) for cell in trial.cells]
        self._effects = MeasureEffects(trial.place.split) if trial.measures_effects else None

    def __call__(self, data: TrialData) -> list[Record]:
        with _one_thread():
            return self.run(lambda step, *made: step.take(data, *made))

    def run(self, call: Callable[..., Any]) -> list[Record]:
        """Take the steps in turn, each as call(step) or call(step, selection)."""
        made = {depth: call(select) for depth, select in self.selects.items()}
        records: list[Record] = list(made.values())
        if self._effects:
            records.append(call(self._effects))
        for score in self.scores:
            if not isinstance(depth := score.cell.selection, int):
                records += call(score)
            elif not made[depth].error:
                records += call(score, made[depth])
        return records


@cache
def _pools(api: str) -> ThreadpoolController:
    # Libraries that load later are out of reach, unless the environment limits them already.
    if any(os.environ.get(f"{name}_NUM_THREADS") != "1" for name in ("OMP", "MKL", "OPENBLAS")):
        import sklearn.cluster  # noqa: F401  (it loads SciPy's BLAS, and OpenMP)
    return ThreadpoolController().select(user_api=api)


_blas_lock = threading.Lock()
_blas_limits: list[Any] = []  # one per running task


@contextmanager
def _one_thread() -> Iterator[None]:
    """Keep libraries to one thread, since the order of a parallel sum can change a result.

    OpenMP's limit is per thread. BLAS has one per process, which the last task out restores.
    """
    with _blas_lock:
        _blas_limits.append(None if _blas_limits else _pools("blas").limit(limits=1))
    try:
        with _pools("openmp").limit(limits=1):
            yield
    finally:
        with _blas_lock:
            if limit := _blas_limits.pop():
                limit.restore_original_limits()
