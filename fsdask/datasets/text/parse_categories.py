"""Turning a column of text into category codes, unless it is numbers with a mistake in them."""

import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from fsdask.arrays import Floats
from fsdask.datasets.checks.labels_and_groups import (
    SPREADSHEET_ERROR,
    plain_spelling,
    refuse_lookalikes,
    without_point_zero,
)
from fsdask.datasets.loading.raw import Column
from fsdask.datasets.text.names_as_text import means_missing
from fsdask.datasets.text.parse_numbers import NUMBER_LIKE
from fsdask.errors import DataError, listed

_NOTES = re.compile("(note|remark|comment|description|name)s?", re.IGNORECASE)
_INFINITE = ("inf", "infinity", "∞")
Categories = tuple[Floats, Sequence[str]]  # each sample's code or NaN, and each code's level


def found_categories(
    name: str, column: Column, parsed: Floats, missing: Collection[str]
) -> Categories:
    """The codes of a feature that holds text, though it was not named as categorical.

    `parsed` is the column as numbers, with infinity where a cell is no number.
    """
    texts = column.texts
    filled = [text for text in texts if not means_missing(text) and text not in missing]
    levels = dict.fromkeys(filled)
    words = np.flatnonzero(np.isinf(parsed)).tolist()
    if np.isfinite(parsed).any() or any(map(belongs_among_numbers, levels)):
        row = next((row for row in words if belongs_among_numbers(texts[row])), words[0])
        raise not_a_number(column.place(row), texts[row])
    too_varied = len(levels) > max(10, len(filled) / 4) or len(levels) == len(filled) > 2
    if too_varied or 2 * len(filled) < len(texts) or _NOTES.fullmatch(name):
        raise DataError(
            f"{column.place(words[0])}: this feature holds text, with {len(levels)} different "
            f"values in {len(filled)} of the {len(texts)} samples ({listed(levels, most=3)}), and "
            "looks like ids, dates or notes. Name it as id_column or groups, or in drop; if it is "
            "a feature, name it in categorical."
        )
    if "None" in texts and "None" not in missing:
        row = texts.tolist().index("None")
        raise DataError(
            f"{column.place(row)}: 'None' could be a category or a missing "
            "value. Name this feature in categorical, or set missing = ['None']."
        )
    return named_categories(column, missing)


def named_categories(column: Column, missing: Collection[str]) -> Categories:
    """Codes that number the categories in text order, with NaN where one is missing."""
    gaps = gaps_among_categories(set(column.texts), missing)
    filled = column.take([row for row, text in enumerate(column.texts) if text not in gaps])
    refuse_lookalikes(filled.texts, "value", filled.place, key=plain_spelling)
    codes, levels = declared_categories(column, sorted(set(filled.texts)), gaps)
    # pandas writes 1 as 1.0 once a column has a gap. Two cohorts should still agree on the level.
    names = without_point_zero(np.array(levels, dtype=object)).tolist()
    return codes, names if len(set(names)) == len(levels) else levels


def gaps_among_categories(texts: Iterable[str], missing: Collection[str]) -> set[str]:
    """The texts that mean a missing value. "None" may be a real category, such as a treatment."""
    return {text for text in texts if text in missing or (means_missing(text) and text != "None")}


def declared_categories(column: Column, levels: Sequence[str], gaps: Collection[str]) -> Categories:
    codes = {level: float(code) for code, level in enumerate(levels)} | dict.fromkeys(gaps, np.nan)
    for row, text in enumerate(column.texts):
        if text not in codes:
            raise not_declared(column.place(row), text, levels)
    return np.array([codes[text] for text in column.texts]), levels


def not_declared(place: str, text: str, levels: Sequence[str]) -> DataError:
    return DataError(
        f"{place}: {text[:40]!r} is not among the declared values, {listed(levels)}. "
        "Correct it, or declare it."
    )


def not_a_number(place: str, text: str) -> DataError:
    return DataError(
        f"{place}: {text[:40]!r} is not a plain, finite number. Write one, without units or "
        f"thousands separators. If it stands for a missing value, set missing = [{text[:40]!r}]; "
        "if this feature holds categories, name it in categorical."
    )


def belongs_among_numbers(text: str) -> bool:
    infinite = text.lstrip("+-−").lower() in _INFINITE
    return infinite or bool(NUMBER_LIKE.fullmatch(text) or SPREADSHEET_ERROR.fullmatch(text))
