"""An archive's census as a table."""

import pandas as pd

from fsdask.archive.maintenance.status import ArchiveStatus
from fsdask.errors import listed

_LABELS = ["dataset", "algorithm"]
_STATES = ["done", "pending", "failed"]


def long_table(census: ArchiveStatus) -> pd.DataFrame:
    """One row per dataset and algorithm, with the reasons for its failures as text."""
    reasons: dict[tuple[str, str], list[str]] = {}
    for dataset, algorithm, reason, trials in census.failures.itertuples(index=False):
        reasons.setdefault((dataset, algorithm), []).append(f"{trials} × {reason}")
    table = census.cells.sort_values(_LABELS, ignore_index=True)
    labels = table[_LABELS].itertuples(index=False, name=None)
    return table.assign(reasons=["; ".join(reasons.get(each, ())) for each in labels])


def as_text(census: ArchiveStatus) -> str:
    """The totals, then only what is unfinished or has failed."""
    totals = census.cells[_STATES].sum()
    sections = ["cells: " + ", ".join(f"{totals[state]} {state}" for state in _STATES)]
    if len(unfinished := census.cells[census.cells[["pending", "failed"]].any(axis="columns")]):
        with pd.option_context("display.max_colwidth", None):
            sections.append(unfinished.to_string(index=False))
    if lines := [
        f"  {same['trials'].sum()} × {algorithm} on {listed(same['dataset'])}: {reason}"
        for (algorithm, reason), same in census.failures.groupby(
            ["algorithm", "reason"], sort=False
        )
    ]:
        sections.append("\n".join(["failed trials:", *lines]))
    return "\n\n".join(sections)
