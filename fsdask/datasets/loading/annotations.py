"""The columns that are neither features nor target, typed as numbers or text.

Nothing here refuses a column, since a study may never use it.
"""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fsdask.arrays import Floats, Texts
from fsdask.datasets.loading.raw import RawAnnotation
from fsdask.datasets.options import Options
from fsdask.datasets.sample_table import SampleTable
from fsdask.datasets.text.names_as_text import distinct
from fsdask.datasets.text.parse_categories import gaps_among_categories
from fsdask.datasets.text.parse_numbers import missing_numbers, parse_column
from fsdask.errors import DataError

# An id such as 007, or a whole number so long that a float may change it.
_DIGITS_OF_AN_ID = re.compile(r"0[0-9]+|[0-9]{16,}")


def sample_table(
    sample_ids: Texts,
    by_role: Mapping[str, Texts],
    covariates: Mapping[str, NDArray[Any]],
    annotations: Iterable[RawAnnotation],
    options: Options,
) -> SampleTable:
    """The columns that `options` names for a role, the covariates, and then the unused ones."""
    roles = {role: name for role, name in options.roles.items() if role in by_role}
    columns: dict[str, NDArray[Any]] = {name: by_role[role] for role, name in roles.items()}
    columns |= covariates
    used = {"", *options.names}
    unused = [each for each in annotations if each.name not in used]
    names = distinct([*columns, *(each.name for each in unused)])[len(columns) :]
    for name, annotation in zip(names, unused, strict=True):
        columns[name] = _typed(annotation, options)
    return SampleTable(sample_ids, columns, roles)


def _typed(annotation: RawAnnotation, options: Options) -> NDArray[Any]:
    values = annotation.values
    if values.dtype == object:
        texts = list(dict.fromkeys(values))  # each is read once, however often it occurs
        position = {text: at for at, text in enumerate(texts)}
        rows = [position[text] for text in values]
        numbers = _as_numbers(texts, options, annotation.doubt_points)
        gaps = gaps_among_categories(texts, options.missing)
        # Words such as "none" are gaps only where there are numbers beside them.
        if numbers is None or (np.isnan(numbers).all() and len(gaps) < len(texts)):
            return np.array([None if text in gaps else text for text in texts], dtype=object)[rows]
        values = numbers[rows]
    return np.where(np.isin(values, missing_numbers(options)), np.nan, values)


def _as_numbers(texts: list[str], options: Options, doubt_points: bool) -> Floats | None:
    """None unless every text is a gap, or a number that can be read in only one way."""
    if any(_DIGITS_OF_AN_ID.fullmatch(text) for text in texts):
        return None
    # A sample sheet need not have the decimal mark of the data, if its values leave no doubt.
    for decimal in dict.fromkeys([options.decimal, None]):
        doubt = doubt_points or options.decimal == ","
        with suppress(DataError):
            numbers = parse_column(texts, str, replace(options, decimal=decimal), doubt)
            return None if np.isinf(numbers).any() else numbers
    return None
