"""The output of `fsdask history`."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from fsdask.errors import listed

_TIME = "%Y-%m-%d %H:%M:%S"


def long_table(runs: pd.DataFrame, nested: bool) -> pd.DataFrame:
    """A row for each run. Unless it may be `nested`, every value is a number or a text."""
    table = runs.reset_index()
    for name in ("started", "last_write"):
        table[name] = table[name].map(pd.Timestamp.isoformat)
    if not nested:
        table["replaced"] = table["replaced"].map("; ".join)
        for name in ("versions", "plugins"):
            table[name] = table[name].map(_pairs)
    return table


def as_text(runs: pd.DataFrame) -> str:
    """A paragraph for each run. Versions and plug-ins are given where they change."""
    paragraphs = []
    shown: dict[str, dict[str, str]] = {}
    for run in runs.itertuples():
        lines = [f"{run.Index}. {', '.join(_headline(run))}"]
        lines.append(f"{run.started:{_TIME}} to {run.last_write:{_TIME}} UTC")
        if run.command:
            lines.append(f"on {run.host}: {run.command}")
        if run.replaced:
            verb = "dropped" if run.kind == "drop" else "replaced"
            lines.append(f"{verb}: {listed(run.replaced, most=20)}")
        for name, values in (("versions", run.versions), ("plug-ins", run.plugins)):
            if values and values != shown.get(name):
                lines.append(f"{name}: {_pairs(values)}")
                shown[name] = values
        paragraphs.append("\n   ".join(lines))
    return "\n".join(paragraphs)


def _headline(run: Any) -> Iterator[str]:
    yield f"shard {run.shard}" if run.shard else run.kind
    yield run.outcome
    if not pd.isna(run.cells_to_compute):
        yield f"{run.cells:,} of {run.cells_to_compute:,} cells computed"


def _pairs(values: dict[str, str]) -> str:
    return ", ".join(f"{name} {value}" for name, value in values.items())
