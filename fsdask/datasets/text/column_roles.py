"""Telling a column of sample ids from a feature, in a table or a data frame."""

import re
from collections.abc import Collection, Sequence

from fsdask.arrays import Texts
from fsdask.datasets.options import Options
from fsdask.datasets.text.parse_numbers import looks_like_text
from fsdask.errors import DataError, listed

# IDS and BID are genes, and NO is a molecule. readr and readxl call an unnamed column "...1".
_ID_NAME = re.compile(
    r"#?\s*("
    r"(sample|patient|subject|specimen|participant|row)s?[ _.-]?(id|name|number|num|no|nr|#)?s?"
    r"|(case|record|donor|animal|mouse)[ _.-]?(id|number|no|nr|#)|(?-i:.*[a-z]I[Dd])"
    r"|id[ _.-](sample|patient|subject)|(no|nr)\.|(?-i:MRN|SEQN)|\.\.\.1"
    r"|id|.*[ _.-]ids?|index|identifier|barcode|id_ref|unnamed: \d+|"
    r")\.?",
    re.IGNORECASE,
)
_DIGITS = re.compile(r"[0-9]{1,30}")
_FRACTION = re.compile(r"[.,]0*[1-9]")


def is_id_name(name: str) -> bool:
    """Whether a column with this name, which may be empty, is expected to hold ids."""
    return _ID_NAME.fullmatch(name) is not None


def is_row_names(name: str, cells: Texts, ids: Texts) -> bool:
    """Whether a first column is what R and pandas save beside the ids: row numbers, or a copy."""
    return not name and (all(map(str.isdecimal, cells)) or cells.tolist() == ids.tolist())


def holds_ids(name: str, cells: Texts, source: str) -> bool:
    """Whether a first column holds sample ids rather than a feature."""
    if looks_like_text(cells):
        return True
    named_like_ids = is_id_name(name)
    if named_like_ids and not any(_FRACTION.search(cell) for cell in cells):
        return True
    if named_like_ids or _numbered_like_ids(cells):
        raise DataError(
            f"{source}: {name!r} ({listed(cells, most=3)}) could hold sample ids or a feature. "
            "If it holds ids, set id_column to its name; if not, set id_column to false."
        )
    return False


def _numbered_like_ids(cells: Texts) -> bool:
    """Whether distinct whole numbers have leading zeros, or count the samples without a gap."""
    if len(set(cells)) < len(cells) or not all(_DIGITS.fullmatch(cell) for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    padded = any(str(number) != cell for number, cell in zip(numbers, cells, strict=True))
    return padded or (len(cells) >= 5 and max(numbers) - min(numbers) == len(cells) - 1)


def feature_columns(
    header: Sequence[str], taken: Collection[int | None], source: str, options: Options
) -> list[int]:
    """The columns that have no other role."""
    features = [column for column in range(len(header)) if column not in taken]
    if not features:
        raise DataError(f"{source} has no features, only ids, labels or groups. Add some.")
    for column in features:
        if not header[column]:
            raise DataError(
                f"{source}: the feature at position {column + 1} has no name. If the header "
                "stands one cell too far left, add an empty cell at its start; if not, name the "
                "column, or leave it out with drop = ['']."
            )
        if (
            options.id_column is not False
            and is_id_name(header[column])
            and header[column] not in options.categorical
        ):
            raise DataError(
                f"{source}: {header[column]!r} is named like an id, but would be a feature. "
                "Name it as id_column or as groups, or in drop. If it is a feature, rename it, or "
                "set id_column = false."
            )
    return features
