"""Storing results as they arrive, and publishing them to results.zarr now and then."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

from fsdask.archive.published.publisher import Publisher
from fsdask.archive.writer import Writer
from fsdask.execution.scheduling.submitter import Arrival
from fsdask.record_columns import encode_records
from fsdask.records import Record

FLUSH_SECONDS = 5.0  # bounds the finished work that a crash can lose
PUBLISH_SECONDS = 10.0
PUBLISH_SHARE = 0.02  # of the run's time, at most


class Recorder:
    """Stores and publishes in a thread each, so that no stall elsewhere holds up a flush."""

    def __init__(self, writer: Writer, publisher: Publisher | None, n_writers: int = 1) -> None:
        """`n_writers` runs write to the archive at once. With no publisher, it only stores."""
        self._writer = writer
        self._flush_seconds = FLUSH_SECONDS * max(1, n_writers / 8)  # they take turns at the log
        self._arrivals: SimpleQueue[Arrival] = SimpleQueue()
        self._stop = threading.Event()
        self._threads = ThreadPoolExecutor(2, thread_name_prefix="fsdask-recorder")
        self._loops = [self._threads.submit(self._keep_storing)]
        if publisher:
            self._loops.append(self._threads.submit(self._keep_publishing, publisher))

    def record(self, arrivals: Iterable[Arrival]) -> None:
        for arrival in arrivals:
            self._arrivals.put(arrival)
        for loop in self._loops:
            if loop.done():
                loop.result()  # it has failed, as on a full disk

    def close(self) -> None:
        """Return once all that was recorded is stored."""
        self._stop.set()
        self._threads.shutdown()
        for loop in self._loops:
            loop.result()

    def _keep_storing(self) -> None:
        stopping = False
        while not stopping:
            stopping = self._stop.wait(self._flush_seconds)
            records: defaultdict[tuple[str, str], list[Record]] = defaultdict(list)
            versions = []
            for _ in range(self._arrivals.qsize()):
                arrival = self._arrivals.get()
                if arrival.records:
                    records[arrival.trial.block.key] += arrival.records
                if arrival.versions not in versions:
                    versions.append(arrival.versions)
            self._writer.appender.note_versions(versions)
            self._writer.store({key: [encode_records(each)] for key, each in records.items()})

    def _keep_publishing(self, publisher: Publisher) -> None:
        wait = PUBLISH_SECONDS
        while not self._stop.wait(wait):
            started = time.monotonic()
            publisher.publish()
            wait = max(PUBLISH_SECONDS, (time.monotonic() - started) / PUBLISH_SHARE)
