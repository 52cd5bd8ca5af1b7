"""Which column of a table or frame holds the ids, the labels, the groups and the features."""

import re
from collections.abc import Collection, Sequence

from fsdask.arrays import Texts
from fsdask.datasets.numbers import looks_like_text
from fsdask.errors import DataError, unknown_name

_ID_NAME = re.compile(
    r"#?\s*("
    r"(sample|patient|subject|specimen|participant|row)s?[ _.-]?(id|name|number|num|no|nr)?s?"
    r"|(.*[ _.-])?ids?|index|identifier|barcode|id_ref|unnamed: \d+|"
    r")\.?",
    re.IGNORECASE,
)


def is_id_name(name: str) -> bool:
    """Whether a column with this name, which may be empty, is expected to hold ids."""
    return _ID_NAME.fullmatch(name) is not None


def find_column(header: Sequence[str], name: str, key: str, source: str, kind: str) -> int:
    """The position of the one column (or other `kind` of line) that `key` names."""
    if name not in header:
        raise DataError(f"{source}: {key}: {unknown_name(kind, name, filter(None, header))}")
    if header.count(name) > 1:
        raise DataError(
            f"{source}: {key}: {header.count(name)} {kind}s are called {name!r}. "
            "Rename or remove all but one."
        )
    return header.index(name)


def holds_ids(name: str, cells: Texts, source: str) -> bool:
    """Whether a first column holds sample ids rather than a feature."""
    if is_id_name(name) or looks_like_text(cells):
        return True
    counts = [[str(start + row) for row in range(len(cells))] for start in (0, 1)]
    if len(cells) >= 5 and list(cells) in counts:
        raise DataError(
            f"{source}: {name!r} counts the samples ({cells[0]}, {cells[1]}, {cells[2]}, ...). "
            f"Set id_column to {name!r} if it holds ids, or to false if it is a feature."
        )
    return False


def feature_columns(
    header: Sequence[str], taken: Collection[int | None], source: str, *, ids_ruled_out: bool
) -> list[int]:
    """The columns that have no other role."""
    features = [column for column in range(len(header)) if column not in taken]
    if not features:
        raise DataError(f"{source} has no features, only ids, labels or groups. Add some.")
    for column in features:
        if not header[column]:
            raise DataError(
                f"{source}: the feature at position {column + 1} has no name. Name it or remove "
                "it. If the header stands one cell too far left, add an empty cell at its start."
            )
        if is_id_name(header[column]) and not ids_ruled_out:
            raise DataError(
                f"{source}: {header[column]!r} is named like an id, but would be a feature. "
                "Name it as id_column or as groups, or remove it. If it is a feature, rename it."
            )
    return features
