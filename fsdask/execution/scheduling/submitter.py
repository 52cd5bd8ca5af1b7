"""Submitting trials a limited number at a time, so that memory stays flat, and retrying them."""

import pickle
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from distributed import Client, Future, KilledWorker, as_completed

from fsdask.archive.parts import NewPart
from fsdask.errors import OutOfMemory, RunError
from fsdask.execution.cluster.gathering import gather
from fsdask.execution.cluster.worker_watch import WorkerWatch
from fsdask.execution.progress.time_left import Done, TimeLeft
from fsdask.execution.scheduling.batches import Batcher, aim_seconds, bytes_per_trial
from fsdask.execution.scheduling.graph import Graph
from fsdask.execution.scheduling.serialization import Answer
from fsdask.plan import Block, Trial
from fsdask.record_columns import Columns

# Each thread has a second of work in flight, but no fewer and no more attempts than these.
_SECONDS_PER_THREAD = 1.0
_FEWEST_PER_THREAD = 3
_MOST_PER_THREAD = 32
_MANY_THREADS = 32  # for so many, sending several lone trials each would delay the batches
# Messages are copied several times on their way, so large ones would set the peak of memory.
_MOST_MESSAGE_BYTES = 8 * 2**20
_POLLS_PER_TASK = 8
_LONGEST_POLL_SECONDS = 0.5
_MOST_ATTEMPTS = 10  # Dask itself tries each attempt on several workers


@dataclass(frozen=True)
class Arrival:
    """The records that one node has made, as its worker encoded them."""

    block_key: tuple[str, str]
    records: Columns | NewPart
    n_bytes: int
    versions: dict[str, str]  # of the worker's libraries


@dataclass(eq=False)
class _Attempt:
    trials: list[Trial]  # of one block; several only if they are fused
    expected_seconds: float  # 0 if there is no telling
    number: int = 1
    is_probe: bool = False  # a lone trial, whose timing will let the next ones be batched
    guarded: bool = False
    # Held until the trial is complete, or the cluster would forget a selection that its cells
    # may need again.
    futures: list[Future[Any]] = field(default_factory=list)
    waiting: set[Any] = field(default_factory=set)  # keys
    seconds: float = 0.0  # that its nodes have taken so far
    selecting_seconds: float = 0.0

    @property
    def block(self) -> Block:
        return self.trials[0].block

    @cached_property
    def load(self) -> float:
        """Its share of what one thread should have in flight."""
        if self.is_probe:
            return 1.0
        by_time = self.expected_seconds / _SECONDS_PER_THREAD or 1.0
        return min(max(by_time, 1 / _MOST_PER_THREAD), 1 / _FEWEST_PER_THREAD)


class Submitter:
    """Call `top_up` and `collect` in turn. It notes each finished trial in `time_left`."""

    def __init__(
        self,
        client: Client,
        workers: WorkerWatch,
        trials: Iterator[Trial],
        time_left: TimeLeft,
        fuse: bool,
    ) -> None:
        self._client = client
        self._workers = workers
        self._time_left = time_left
        self._fuse = fuse
        self._batcher = Batcher(trials, time_left)
        self._graph = Graph(client, fuse)
        self._finishing = as_completed(loop=client.loop)
        self._finished: deque[Future[Any]] = deque()  # whose results are still on the workers
        self._open: set[_Attempt] = set()
        self._by_key: dict[Any, _Attempt] = {}
        self._to_retry: deque[_Attempt] = deque()
        self._suspects: set[tuple[str, str]] = set()  # blocks whose tasks were on dying workers
        # The blocks of which a trial has failed or come in pieces. Those are read back.
        self.irregular: set[tuple[str, str]] = set()

    def top_up(self) -> bool:
        """Submit more trials if the workers will soon need them. Return whether any are left."""
        threads = max(2, self._workers.threads())
        load = sum(each.load for each in self._open)
        if load > 0.75 * threads:  # a few large submissions cost less than many small
            return True
        attempts: list[_Attempt] = []
        n_bytes = 0
        for attempt in self._next_attempts(threads):
            attempts.append(attempt)
            load += attempt.load
            n_tasks = len(attempt.trials) if self._fuse else 1 + len(attempt.trials[0].cells)
            n_bytes += n_tasks * 8 * attempt.block.data.dataset.n_samples  # their splits' rows
            if load >= threads:
                break
            if n_bytes >= _MOST_MESSAGE_BYTES:
                self._submit(attempts)
                attempts, n_bytes = [], 0
        if attempts:
            self._submit(attempts)
        return bool(self._open)

    def collect(self, most_bytes: int, patience: float) -> list[Arrival]:
        """Fetch about that much of what has finished. With none at hand, wait that long first.

        It waits longer for long tasks, since many results cost little more to fetch than one.
        """
        if not self._finished:
            shortest = min((each.expected_seconds for each in self._open), default=0)
            time.sleep(max(patience, min(shortest / _POLLS_PER_TASK, _LONGEST_POLL_SECONDS)))
        self._finished += self._finishing.next_batch(block=False)
        futures = []
        room = min(most_bytes, _MOST_MESSAGE_BYTES)
        while self._finished and room > 0:
            future = self._finished.popleft()
            attempt = self._by_key.get(future.key)
            if attempt is None:  # it was dropped
                continue
            if not future.done():  # its worker has been lost since, and Dask computes it again
                self._finishing.add(future)
                continue
            futures.append(future)
            room -= len(attempt.trials) * bytes_per_trial(attempt.block) // len(attempt.futures)
        arrivals = []
        for future, result in self._gather(futures):
            if isinstance(result, Exception):
                self._recover(self._by_key[future.key], result)
            else:
                arrivals.append(self._receive(future.key, result))
        return arrivals

    def close(self) -> None:
        self._finishing.clear()
        self._finished.clear()
        for attempt in list(self._open):
            self._drop(attempt)
        self._graph.renew()  # lets go of the data, which a traceback would keep on the cluster

    def _next_attempts(self, threads: int) -> Iterator[_Attempt]:
        while self._to_retry:
            yield self._to_retry.popleft()
        in_flight = sum(each.expected_seconds for each in self._open)
        unsubmitted = self._time_left.seconds_of_work() - in_flight
        while True:
            aim = aim_seconds(unsubmitted, threads) if self._fuse else 0
            trials = self._batcher.take(aim, threads)
            if not trials:
                return
            seconds = len(trials) * (self._time_left.seconds_per_trial(trials[0].block) or 0.0)
            unsubmitted -= seconds
            is_probe = self._fuse and not seconds and threads >= _MANY_THREADS
            yield _Attempt(trials, seconds, is_probe=is_probe)

    def _submit(self, attempts: list[_Attempt]) -> None:
        for attempt in attempts:
            attempt.guarded = attempt.block.key in self._suspects
        nodes = [
            self._graph.nodes(attempt.trials, attempt.guarded, attempt.expected_seconds)
            for attempt in attempts
        ]
        keys = [node.key for own in nodes for node in own]
        # A trial's nodes share one graph, which needs none of the optimising of Client.compute.
        graph = {key: task for own in nodes for key, task in own[0].dask.items()}
        futures = iter(self._client.get(graph, keys, sync=False, fifo_timeout="0ms"))
        for attempt, own in zip(attempts, nodes, strict=True):
            attempt.futures = list(islice(futures, len(own)))
            attempt.waiting = {future.key for future in attempt.futures}
            self._by_key |= dict.fromkeys(attempt.waiting, attempt)
            self._finishing.update(attempt.futures)
        self._open.update(attempts)

    def _gather(self, futures: list[Future[Any]]) -> Iterator[tuple[Future[Any], Any]]:
        """Each future with its result, or with the exception in place of one."""
        try:
            results = gather(self._client, futures) if futures else []
        except Exception as error:
            if len(futures) == 1:
                yield futures[0], error
                return
            for future in futures:
                if future.key in self._by_key:
                    yield from self._gather([future])
        else:
            yield from zip(futures, results, strict=True)

    def _receive(self, key: Any, result: bytes) -> Arrival:
        answer: Answer = pickle.loads(result)
        attempt = self._by_key.pop(key)
        attempt.waiting.remove(key)
        attempt.seconds += answer.seconds
        attempt.selecting_seconds += answer.selecting_seconds
        if not answer.is_complete:
            self.irregular.add(attempt.block.key)
        if not attempt.waiting:
            self._open.remove(attempt)
            trials = attempt.trials[: answer.n_trials]
            self._batcher.note_results(trials, len(result))
            self._batcher.give_back(attempt.trials[answer.n_trials :])
            done = Done(
                trials=len(trials),
                selections=sum(len(trial.depths) for trial in trials),
                cells=sum(len(trial.cells) for trial in trials),
                seconds=attempt.seconds,
                selecting_seconds=attempt.selecting_seconds,
            )
            self._time_left.note(attempt.block, done)
        return Arrival(attempt.block.key, answer.records, len(result), answer.versions)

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
                self._to_retry.append(_Attempt(each.trials, each.expected_seconds, each.number + 1))

    def _drop(self, attempt: _Attempt) -> None:
        self._open.remove(attempt)
        for key in attempt.waiting:
            del self._by_key[key]
        for future in attempt.futures:
            future.release()
