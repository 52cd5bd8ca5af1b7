"""Measure the stability and accuracy of feature selection.

The names here are the public interface. Submodules are not, and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fsdask.errors import (
    ArchiveError,
    DataError,
    FsdaskError,
    FsdaskWarning,
    QueryError,
    RunError,
    StudyError,
)

if TYPE_CHECKING:
    from fsdask.analysis import Results, open_results
    from fsdask.archive.maintenance.merge import merge
    from fsdask.archive.maintenance.verify import verify
    from fsdask.datasets import Dataset, load_dataset
    from fsdask.datasets.inspection import inspect_dataset
    from fsdask.measures import nogueira_estimate, register_measure, stability
    from fsdask.report.html.page import write_report
    from fsdask.report.plotting.plot import plot
    from fsdask.report.text.tables import format_table
    from fsdask.runner import run
    from fsdask.selectors import Selection, select
    from fsdask.study import Study
    from fsdask.transformer import FeatureSelector

__version__ = "0.1.0"

__all__ = [
    "ArchiveError",
    "DataError",
    "Dataset",
    "FeatureSelector",
    "FsdaskError",
    "FsdaskWarning",
    "QueryError",
    "Results",
    "RunError",
    "Selection",
    "Study",
    "StudyError",
    "format_table",
    "inspect_dataset",
    "load_dataset",
    "merge",
    "nogueira_estimate",
    "open_results",
    "plot",
    "register_measure",
    "run",
    "select",
    "stability",
    "verify",
    "write_report",
]

# Imported on first use, so that a worker or `fsdask --help` pays only for what it needs.
_HOMES = {
    "Dataset": "datasets",
    "FeatureSelector": "transformer",
    "Results": "analysis",
    "Selection": "selectors",
    "Study": "study",
    "format_table": "report.text.tables",
    "inspect_dataset": "datasets.inspection",
    "load_dataset": "datasets",
    "merge": "archive.maintenance.merge",
    "nogueira_estimate": "measures",
    "open_results": "analysis",
    "plot": "report.plotting.plot",
    "register_measure": "measures",
    "run": "runner",
    "select": "selectors",
    "stability": "measures",
    "verify": "archive.maintenance.verify",
    "write_report": "report.html.page",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fsdask' has no attribute {name!r}")
    return getattr(import_module(f"fsdask.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
