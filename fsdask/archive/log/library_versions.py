"""The versions of the libraries that have computed an archive's results."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from fsdask.library_versions import NUMERICAL_LIBRARIES

Versions = dict[str, list[str]]  # by library; there are several if workers or runs differ

# A run's record has one text per library, which is what every reader of format 1 expects.
_SEPARATOR = " or "


def combined(records: Iterable[Mapping[str, str]]) -> Versions:
    """Of several workers, or of several runs as the log has them."""
    found = defaultdict(set)
    for record in records:
        for library, text in record.items():
            found[library].update(text.split(_SEPARATOR))
    return {library: sorted(versions) for library, versions in found.items()}


def as_record(versions: Versions) -> dict[str, str]:
    return {library: _SEPARATOR.join(each) for library, each in versions.items()}


def versions_used(runs: Iterable[Mapping[str, Any]]) -> Versions:
    """Of the runs that stored results. Earlier releases noted versions for any other run too."""
    return combined(run["versions"] for run in runs if "study" in run and "last_written" in run)


def conflicts(versions: Versions) -> Versions:
    """The libraries that can change a result, and of which there are several versions."""
    return {
        library: each
        for library, each in versions.items()
        if library in NUMERICAL_LIBRARIES and len(each) > 1
    }
