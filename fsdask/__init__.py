"""Measure the stability and accuracy of feature selection.

Examples
--------
This runs a small study on a built-in dataset, and stores it in the folder wine-results. The
examples that open "wine-results" read this archive, so run it before you try them.

>>> import fsdask
>>> study = fsdask.Study(
...     datasets=["wine"],
...     algorithms=["f_statistic", "random"],
...     k=[2, 5],
...     classifiers=["svm"],
...     resampling={"repeats": 3, "folds": 3},
...     permutations=9,
... )
>>> results = fsdask.run(study, "wine-results", workers=1, fuse=True, progress=False)
"""

# The names in `__all__` are the public interface. Submodules are not, and may change.

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fsdask.errors import (
    ArchiveError,
    DataError,
    FsdaskError,
    FsdaskWarning,
    QueryError,
    RunError,
    SignatureError,
    StudyError,
)

if TYPE_CHECKING:
    from fsdask.analysis import Results, open_results
    from fsdask.analysis.choice.choose import Choice
    from fsdask.analysis.comparison.compare import MethodComparison
    from fsdask.archive.maintenance.compact import compact
    from fsdask.archive.maintenance.drop import drop
    from fsdask.archive.maintenance.merge import merge
    from fsdask.archive.maintenance.status import ArchiveStatus
    from fsdask.archive.maintenance.verify import verify
    from fsdask.datasets import Dataset, SampleTable, load_dataset
    from fsdask.datasets.inspection import Inspection, inspect_dataset
    from fsdask.exporting.export import export
    from fsdask.measures import nogueira_estimate, register_measure, stability
    from fsdask.measures.nogueira_variance import NogueiraEstimate, Significance
    from fsdask.report.html.page import write_report
    from fsdask.report.html.validation import write_validation_report
    from fsdask.report.plotting.plot import plot
    from fsdask.report.text.tables import format_table
    from fsdask.runner import run
    from fsdask.selectors import Selection, select
    from fsdask.signature.signature import Signature, load_signature
    from fsdask.signature.validation import Validation
    from fsdask.study import Study
    from fsdask.transformer import FeatureSelector

__version__ = "0.1.0"

__all__ = [
    "ArchiveError",
    "ArchiveStatus",
    "Choice",
    "DataError",
    "Dataset",
    "FeatureSelector",
    "FsdaskError",
    "FsdaskWarning",
    "Inspection",
    "MethodComparison",
    "NogueiraEstimate",
    "QueryError",
    "Results",
    "RunError",
    "SampleTable",
    "Selection",
    "Signature",
    "SignatureError",
    "Significance",
    "Study",
    "StudyError",
    "Validation",
    "compact",
    "drop",
    "export",
    "format_table",
    "inspect_dataset",
    "load_dataset",
    "load_signature",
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
    "write_validation_report",
]

# Imported on first use, so that a worker or `fsdask --help` pays only for what it needs.
_MODULES = {
    "ArchiveStatus": "archive.maintenance.status",
    "Choice": "analysis.choice.choose",
    "Dataset": "datasets",
    "FeatureSelector": "transformer",
    "Inspection": "datasets.inspection",
    "MethodComparison": "analysis.comparison.compare",
    "NogueiraEstimate": "measures.nogueira_variance",
    "Results": "analysis",
    "SampleTable": "datasets",
    "Selection": "selectors",
    "Signature": "signature.signature",
    "Significance": "measures.nogueira_variance",
    "Study": "study",
    "Validation": "signature.validation",
    "compact": "archive.maintenance.compact",
    "drop": "archive.maintenance.drop",
    "export": "exporting.export",
    "format_table": "report.text.tables",
    "inspect_dataset": "datasets.inspection",
    "load_dataset": "datasets",
    "load_signature": "signature.signature",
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
    "write_validation_report": "report.html.validation",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'fsdask' has no attribute {name!r}")
    return getattr(import_module(f"fsdask.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
