"""Running several quick trials as one task, since Dask spends as long on a task as they take."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from typing import NamedTuple

from fsdask.plan import Block, Trial
from fsdask.records import Record
from fsdask.study.trial_data import TrialData

_AIM_SECONDS = 0.1
_MOST_SECONDS = 1.0  # after which a task hands back the trials that it has not begun
_MOST_TRIALS = 32


class BatchResult(NamedTuple):
    records: list[list[Record]]  # of each trial that was run, which is usually all
    seconds: float


class Batch:
    def __init__(self, trials: list[Callable[[TrialData], list[Record]]]) -> None:
        self._trials = trials
        self._most_seconds = _MOST_SECONDS

    def __call__(self, data: TrialData) -> BatchResult:
        records = []
        started = time.monotonic()
        for trial in self._trials:
            records.append(trial(data))
            if time.monotonic() - started > self._most_seconds:
                break
        return BatchResult(records, time.monotonic() - started)


class BatchSizer:
    """Sizes batches by each algorithm's latest trials. One not yet timed gets a task per trial."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[float, int]] = {}  # seconds a trial, and the data's size

    def note(self, block: Block, result: BatchResult) -> None:
        self._latest[block.algorithm_key] = result.seconds / len(result.records), block.n_values

    def batches(self, trials: Iterable[Trial]) -> Iterator[list[Trial]]:
        """Each batch is of one block, and is sized when it is asked for. Effects go alone."""
        runs = groupby(trials, key=lambda each: (each.block.key, each.measures_effects))
        for _, of_block in runs:
            rest = iter(of_block)
            for first in rest:
                yield [first, *islice(rest, self._size(first.block) - 1)]

    def _size(self, block: Block) -> int:
        if block.algorithm_key not in self._latest:
            return 1
        seconds, n_values = self._latest[block.algorithm_key]
        expected = seconds * max(1, block.n_values / n_values)
        return max(1, int(_AIM_SECONDS / max(expected, _AIM_SECONDS / _MOST_TRIALS)))
