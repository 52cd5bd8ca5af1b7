"""The output of `fsdask status`: how many cells are done, pending and failed."""

import pandas as pd

from fsdask.archive.maintenance.status import ArchiveStatus
from fsdask.errors import listed

_LABELS = ["dataset", "algorithm"]
_STATES = ["done", "pending", "failed"]


def long_table(status: ArchiveStatus) -> pd.DataFrame:
    """One row per dataset and algorithm, with the reasons for its failures as text."""
    reasons: dict[tuple[str, str], list[str]] = {}
    for dataset, algorithm, reason, trials in status.failures.itertuples(index=False):
        reasons.setdefault((dataset, algorithm), []).append(f"{trials} × {reason}")
    table = status.cells.sort_values(_LABELS, ignore_index=True)
    labels = table[_LABELS].itertuples(index=False, name=None)
    return table.assign(reasons=["; ".join(reasons.get(each, ())) for each in labels])


def as_text(status: ArchiveStatus) -> str:
    """The totals, then only what is unfinished or has failed."""
    totals = status.cells[_STATES].sum()
    sections = ["cells: " + ", ".join(f"{totals[state]} {state}" for state in _STATES)]
    unfinished = status.cells[status.cells[["pending", "failed"]].any(axis="columns")]
    if len(unfinished):
        with pd.option_context("display.max_colwidth", None):
            sections.append(unfinished.to_string(index=False))
    by_reason = status.failures.groupby(["algorithm", "reason"], sort=False)
    lines = [
        f"  {same['trials'].sum()} × {algorithm} on {listed(same['dataset'])}: {reason}"
        for (algorithm, reason), same in by_reason
    ]
    if lines:
        sections.append("\n".join(["failed trials:", *lines]))
    return "\n\n".join(sections)
