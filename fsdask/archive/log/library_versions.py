"""The versions of the libraries that have computed an archive's results."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from fsdask.library_versions import NUMERICAL_LIBRARIES

Versions = dict[str, list[str]]  # by library; there are several if workers or runs differ

# A run's record has one text per library, which is what every reader of format 1 expects.
_SEPARATOR = " or "


def combined(records: Iterable[Mapping[str, str]]) -> Versions:
    """All the versions in some records, each of which comes from a worker or a logged run."""
    found = defaultdict(set)
    for record in records:
        for library, text in record.items():
            found[library].update(text.split(_SEPARATOR))
    return {library: sorted(versions) for library, versions in found.items()}


def as_record(versions: Versions) -> dict[str, str]:
    """The form that the log stores, such as {"numpy": "2.1.0 or 2.2.0"}."""
    return {library: _SEPARATOR.join(each) for library, each in versions.items()}


def versions_used(runs: Iterable[Mapping[str, Any]]) -> Versions:
    """The versions of the runs that stored results.

    Earlier releases logged versions for other runs too, so those are left out here.
    """
    return combined(run["versions"] for run in runs if "study" in run and "last_written" in run)


def conflicts(versions: Versions) -> Versions:
    """The numerical libraries that appear in more than one version."""
    return {
        library: each
        for library, each in versions.items()
        if library in NUMERICAL_LIBRARIES and len(each) > 1
    }
