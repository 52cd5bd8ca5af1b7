"""The runs of an archive as a table, for `fsdask history` and `fsdask status`."""

from typing import Any

import pandas as pd

from fsdask.archive.log.activity import Activity
from fsdask.archive.log.state import LogState
from fsdask.archive.storage.folder import Storage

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


def read_history(storage: Storage) -> pd.DataFrame:
    return history_of(LogState.of_archive(storage))


def history_of(log: LogState) -> pd.DataFrame:
    """A row for each run, numbered from 1 in the order in which they started.

    The columns are those that `Results.runs` describes.
    """
    rows = [_row(about, log.activity.get(run)) for run, about in log.runs.items()]
    table = pd.DataFrame(rows).astype(_DTYPES)
    for name in ("started", "last_write"):
        table[name] = pd.to_datetime(table[name], utc=True)
    table = table.sort_values("started", kind="stable")
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="run"))


def _row(about: dict[str, Any], activity: Activity | None) -> dict[str, Any]:
    if activity is None:  # a merge in format 1 kept only the record
        last_write = about.get("last_written", about["started"])
        activity = Activity(-1, -1, about["started"], last_write, outcome="unknown")
    is_alive = activity.is_alive()
    progress = activity.progress
    return {
        "kind": next((kind for field, kind in _KINDS.items() if field in about), "run"),
        "started": activity.started,
        "last_write": activity.last_write,
        "outcome": activity.outcome or ("running" if is_alive else "killed"),
        "host": activity.process.get("host", ""),
        "command": activity.process.get("command", ""),
        "shard": "/".join(map(str, about.get("shard", ()))),
        "cells": progress.get("cells", 0 if "cells_to_compute" in about else None),
        "cells_to_compute": about.get("cells_to_compute"),
        "cells_per_second": progress.get("rate"),
        "seconds_left": progress.get("seconds_left") if is_alive else None,
        "replaced": activity.replaced,
        "versions": about.get("client_versions", {}) | about["versions"],
        "plugins": about.get("plugins", {}),
    }
