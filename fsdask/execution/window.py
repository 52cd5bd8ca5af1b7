"""Feeding trials to a cluster through a sliding window, so that memory stays flat."""

import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from distributed import Client, Future, as_completed

from fsdask.errors import RunError
from fsdask.execution.graph import Graph
from fsdask.plan import Trial
from fsdask.records import Record

_TRIALS_PER_THREAD = 32
_POLL_SECONDS = 0.05
_RESIZE_SECONDS = 2.0


@dataclass(frozen=True)
class Arrival:
    """The result of one node."""

    trial: Trial
    records: list[Record]
    completes_trial: bool


@dataclass
class _InFlight:
    trial: Trial
    # Held until the trial is complete, or the cluster would forget a selection that its cells
    # may need again.
    futures: list[Future[Any]]
    waiting: set[Any] = field(default_factory=set)  # keys


def run_trials(client: Client, trials: Iterator[Trial], fuse: bool) -> Generator[list[Arrival]]:
    """Yield results as they arrive. An empty batch comes now and then, for the caller's chores."""
    graph = Graph(client, fuse)
    finished = as_completed(loop=client.loop)
    in_flight: dict[Any, _InFlight] = {}  # by key
    n_trials, width, sized = 0, 0, -float("inf")
    try:
        while True:
            if time.monotonic() - sized > _RESIZE_SECONDS:
                threads = sum(client.nthreads().values())
                width, sized = _TRIALS_PER_THREAD * max(2, threads), time.monotonic()
            if n_trials <= width * 3 // 4:  # a few large submissions cost less than many small
                batch = list(islice(trials, width - n_trials))
                n_trials += len(batch)
                for entry in _submit(client, graph, batch):
                    in_flight |= dict.fromkeys(entry.waiting, entry)
                    finished.update(entry.futures)
            if not n_trials:
                return
            time.sleep(_POLL_SECONDS)
            done = finished.next_batch(block=False)
            arrivals = []
            for future, result in zip(done, _gather(client, done), strict=True):
                entry = in_flight.pop(future.key)
                entry.waiting.remove(future.key)
                n_trials -= not entry.waiting
                records = result if isinstance(result, list) else [result]
                arrivals.append(Arrival(entry.trial, records, not entry.waiting))
            yield arrivals
    finally:
        finished.clear()
        for entry in in_flight.values():
            for future in entry.futures:
                future.release()


def _submit(client: Client, graph: Graph, trials: list[Trial]) -> Iterator[_InFlight]:
    nodes = [graph.nodes(trial) for trial in trials]
    everything = [node for own in nodes for node in own]
    futures = iter(client.compute(everything, optimize_graph=False, fifo_timeout="0ms"))
    for trial, own in zip(trials, nodes, strict=True):
        taken = list(islice(futures, len(own)))
        yield _InFlight(trial, taken, {future.key for future in taken})


def _gather(client: Client, futures: list[Future[Any]]) -> list[Any]:
    try:
        return client.gather(futures) if futures else []
    except Exception as error:
        raise RunError(
            f"the cluster could not finish a task ({type(error).__name__}: {error}). "
            "Finished work is stored; run the same study again to continue."
        ) from error
