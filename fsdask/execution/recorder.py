"""Storing results as they arrive, and keeping results.zarr close behind."""

import time
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from fsdask.archive.publisher import Publisher
from fsdask.archive.writer import Writer
from fsdask.execution.window import Arrival

_FLUSH_SECONDS = 5.0  # bounds the finished work that a crash can lose
_PUBLISH_SECONDS = 10.0
_PUBLISH_SHARE = 0.05  # of the run's time, at most


class Recorder:
    """Publishes in a thread of its own, so that a slow pass never delays a flush."""

    def __init__(self, writer: Writer, publisher: Publisher) -> None:
        self._writer = writer
        self._publisher = publisher
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="fsdask-publisher")
        self._flush_due = time.monotonic() + _FLUSH_SECONDS
        self._publishing: Future[float] = self._thread.submit(self._publish)

    def record(self, arrivals: Iterable[Arrival]) -> None:
        for arrival in arrivals:
            self._writer.add(arrival.trial.block, arrival.records)
        if time.monotonic() < self._flush_due:
            return
        self._flush_due = time.monotonic() + _FLUSH_SECONDS
        self._writer.flush()
        if self._publishing.done() and time.monotonic() >= self._publishing.result():
            self._publishing = self._thread.submit(self._publish)

    def close(self) -> None:
        try:
            self._writer.flush()
        finally:
            self._thread.shutdown()
        self._publisher.publish_until_current()

    def _publish(self) -> float:
        """Return when the next pass is due."""
        started = time.monotonic()
        self._publisher.publish()
        return started + max(_PUBLISH_SECONDS, (time.monotonic() - started) / _PUBLISH_SHARE)
