"""Running many trials as one task, since Dask spends some milliseconds on each task."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from distributed import Status, get_worker

from fsdask.execution.progress.time_left import TimeLeft
from fsdask.plan import Block, Trial
from fsdask.records import Record
from fsdask.study.trial_data import TrialData

_LONGEST_SECONDS = 5.0  # finished trials wait in their task, where a lost worker loses them
_LARGE_CLUSTER_THREADS = 100
_SHORTEST_SECONDS = 0.1
_CLIENT_SECONDS_PER_TASK = 0.004  # with the scheduler's, and a margin
_CLIENT_BYTES_PER_SECOND = 150e6  # of results that it fetches and stores
_LEAST_PATIENCE_SECONDS = 1.0
_MOST_TRIALS = 1000
_MOST_BYTES = 8 * 2**20  # of a task's results
_BYTES_PER_RECORD = 500  # beside its arrays


class BatchResult(NamedTuple):
    records: list[Record]
    n_trials: int  # that were run, which is usually all


class Batch:
    """Runs trials in turn. If they take far longer than expected, it leaves the rest undone."""

    def __init__(
        self, trials: list[Callable[[TrialData], list[Record]]], expected_seconds: float
    ) -> None:
        self._trials = trials
        self._most_seconds = _patience(expected_seconds)

    def __call__(self, data: TrialData) -> BatchResult:
        worker = get_worker()
        state = worker.state.tasks[worker.get_current_task()]
        deadline = time.monotonic() + self._most_seconds
        records: list[Record] = []
        n_trials = 0
        for trial in self._trials:
            records += trial(data)
            n_trials += 1
            # Dask cannot stop a task, even if its client has gone or its worker is to close.
            is_leaving = worker.status not in (Status.running, Status.paused)
            if is_leaving or state.state == "cancelled" or time.monotonic() > deadline:
                break
        return BatchResult(records, n_trials)


def _patience(expected_seconds: float) -> float:
    return max(_LEAST_PATIENCE_SECONDS, 2 * expected_seconds)


def aim_seconds(unsubmitted_seconds: float, threads: int) -> float:
    """How long the next task should take: half of a thread's share of what is left.

    So tasks shrink towards the end, and the threads finish together.
    """
    return max(_SHORTEST_SECONDS, unsubmitted_seconds / (2 * threads))


def _longest_seconds(threads: int) -> float:
    """Tasks on a large cluster may take up to twice as long, so that the client handles fewer."""
    return _LONGEST_SECONDS * min(2, max(1, threads / _LARGE_CLUSTER_THREADS))


def bytes_per_trial(block: Block) -> int:
    """A bound on the size of a trial's records, and of the rows that are sent for it."""
    dataset = block.data.dataset
    n_selections = 1 if block.algorithm.nested else len(block.sizes)
    per_feature = 16 if block.keep_rankings else 4  # a rank, a weight, and a place in a group
    per_selection = _BYTES_PER_RECORD + per_feature * dataset.n_features
    per_score = _BYTES_PER_RECORD + dataset.n_samples * (8 + 8 * max(1, len(dataset.classes)))
    n_scores = len(block.sizes) * len(block.models)
    return 8 * dataset.n_samples + n_selections * per_selection + n_scores * per_score


class Batcher:
    """Deals trials out in batches, in order. Each batch is of one block, and effects go alone."""

    def __init__(self, trials: Iterator[Trial], time_left: TimeLeft) -> None:
        self._trials = trials
        self._time_left = time_left
        self._next: deque[Trial] = deque()
        self._result_bytes: dict[str, float] = {}  # of the latest trials, each, by their data's key

    def take(self, seconds: float, threads: int) -> list[Trial]:
        """Trials that should take that long, or one if there is no telling. None at the end."""
        if not self._has(1):
            return []
        first = self._next.popleft()
        batch = [first]
        size = 1 if first.measures_effects else self._size(first.block, seconds, threads)
        self._has(size - 1)
        while len(batch) < size and self._next and self._next[0].block is first.block:
            if self._next[0].measures_effects:
                break
            batch.append(self._next.popleft())
        return batch

    def note_results(self, trials: list[Trial], n_bytes: int) -> None:
        if not trials[0].measures_effects:
            self._result_bytes[trials[0].block.data_key] = n_bytes / len(trials)

    def give_back(self, trials: list[Trial]) -> None:
        """Have trials dealt again, before the others."""
        self._next.extendleft(reversed(trials))

    def _has(self, count: int) -> bool:
        """Draw trials until that many are at hand. Return whether there were enough."""
        self._next.extend(islice(self._trials, max(0, count - len(self._next))))
        return len(self._next) >= count

    def _size(self, block: Block, seconds: float, threads: int) -> int:
        per_trial = self._time_left.seconds_per_trial(block)
        if per_trial is None or not seconds:
            return 1
        size = min(_MOST_BYTES / bytes_per_trial(block), _MOST_TRIALS)
        if per_trial:
            wanted = max(seconds / per_trial, self._fewest_trials(block, per_trial, threads))
            size = min(size, wanted, _longest_seconds(threads) / per_trial)
        return max(1, int(size))

    def _fewest_trials(self, block: Block, seconds_per_trial: float, threads: int) -> float:
        """In a task, if the client is to keep up with all the threads."""
        storing_seconds = self._result_bytes.get(block.data_key, 0) / _CLIENT_BYTES_PER_SECOND
        spare_seconds = seconds_per_trial / threads - storing_seconds  # for each trial
        return _CLIENT_SECONDS_PER_TASK / spare_seconds if spare_seconds > 0 else math.inf
