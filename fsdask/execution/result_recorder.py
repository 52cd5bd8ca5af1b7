"""Storing results as they arrive, and publishing them to results.zarr now and then."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from fsdask.archive.parts import NewPart
from fsdask.archive.published.publisher import Publisher
from fsdask.archive.writer import Writer
from fsdask.execution.scheduling.submitter import Arrival
from fsdask.record_columns import Columns

FLUSH_SECONDS = 5.0  # bounds the finished work that a crash can lose
FLUSH_BYTES = 8 * 2**20  # this much is stored at once, without waiting
MOST_HELD_BYTES = 2 * FLUSH_BYTES  # of results that have arrived, and are not stored yet
PUBLISH_SECONDS = 10.0
PUBLISH_SHARE = 0.02  # of the run's time, at most


class Recorder:
    """Stores and publishes in a thread each, so that no stall elsewhere holds up a flush."""

    def __init__(self, writer: Writer, publisher: Publisher | None, n_writers: int = 1) -> None:
        """`n_writers` runs write to the archive at once. With no publisher, it only stores."""
        self._writer = writer
        self._publisher = publisher
        self.seconds_left: float | None = None  # of the run, as far as it has been told
        self._flush_seconds = FLUSH_SECONDS * max(1, n_writers / 8)  # they take turns at the log
        self._changed = threading.Condition()  # guards the next three
        self._waiting: list[Arrival] = []
        self._waiting_bytes = 0
        self._held_bytes = 0  # with those that are being stored
        self._stop = threading.Event()
        self._threads = ThreadPoolExecutor(2, thread_name_prefix="fsdask-recorder")
        self._loops = [self._threads.submit(self._keep_storing)]
        if publisher:
            self._loops.append(self._threads.submit(self._keep_publishing, publisher))

    def record(self, arrivals: Iterable[Arrival]) -> None:
        with self._changed:
            for arrival in arrivals:
                self._waiting.append(arrival)
                self._waiting_bytes += arrival.n_bytes
                self._held_bytes += arrival.n_bytes
            self._changed.notify_all()
        for loop in self._loops:
            if loop.done():
                loop.result()  # it has failed, as on a full disk

    def room(self, patience: float) -> int:
        """The bytes that it can take now. If it is full, it first waits that many seconds."""
        with self._changed:
            self._changed.wait_for(lambda: self._held_bytes < MOST_HELD_BYTES, patience)
            return max(0, MOST_HELD_BYTES - self._held_bytes)

    def close(self) -> None:
        """Return once all that was recorded is stored."""
        with self._changed:
            self._stop.set()
            self._changed.notify_all()
        self._threads.shutdown()
        for loop in self._loops:
            loop.result()

    def _keep_storing(self) -> None:
        stopping = False
        while not stopping:
            with self._changed:
                self._changed.wait_for(self._must_flush, self._flush_seconds)
                stopping = self._stop.is_set()
                arrivals, self._waiting = self._waiting, []
                n_bytes, self._waiting_bytes = self._waiting_bytes, 0
            self._store(arrivals)
            arrivals.clear()
            with self._changed:
                self._held_bytes -= n_bytes
                self._changed.notify_all()

    def _must_flush(self) -> bool:
        return self._stop.is_set() or self._waiting_bytes >= FLUSH_BYTES

    def _store(self, arrivals: list[Arrival]) -> None:
        pieces: defaultdict[tuple[str, str], list[Columns | NewPart]] = defaultdict(list)
        versions = []
        for arrival in arrivals:
            if arrival.records:
                pieces[arrival.block_key].append(arrival.records)
            if self._publisher and isinstance(arrival.records, NewPart):
                self._publisher.preview(arrival.records)
            if arrival.versions not in versions:
                versions.append(arrival.versions)
        self._writer.appender.note_versions(versions)
        self._writer.store(pieces)

    def _keep_publishing(self, publisher: Publisher) -> None:
        while not self._stop.is_set():
            started = time.monotonic()
            publisher.publish()
            pause = max(PUBLISH_SECONDS, (time.monotonic() - started) / PUBLISH_SHARE)
            self._stop.wait(pause)
            # A pass just before the end would hold it up, and write many chunks twice.
            seconds_left = self.seconds_left
            if seconds_left is not None and seconds_left < pause / 2:
                self._stop.wait(pause / 2)
