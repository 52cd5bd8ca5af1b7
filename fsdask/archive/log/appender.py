"""One writer's entries in the log, whether it runs a study, merges or repairs."""

import uuid
from collections.abc import Collection, Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from fsdask.archive.log import entries
from fsdask.archive.log.label_bindings import Bindings, new_bindings
from fsdask.archive.log.library_versions import as_record, combined
from fsdask.archive.log.state import LogState
from fsdask.archive.parts import Part
from fsdask.library_versions import library_versions


class LogAppender:
    def __init__(self, log: LogState) -> None:
        self.run = uuid.uuid4().hex
        self._log = log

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
    ) -> None:
        """Bind the labels and note the plans that the archive does not have yet."""
        log = self._log
        about = about | {"versions": {}, "client_versions": library_versions()}
        entries.check_creation_is_exclusive(log.storage)
        while True:  # another writer may bind the same labels first, so each attempt checks anew
            new = new_bindings(log, bindings, remedy, replace)
            replaces = [
                each["label"] for a in new for each in new[a] if each["label"] in log.bindings[a]
            ]
            known = [p for p in log.plans if p.entry >= log.last_replacement and not replaces]
            if self._try_append(
                about=about,
                bindings=new,
                replaces=replaces,
                plans=[plan for plan in plans if not any(p.asks_for(plan) for p in known)],
                earlier_runs=earlier_runs or {},
                positives=positives or {},
            ):
                break
        if log.length == 1:  # there was nothing to try it on before
            entries.check_creation_is_exclusive(log.storage)

    def note_versions(self, of_workers: Iterable[dict[str, str]]) -> None:
        """Add to the run's record the versions of workers whose results are about to be listed."""
        about = self._log.runs[self.run]
        versions = as_record(combined([about["versions"], *of_workers]))
        if versions != about["versions"]:
            # An entry with `about` replaces the record, and its time is read as the run's start.
            self._append(about=about | {"versions": versions}, time=about["started"])

    def list_parts(self, parts: Iterable[Part]) -> None:
        if listed := [asdict(part) for part in parts]:
            self._append(parts=listed)

    def note_damage(self) -> None:
        """Record the parts that the ledger has seen go bad, or come back."""
        lost = {name: part.owner for name, part in self._log.damaged.items()}
        found = {name: part.owner for name, part in self._log.found.items()}
        if lost or found:
            self._append(lost=lost, found=found)

    def end(self) -> None:
        """Note that this writer has left results.zarr current."""
        self._append(end=True)

    def _append(self, **fields: Any) -> None:
        while not self._try_append(**fields):
            pass

    def _try_append(self, **fields: Any) -> bool:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        return self._log.try_append({"run": self.run, "time": time, **fields})
