"""Cells of text as numbers, exactly, refusing what could be read in two ways."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np

from fsdask.arrays import Floats, Matrix
from fsdask.datasets.options import Options
from fsdask.datasets.text.names_as_text import means_missing
from fsdask.errors import DataError

# Gives each line's number and cells. It may leave out the lines that lack its argument.
Lines = Callable[[str], Iterable[tuple[int, Sequence[str]]]]
CellPlace = Callable[[int, int], str]  # says where (line, cell) stands, for messages
_Use = tuple[int, int, str]

# Wider than what can be read: it also takes in "1,234.5", "$3", "(4)", "<0.1" and "12 %".
NUMBER_LIKE = re.compile(r"[-+−(<>'$€£\s]*+[.,]?\d[\d.,'\u2019\s]*+([eE][-+]?\d+)?[-%)$€£\s]*")
_COULD_BE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}([.,]\d{3})+")
# Gaps among numbers, though ordinary words elsewhere. A dash is not one: accountants mean 0.
GAPS_AMONG_NUMBERS = {".", "n.a.", "n.a", "#na", "none", "missing", "\\n"}


def looks_like_text(cells: Iterable[str]) -> bool:
    """Whether words outnumber numbers, so that this is no numeric column with a slip in it."""
    filled = [cell for cell in cells if not means_missing(cell)]
    return 2 * sum(not NUMBER_LIKE.fullmatch(cell) for cell in filled) > len(filled)


def parse_numbers(
    lines: Lines, out: Matrix, place: CellPlace, keys: Options, *, doubt_points: bool = False
) -> None:
    """Fill `out` line by line: NaN where a cell is missing, infinity where it is no number.

    Commas are decimal marks if the keys or the table show that they are. With `doubt_points`, for
    tables from places where a point may separate thousands, points must be shown to be too.
    """
    commas = _uses_decimal_commas(lines, place, keys.decimal, doubt_points)
    missing = set(keys.missing)
    for line, texts in lines(""):
        if missing:
            texts = ["" if text in missing else text for text in texts]
        if commas:
            texts = [text if text == "," else text.replace(",", ".") for text in texts]
        out[line] = _parse_line(texts)


def parse_column(
    texts: Sequence[str], place: Callable[[int], str], keys: Options, doubt_points: bool = False
) -> Floats:
    """As `parse_numbers`, for a single column."""
    out = np.empty((1, len(texts)))
    parse_numbers(
        lambda _: [(0, texts)], out, lambda _, row: place(row), keys, doubt_points=doubt_points
    )
    return out[0]


def missing_numbers(keys: Options) -> list[float]:
    """The numbers, such as -999, that stand for a missing value."""
    return [number for number in map(parse_cell, keys.missing) if math.isfinite(number)]


def _parse_line(texts: Sequence[str]) -> list[float]:
    if "_" not in "".join(texts):
        try:
            return list(map(float, texts))
        except ValueError:
            pass
    return [parse_cell(text) for text in texts]


def parse_cell(text: str, missing: Collection[str] = ()) -> float:
    """Infinite where the text is no finite number."""
    if text in missing:
        return math.nan
    if "_" in text:  # float() reads "1_2" as 12
        return math.inf
    try:
        return float(text.replace("−", "-"))
    except ValueError:
        return math.nan if means_missing(text) or text.lower() in GAPS_AMONG_NUMBERS else math.inf


def _uses_decimal_commas(
    lines: Lines, place: CellPlace, decimal: str | None, doubt_points: bool
) -> bool:
    if decimal:
        if other := _clearest_use("." if decimal == "," else ",", lines):
            raise DataError(
                f"{place(*other[:2])}: {other[2]!r} does not fit decimal = {decimal!r}. "
                "Use one decimal mark throughout, and no thousands separators."
            )
        return decimal == ","
    comma = _clearest_use(",", lines)
    point = _clearest_use(".", lines) if comma or doubt_points else None
    if comma and point:
        raise DataError(
            f"{place(*comma[:2])}: {comma[2]!r} has a comma, and {point[2]!r} has a point. "
            "Use one decimal mark throughout, and no thousands separators."
        )
    if (use := comma or point) and _COULD_BE_THOUSANDS.fullmatch(use[2]):
        raise DataError(
            f"{place(*use[:2])}: the mark in {use[2]!r} could be a decimal mark or a thousands "
            f"separator, and no other value settles it. Set decimal = {',' if comma else '.'!r} "
            "if it is the first; if not, save the table without thousands separators."
        )
    return comma is not None


def _clearest_use(mark: str, lines: Lines) -> _Use | None:
    """The first number where `mark` cannot separate thousands, or else the first that has it."""
    first = None
    for line, texts in lines(mark):
        if mark not in "".join(texts):
            continue
        for cell, text in enumerate(texts):
            if mark in text and NUMBER_LIKE.fullmatch(text):
                if not _COULD_BE_THOUSANDS.fullmatch(text):
                    return line, cell, text
                first = first or (line, cell, text)
    return first
