"""Appending the entries of one run: of a study, or of a merge, repair, drop or compaction."""

import random
import threading
import time
import uuid
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from typing import Any, Self

from fsdask.archive.log import entries
from fsdask.archive.log.activity import HEARTBEAT_SECONDS, this_process
from fsdask.archive.log.entries import Entry
from fsdask.archive.log.library_versions import as_record, combined
from fsdask.archive.log.state import LogState
from fsdask.archive.packs import in_packs, write_pack
from fsdask.archive.parts import NewPart, Part
from fsdask.errors import FsdaskError
from fsdask.library_versions import library_versions

ENTRIES_PER_CHECKPOINT = 32
ENTRIES_LEFT_AT_END = 8  # a run that ends leaves fewer than this after the last checkpoint

_JITTER = random.SystemRandom()


class LogAppender:
    """Writes the entries of one run, and marks each with the run's id and the time.

    As a context manager, it shows that the run is alive, and logs its end if it stops early.
    """

    def __init__(self, log: LogState, n_writers: int = 1) -> None:
        """`n_writers` runs may be writing at once. The more there are, the less often each does."""
        self.run = uuid.uuid4().hex
        self.log = log
        self._heartbeat = max(HEARTBEAT_SECONDS, n_writers)
        self._closed = threading.Event()
        self._progress: dict[str, Any] = {}
        self._first_progress: tuple[float, int] | None = None

    def __enter__(self) -> Self:
        threading.Thread(target=self._beat, name="fsdask-heartbeat", daemon=True).start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._closed.set()
        if error is not None and self._is_open():
            with suppress(OSError, FsdaskError):  # it must not hide why the run stopped
                self.end("interrupted" if isinstance(error, KeyboardInterrupt) else "failed")

    def _is_open(self) -> bool:
        return self.run in self.log.activity and not self.log.activity[self.run].outcome

    def _beat(self) -> None:
        while not self._closed.wait(self._heartbeat / 4):
            with self.log.lock, suppress(OSError, FsdaskError):  # the run meets the fault itself
                if self._is_open() and self.log.activity[self.run].silent_seconds > self._heartbeat:
                    self.append(dict)

    def begin(
        self, about: dict[str, Any], changes: Callable[[], Entry] = dict, publishes: bool = True
    ) -> None:
        """Write the run's first entry, with what `changes` gives for the log as it then is."""
        first = {
            "about": about | {"versions": {}, "client_versions": library_versions()},
            "process": this_process(self._heartbeat),
            "publishes": publishes,
        }
        entries.check_creation_is_exclusive(self.log.storage)
        self.append(lambda: first | changes())
        if self.log.activity[self.run].first == 0:  # the check needs an entry, and there was none
            entries.check_creation_is_exclusive(self.log.storage)

    def append(self, fields: Callable[[], Entry | None]) -> bool:
        """Append an entry, or return False if `fields` gives None.

        It is asked again whenever another writer got in first. So what it found in the log still
        holds when the entry is written.
        """
        log = self.log
        with log.lock:
            for attempt in count():
                if (given := fields()) is None:
                    return False
                now = datetime.now(UTC).isoformat(timespec="seconds")
                entry: Entry = {"run": self.run, "time": now}
                if self._progress:
                    entry["progress"] = self._progress
                if log.try_append(entry | given):
                    break
                if attempt > 1:  # many are trying, so fall out of step with them
                    time.sleep(_JITTER.uniform(0, min(0.05 * attempt, 2)))
                    log.refresh()
            # One writer's entry has the round number. If it fails, any writer steps in later.
            is_due = log.length % ENTRIES_PER_CHECKPOINT == 0
            self._checkpoint(ENTRIES_LEFT_AT_END if is_due else 2 * ENTRIES_PER_CHECKPOINT)
        return True

    def _checkpoint(self, after_entries: int) -> None:
        with suppress(OSError, FsdaskError):  # the log is whole without it
            self.log.checkpoint(after_entries)

    def note_versions(self, of_workers: Iterable[dict[str, str]]) -> None:
        """Add workers' library versions to the run's record, before their results are listed."""
        about = self.log.runs[self.run]
        versions = as_record(combined([about["versions"], *of_workers]))
        if versions != about["versions"]:
            self.append(lambda: {"about": about | {"versions": versions}})

    def note_progress(self, *, done_cells: int, seconds_left: float | None) -> None:
        """Say how far the run has come. It costs nothing, and goes into the next entry."""
        now = time.monotonic()
        if done_cells and self._first_progress is None:  # waiting for workers is not counted
            self._first_progress = now, done_cells
        since, cells_then = self._first_progress or (now, 0)
        rate = (done_cells - cells_then) / (now - since) if now > since else None
        self._progress = {"cells": done_cells, "rate": rate, "seconds_left": seconds_left}

    def store(self, parts: Iterable[NewPart]) -> None:
        """Write parts and list them, except any that another writer has just stored."""
        for pack in in_packs(parts):
            while pack := [part for part in pack if not self._is_stored(part)]:
                if self._try_store(pack):
                    break

    def _try_store(self, pack: list[NewPart]) -> bool:
        repacking = self.log.last_repacking
        placed = write_pack(self.log.storage, pack)

        def listing() -> Entry | None:
            new = [vars(part) for part in placed if not self._is_stored(part)]
            # A compaction that began meanwhile may take the unlisted pack for a leftover.
            return {"parts": new} if new and self.log.last_repacking == repacking else None

        if self.append(listing):
            return True
        self.log.storage.delete([placed[0].path])
        return False

    def _is_stored(self, part: NewPart | Part) -> bool:
        log = self.log
        same = (each.name for each in log.parts(part.owner) if each.sha256 == part.sha256)
        return any(name not in log.lost and name not in log.damaged for name in same)

    def note_damage(self) -> None:
        """Record the parts that were read as damaged, and the lost ones that were read intact."""
        log = self.log
        lost = {name: part.owner for name, part in log.damaged.items()}
        found = {name: part.owner for name, part in log.found.items()}
        if lost or found:
            self.append(lambda: {"lost": lost, "found": found})
            log.damaged.clear()
            log.found.clear()

    def end(self, outcome: str = "finished", settles: Collection[str] | None = None) -> None:
        """Write the run's last entry.

        `settles` is given if results.zarr is up to date. It names the runs that have stopped, and
        whose chunks were written again.
        """
        settled = {} if settles is None else {"settles": list(settles)}
        self.append(lambda: {"end": outcome, **settled})
        self._checkpoint(ENTRIES_LEFT_AT_END)
