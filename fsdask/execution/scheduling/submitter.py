"""Submitting trials a limited number at a time, so that memory stays flat, and retrying them."""

import pickle
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from distributed import Client, Future, KilledWorker, as_completed

from fsdask.errors import OutOfMemory, RunError
from fsdask.execution.cluster.worker_watch import WorkerWatch
from fsdask.execution.scheduling.batches import BatchResult, BatchSizer
from fsdask.execution.scheduling.graph import Graph
from fsdask.plan import Block, Trial
from fsdask.records import Record

_ATTEMPTS_PER_THREAD = 32
_POLL_SECONDS = 0.1
_MOST_ATTEMPTS = 10  # Dask itself tries each attempt on several workers


@dataclass(frozen=True)
class Arrival:
    """What one node has made for a trial."""

    trial: Trial
    records: list[Record]
    versions: dict[str, str]  # of the worker's libraries
    completes_trial: bool


@dataclass(eq=False)
class _Attempt:
    trials: list[Trial]  # of one block; several only if they are fused
    number: int = 1
    guarded: bool = False
    # Held until the trial is complete, or the cluster would forget a selection that its cells
    # may need again.
    futures: list[Future[Any]] = field(default_factory=list)
    waiting: set[Any] = field(default_factory=set)  # keys

    @property
    def block(self) -> Block:
        return self.trials[0].block


class Submitter:
    """Iterating yields results as they arrive, and an empty batch now and then."""

    def __init__(
        self, client: Client, workers: WorkerWatch, trials: Iterator[Trial], fuse: bool
    ) -> None:
        self._client = client
        self._workers = workers
        self._sizer = BatchSizer()
        self._batches = self._sizer.batches(trials) if fuse else ([trial] for trial in trials)
        self._graph = Graph(client, fuse)
        self._finished = as_completed(loop=client.loop)
        self._open: set[_Attempt] = set()
        self._by_key: dict[Any, _Attempt] = {}
        self._to_retry: deque[_Attempt] = deque()
        self._suspects: set[tuple[str, str]] = set()  # blocks whose tasks were on dying workers

    def __iter__(self) -> Iterator[list[Arrival]]:
        while self._top_up():
            time.sleep(_POLL_SECONDS)
            done = [f for f in self._finished.next_batch(block=False) if f.key in self._by_key]
            yield [
                arrival
                for future, result in self._gather(done)
                for arrival in self._receive(future.key, result)
            ]

    def close(self) -> None:
        self._finished.clear()
        for attempt in list(self._open):
            self._drop(attempt)

    def _top_up(self) -> bool:
        """Submit more trials if there is room. Return whether any are in flight."""
        width = _ATTEMPTS_PER_THREAD * max(2, self._workers.threads())
        if len(self._open) > width * 3 // 4:  # a few large submissions cost less than many small
            return True
        room = max(0, width - len(self._open) - len(self._to_retry))
        attempts = [*self._to_retry, *map(_Attempt, islice(self._batches, room))]
        self._to_retry.clear()
        for attempt in attempts:
            attempt.guarded = attempt.block.key in self._suspects
        nodes = [self._graph.nodes(attempt.trials, attempt.guarded) for attempt in attempts]
        keys = [node.key for own in nodes for node in own]
        # A trial's nodes share one graph, which needs none of the optimising of Client.compute.
        graph = {key: task for own in nodes for key, task in own[0].dask.items()}
        futures = iter(
            self._client.get(graph, keys, sync=False, fifo_timeout="0ms") if keys else ()
        )
        for attempt, own in zip(attempts, nodes, strict=True):
            attempt.futures = list(islice(futures, len(own)))
            attempt.waiting = {future.key for future in attempt.futures}
            self._by_key |= dict.fromkeys(attempt.waiting, attempt)
            self._finished.update(attempt.futures)
        self._open.update(attempts)
        return bool(self._open)

    def _gather(self, futures: list[Future[Any]]) -> Iterator[tuple[Future[Any], Any]]:
        """Each future with its result, or with the exception in place of one."""
        try:
            results = self._client.gather(futures) if futures else []
        except Exception as error:
            if len(futures) == 1:
                yield futures[0], error
                return
            for future in futures:
                if future.key in self._by_key:
                    yield from self._gather([future])
        else:
            yield from zip(futures, results, strict=True)

    def _receive(self, key: Any, result: Any) -> list[Arrival]:
        attempt = self._by_key[key]
        if isinstance(result, Exception):
            self._recover(attempt, result)
            return []
        del self._by_key[key]
        attempt.waiting.remove(key)
        if not attempt.waiting:
            self._open.remove(attempt)
        answer, versions = pickle.loads(result)
        if not isinstance(answer, BatchResult):
            records = answer if isinstance(answer, list) else [answer]
            return [
                Arrival(attempt.trials[0], records, versions, completes_trial=not attempt.waiting)
            ]
        self._sizer.note(attempt.block, answer)
        self._to_retry += (_Attempt([trial]) for trial in attempt.trials[len(answer.records) :])
        pairs = zip(attempt.trials, answer.records, strict=False)
        return [Arrival(trial, records, versions, completes_trial=True) for trial, records in pairs]

    def _recover(self, attempt: _Attempt, error: Exception) -> None:
        """Try again after workers died or ran out of memory, this time in a child process.

        If the trial killed them, it now kills only the child, and is recorded as failed.
        So a worker's death alone never fails a trial.
        """
        if self._client.status != "running":
            raise RunError("the connection to the scheduler was lost") from error
        self._workers.check()
        short_of_memory = isinstance(error, OutOfMemory | MemoryError) and not attempt.guarded
        if not (short_of_memory or isinstance(error, KilledWorker)):
            if isinstance(error, RunError):
                raise error
            raise RunError(f"a task could not run ({type(error).__name__}: {error})") from error
        if attempt.number == _MOST_ATTEMPTS:
            raise RunError("workers keep dying; see their logs and their memory limit") from error
        block = attempt.block.key
        self._suspects.add(block)
        self._graph.renew()
        for each in list(self._open):
            if each is attempt or (each.block.key == block and not each.guarded):
                self._drop(each)
                self._to_retry += (_Attempt([trial], each.number + 1) for trial in each.trials)

    def _drop(self, attempt: _Attempt) -> None:
        self._open.remove(attempt)
        for key in attempt.waiting:
            del self._by_key[key]
        for future in attempt.futures:
            future.release()
