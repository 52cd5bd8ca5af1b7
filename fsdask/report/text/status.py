"""The output of `fsdask status`: how many cells are done, and which runs are alive.

The plain text is made without pandas, whose import would double the command's time.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from fsdask.archive.maintenance.history import Run
from fsdask.archive.maintenance.status import CellCounts, Failure
from fsdask.errors import listed

if TYPE_CHECKING:
    import pandas as pd

_STATES = ["done", "pending", "failed"]
_UNITS = {"days": 86_400, "h": 3600, "min": 60}


def long_table(cells: list[CellCounts], failures: list[Failure]) -> "pd.DataFrame":
    """One row per dataset and algorithm, with the reasons for its failures as text."""
    import pandas as pd

    reasons = defaultdict(list)
    for each in failures:
        reasons[each.dataset, each.algorithm].append(f"{each.trials} × {each.reason}")
    rows = [(*each, "; ".join(reasons[each.dataset, each.algorithm])) for each in sorted(cells)]
    return pd.DataFrame(rows, columns=[*CellCounts._fields, "reasons"])


def as_text(cells: list[CellCounts], failures: list[Failure]) -> str:
    """The totals, then only what is unfinished or has failed."""
    totals = [f"{sum(getattr(each, state) for each in cells)} {state}" for state in _STATES]
    sections = ["cells: " + ", ".join(totals)]
    unfinished = [each for each in cells if each.pending or each.failed]
    if unfinished:
        sections.append(_aligned(unfinished))
    by_reason = defaultdict(list)
    for each in failures:
        by_reason[each.algorithm, each.reason].append(each)
    lines = []
    for (algorithm, reason), same in by_reason.items():
        trials = sum(each.trials for each in same)
        datasets = listed([each.dataset for each in same])
        lines.append(f"  {trials} × {algorithm} on {datasets}: {reason}")
    if lines:
        sections.append("\n".join(["failed trials:", *lines]))
    return "\n\n".join(sections)


def _aligned(cells: list[CellCounts]) -> str:
    rows = [CellCounts._fields, *([str(value) for value in each] for each in cells)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)


def liveness(runs: list[Run]) -> str:
    """A line for each run that is alive, or else one about the last to write."""
    alive = [run for run in runs if run.outcome == "running"]
    if alive:
        return "\n".join(", ".join(_progress(run)) for run in alive)
    last = max(reversed(runs), key=lambda run: run.last_write)
    ago = _ago(last.last_write)
    return f"No run is alive. The last write was {ago} ({last.kind}, {last.outcome})."


def _progress(run: Run) -> Iterator[str]:
    name = f"shard {run.shard}" if run.shard else run.kind
    yield f"alive: {name} on {run.host}"
    yield f"last write {_ago(run.last_write)}"
    if run.cells_to_compute is not None:
        yield f"{run.cells:,} of {run.cells_to_compute:,} cells"
    if run.cells_per_second is not None:
        rate = run.cells_per_second
        yield f"{rate:,.0f} cells/s" if rate >= 10 else f"{rate:.2g} cells/s"
    if run.seconds_left is not None:
        yield f"about {_duration(run.seconds_left)} left"


def _ago(time: datetime) -> str:
    return f"{_duration((datetime.now(UTC) - time).total_seconds())} ago"


def _duration(seconds: float) -> str:
    for unit, length in _UNITS.items():
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"
