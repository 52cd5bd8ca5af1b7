"""Cells of text as numbers, exactly, refusing what could be read in two ways."""

import math
import re
from collections.abc import Callable

import numpy as np

from fsdask.arrays import Matrix, Texts
from fsdask.datasets.texts import means_missing
from fsdask.errors import DataError

CellPlace = Callable[[int, int], str]  # says where (sample, feature) stands, for messages

# Wider than what can be read: it also takes in "1,234.5", "$3", "(4)", "<0.1" and "12 %".
_NUMBER_LIKE = re.compile(r"[-+−(<>'$€£\s]*[.,]?\d[\d.,'\u2019\s]*+([eE][-+]?\d+)?[-%)$€£\s]*")
_COULD_BE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}([.,]\d{3})+")


def looks_like_text(cells: Texts) -> bool:
    """Whether words outnumber numbers, so that this is no numeric column with a slip in it."""
    filled = [cell for cell in cells if not means_missing(cell)]
    return 2 * sum(not _NUMBER_LIKE.fullmatch(cell) for cell in filled) > len(filled)


def parse_numbers(cells: Texts, place: CellPlace, *, doubt_points: bool = False) -> Matrix:
    """Read (n_samples, n_features) cells, with NaN where one is missing.

    Commas are decimal marks if the table shows that they are. With `doubt_points`, for tables
    from places where a point may separate thousands, points must show it too.
    """
    decimal_comma = _uses_decimal_commas(cells, place, doubt_points)
    X = np.empty(cells.shape)
    for row, texts in enumerate(cells):
        X[row] = _parse_row([text.replace(",", ".") for text in texts] if decimal_comma else texts)
        if (faults := np.flatnonzero(np.isinf(X[row]))).size:
            column = int(faults[0])
            raise DataError(f"{place(row, column)}: {_explain(texts[column], cells[:, column])}")
    return X


def _parse_row(texts: Texts | list[str]) -> list[float]:
    if "_" not in "".join(texts):
        try:
            return list(map(float, texts))
        except ValueError:
            pass
    return [_parse_cell(text) for text in texts]


def _parse_cell(text: str) -> float:
    """Infinite where the text is no finite number."""
    if "_" in text:  # float() reads "1_2" as 12
        return math.inf
    try:
        return float(text.replace("−", "-"))
    except ValueError:
        return math.nan if means_missing(text) else math.inf


def _explain(text: str, feature: Texts) -> str:
    if looks_like_text(feature):
        return (
            f"this feature holds text, such as {text[:40]!r}, but features must be numbers. "
            "Remove it or encode it as numbers; if it holds the sample ids, name it as id_column."
        )
    return (
        f"{text[:40]!r} is not a plain, finite number. Write one, without units or thousands "
        "separators, or leave the cell empty if the value is missing."
    )


def _uses_decimal_commas(cells: Texts, place: CellPlace, doubt_points: bool) -> bool:
    comma = _clearest_use(",", cells)
    point = _clearest_use(".", cells) if comma or doubt_points else None
    if comma and point:
        raise DataError(
            f"{place(*comma)}: {cells[comma]!r} has a comma, and {cells[point]!r} has a point. "
            "Use one decimal mark throughout, and no thousands separators."
        )
    if (at := comma or point) and _COULD_BE_THOUSANDS.fullmatch(cells[at]):
        raise DataError(
            f"{place(*at)}: the mark in {cells[at]!r} could be a decimal mark or a thousands "
            "separator, and no other value settles it. Save the table with commas or tabs "
            "between cells, decimal points, and no thousands separators."
        )
    return comma is not None


def _clearest_use(mark: str, cells: Texts) -> tuple[int, int] | None:
    """The first number where `mark` cannot separate thousands, or else the first that has it."""
    first = None
    for row, texts in enumerate(cells):
        if mark not in "".join(texts):
            continue
        for column, text in enumerate(texts):
            if mark in text and _NUMBER_LIKE.fullmatch(text):
                if not _COULD_BE_THOUSANDS.fullmatch(text):
                    return row, column
                first = first or (row, column)
    return first
