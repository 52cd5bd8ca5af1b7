"""Appending entries to the log, for a run of a study, a merge or a repair."""

import uuid
from collections.abc import Collection, Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from fsdask.archive.log import entries
from fsdask.archive.log.label_bindings import Bindings, new_bindings
from fsdask.archive.log.library_versions import as_record, combined
from fsdask.archive.log.state import Levels, LogState
from fsdask.archive.parts import Part
from fsdask.library_versions import library_versions


class LogAppender:
    """Writes the entries of one run, and marks each with the run's id and the time."""

    def __init__(self, log: LogState) -> None:
        self.run = uuid.uuid4().hex
        self.log = log

    def begin(
        self,
        about: dict[str, Any],
        bindings: Bindings,
        plans: list[dict[str, Any]],
        *,
        remedy: str = "",
        replace: Collection[str] = (),
        earlier_runs: dict[str, Any] | None = None,
        positives: dict[str, str] | None = None,
        levels: dict[str, Levels] | None = None,
    ) -> None:
        """Write the run's first entry, with the labels and plans that are new to the archive.

        A label whose meaning has changed is refused with `remedy`, unless it is in `replace`.
        A merge passes the records of its sources' runs as `earlier_runs`.
        """
        log = self.log
        about = about | {"versions": {}, "client_versions": library_versions()}
        entries.check_creation_is_exclusive(log.storage)
        appended = False
        while not appended:  # another writer may bind the same labels first, so check each time
            new = new_bindings(log, bindings, remedy, replace)
            replaces = [
                binding["label"]
                for axis in new
                for binding in new[axis]
                if binding["label"] in log.bindings[axis]
            ]
            new_levels = {
                label: each
                for label, each in (levels or {}).items()
                if label in replaces or each != log.levels.get(label)
            }
            appended = self._try_append(
                about=about,
                bindings=new,
                replaces=replaces,
                plans=plans if replaces else self._new_plans(plans),
                earlier_runs=earlier_runs or {},
                positives=positives or {},
                levels=new_levels,
            )
        if log.length == 1:  # the check above needs an entry, and a new archive had none
            entries.check_creation_is_exclusive(log.storage)

    def _new_plans(self, plans: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """The plans that have not been logged since a label was last replaced."""
        logged = [plan for plan in self.log.plans if plan.entry >= self.log.last_replacement]
        return [plan for plan in plans if not any(each.asks_for(plan) for each in logged)]

    def note_versions(self, of_workers: Iterable[dict[str, str]]) -> None:
        """Add workers' library versions to the run's record, before their results are listed."""
        about = self.log.runs[self.run]
        versions = as_record(combined([about["versions"], *of_workers]))
        if versions != about["versions"]:
            # An entry with `about` replaces the record, and its time is read as the run's start.
            self._append(about=about | {"versions": versions}, time=about["started"])

    def note_progress(self, *, done_cells: int, seconds_left: float | None) -> None:
        """Say how far the run has come. It costs nothing, and goes into the next entry."""
        self._progress = {"done_cells": done_cells, "seconds_left": seconds_left}

    def list_parts(self, parts: Iterable[Part]) -> None:
        """List parts that have been written. Until then, they are no part of the archive."""
        listed = [asdict(part) for part in parts]
        if listed:
            self._append(parts=listed)

    def note_damage(self) -> None:
        """Record the parts that were read as damaged, and the lost ones that were read intact."""
        lost = {name: part.owner for name, part in self.log.damaged.items()}
        found = {name: part.owner for name, part in self.log.found.items()}
        if lost or found:
            self._append(lost=lost, found=found)

    def end(self) -> None:
        """Record that this run has finished, and has left results.zarr up to date."""
        self._append(end=True)

    def _append(self, **fields: Any) -> None:
        while not self._try_append(**fields):
            pass

    def _try_append(self, **fields: Any) -> bool:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        return self.log.try_append({"run": self.run, "time": time, **fields})
