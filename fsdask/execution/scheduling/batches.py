"""Several quick trials as one task, since a task costs Dask as much as such a trial takes."""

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


class Done(NamedTuple):
    records: list[list[Record]]  # of the first trials; mostly of all
    seconds: float


class Batch:
    def __init__(self, trials: list[Callable[[TrialData], list[Record]]]) -> None:
        self._trials, self._most_seconds = trials, _MOST_SECONDS

    def __call__(self, data: TrialData) -> Done:
        records, started = [], time.monotonic()
        for trial in self._trials:
            records.append(trial(data))
            if time.monotonic() - started > self._most_seconds:
                break
        return Done(records, time.monotonic() - started)


class Pace:
    """Sizes batches by each algorithm's latest trials. One not yet timed gets a task per trial."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[float, int]] = {}  # seconds a trial, and the data's size

    def note(self, block: Block, done: Done) -> None:
        self._latest[block.algorithm_key] = done.seconds / len(done.records), block.n_values

    def batches(self, trials: Iterable[Trial]) -> Iterator[list[Trial]]:
        """Each is of one block, and is sized only when it is asked for. Effects go alone."""
        for _, of_block in groupby(
            trials, key=lambda each: (each.block.key, each.measures_effects)
        ):
            rest = iter(of_block)
            for first in rest:
                yield [first, *islice(rest, self._size(first.block) - 1)]

    def _size(self, block: Block) -> int:
        if block.algorithm_key not in self._latest:
            return 1
        seconds, n_values = self._latest[block.algorithm_key]
        expected = seconds * max(1, block.n_values / n_values)
        return max(1, int(_AIM_SECONDS / max(expected, _AIM_SECONDS / _MOST_TRIALS)))
