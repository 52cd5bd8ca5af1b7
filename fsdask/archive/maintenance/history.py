"""The runs of an archive as a table, for `fsdask history` and `fsdask status`."""

from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from fsdask.archive.log.activity import Activity
from fsdask.archive.log.state import LogState
from fsdask.archive.storage.folder import Storage

if TYPE_CHECKING:
    import pandas as pd

# What a run was, by the field that its record has.
_KINDS = {
    "study": "run",
    "merged": "merge",
    "repaired": "repair",
    "dropped": "drop",
    "compacted": "compact",
}
_DTYPES = {
    "cells": "Int64",
    "cells_to_compute": "Int64",
    "cells_per_second": "float64",
    "seconds_left": "float64",
}


class Run(NamedTuple):
    """The fields are the columns that `Results.runs` describes."""

    kind: str
    started: datetime
    last_write: datetime
    outcome: str
    host: str
    command: str
    shard: str
    cells: int | None
    cells_to_compute: int | None
    cells_per_second: float | None
    seconds_left: float | None
    replaced: list[str]
    versions: dict[str, str]
    plugins: dict[str, str]


def read_history(storage: Storage) -> "pd.DataFrame":
    """A row for each run, numbered from 1."""
    import pandas as pd  # slow to import, and `fsdask status` does without

    runs = runs_of(LogState.of_archive(storage))
    table = pd.DataFrame(runs).astype(_DTYPES)
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="run"))


def runs_of(log: LogState) -> list[Run]:
    """In the order in which they started."""
    runs = [_run(about, log.activity.get(run)) for run, about in log.runs.items()]
    return sorted(runs, key=lambda run: run.started)


def _run(about: dict[str, Any], activity: Activity | None) -> Run:
    if activity is None:  # a merge in format 1 kept only the record
        last_write = about.get("last_written", about["started"])
        activity = Activity(-1, -1, about["started"], last_write, outcome="unknown")
    is_alive = activity.is_alive()
    progress = activity.progress
    return Run(
        kind=next((kind for field, kind in _KINDS.items() if field in about), "run"),
        started=datetime.fromisoformat(activity.started),
        last_write=datetime.fromisoformat(activity.last_write),
        outcome=activity.outcome or ("running" if is_alive else "killed"),
        host=activity.process.get("host", ""),
        command=activity.process.get("command", ""),
        shard="/".join(map(str, about.get("shard", ()))),
        cells=progress.get("cells", 0 if "cells_to_compute" in about else None),
        cells_to_compute=about.get("cells_to_compute"),
        cells_per_second=progress.get("rate"),
        seconds_left=progress.get("seconds_left") if is_alive else None,
        replaced=activity.replaced,
        versions=about.get("client_versions", {}) | about["versions"],
        plugins=about.get("plugins", {}),
    )
