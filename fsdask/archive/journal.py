"""One writer's entries in the log, whether it runs a study, merges or repairs."""

import platform
import uuid
from collections.abc import Collection, Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from fsdask.archive import log
from fsdask.archive.bindings import Bindings, new_bindings
from fsdask.archive.ledger import Ledger
from fsdask.archive.parts import Part

NUMERICAL_LIBRARIES = ("fsdask", "numpy", "scipy", "scikit-learn", "numba")
_OTHER_LIBRARIES = ("dask", "distributed", "xarray", "zarr")


class Journal:
    def __init__(self, ledger: Ledger) -> None:
        self.run = uuid.uuid4().hex
        self._ledger = ledger

    def begin(
        self,
        about: dict[str, Any],
        bindings: Bindings,
        plans: list[dict[str, Any]],
        *,
        remedy: str = "",
        replace: Collection[str] = (),
        earlier_runs: dict[str, Any] | None = None,
    ) -> None:
        """Bind the labels and note the plans that the archive does not have yet."""
        ledger = self._ledger
        versions = {name: version(name) for name in NUMERICAL_LIBRARIES + _OTHER_LIBRARIES}
        about = about | {"versions": versions | {"python": platform.python_version()}}
        while True:  # another writer may bind the same labels first, so each attempt checks anew
            new = new_bindings(ledger, bindings, remedy, replace)
            replaces = [
                each["label"] for a in new for each in new[a] if each["label"] in ledger.bindings[a]
            ]
            known = [p for p in ledger.plans if p.entry >= ledger.last_replacement and not replaces]
            if self._try_append(
                about=about,
                bindings=new,
                replaces=replaces,
                plans=[plan for plan in plans if not any(p.asks_for(plan) for p in known)],
                earlier_runs=earlier_runs or {},
            ):
                break
        log.check_creation_is_exclusive(ledger.storage)

    def list_parts(self, parts: Iterable[Part]) -> None:
        if listed := [asdict(part) for part in parts]:
            self._append(parts=listed)

    def give_up_damaged_parts(self) -> None:
        if lost := {name: part.owner for name, part in self._ledger.damaged.items()}:
            self._append(lost=lost)

    def end(self) -> None:
        """Note that this writer has left results.zarr current."""
        self._append(end=True)

    def _append(self, **fields: Any) -> None:
        while not self._try_append(**fields):
            pass

    def _try_append(self, **fields: Any) -> bool:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        return self._ledger.try_append({"run": self.run, "time": time, **fields})
