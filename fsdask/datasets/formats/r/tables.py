"""Converting R's vectors, matrices and data frames to those of pandas, NumPy and SciPy."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from fsdask.arrays import Texts
from fsdask.datasets.checks.size_limits import check_shape
from fsdask.datasets.formats.r.objects import RValue
from fsdask.datasets.formats.value_labels import with_value_labels
from fsdask.datasets.options import Options
from fsdask.datasets.text.names_as_text import as_texts

# The Matrix package's general matrices. Its symmetric and triangular ones store only a half.
_MATRIX_CLASSES = {"dgeMatrix", *(f"{kind}g{form}Matrix" for kind in "dln" for form in "CRT")}
_SECONDS_PER_DAY = 86_400


@dataclass(frozen=True)
class NamedMatrix:
    values: Any
    row_names: Texts | None
    column_names: Texts | None

    def transposed(self) -> "NamedMatrix":
        return NamedMatrix(self.values.T, self.column_names, self.row_names)


def is_frame(value: RValue) -> bool:
    """Whether it is a data frame, a tibble, a data.table or Bioconductor's DataFrame."""
    if value.type == "VEC":
        return "row.names" in value.attributes
    return {"listData", "nrows"} <= value.attributes.keys()


def is_matrix(value: RValue) -> bool:
    if value.is_vector:
        return len(value.attribute_values("dim") or []) == 2
    return not _MATRIX_CLASSES.isdisjoint(value.classes)


def columns_of(frame: RValue) -> list[tuple[str, RValue]]:
    return frame.attributes.get("listData", frame).items


def shape_of(value: RValue) -> tuple[int, int]:
    """The numbers of rows and columns of a frame or a matrix."""
    if not is_frame(value):
        n_rows, n_columns = (value.attributes.get("dim") or value.attributes["Dim"]).values
    elif "nrows" in value.attributes:
        n_rows, n_columns = value.attributes["nrows"].values[0], len(columns_of(value))
    else:
        names = value.attributes["row.names"].values
        # R writes the row names 1 to n as NA and n or -n.
        n_rows = abs(names[1]) if np.ma.is_masked(names) else len(names)
        n_columns = len(value.items)
    return int(n_rows), int(n_columns)


def as_named_matrix(value: RValue) -> NamedMatrix:
    shape = shape_of(value)
    slots = value.attributes
    if value.is_vector or "dgeMatrix" in value.classes:
        check_shape(value.source, shape)
        flat = value.values if value.is_vector else slots["x"].values
        values = _with_nan(flat).reshape(shape, order="F")
    else:
        values = _sparse(value, shape)
    dimnames = slots.get("dimnames") or slots.get("Dimnames")
    names = [_names(each) for _, each in dimnames.items] if dimnames else [None, None]
    return NamedMatrix(values, *names)


def _sparse(value: RValue, shape: tuple[int, int]) -> Any:
    slots = {name: each.values for name, each in value.attributes.items() if each.is_vector}
    n_stored = len(slots["i"] if "i" in slots else slots["j"])
    check_shape(value.source, shape, stored=n_stored)
    data = _with_nan(slots["x"]).astype(float) if "x" in slots else np.ones(n_stored)
    if "p" not in slots:
        return scipy.sparse.coo_array((data, (slots["i"], slots["j"])), shape)
    if "i" in slots:
        matrix = scipy.sparse.csc_array((data, slots["i"], slots["p"]), shape)
    else:
        matrix = scipy.sparse.csr_array((data, slots["j"], slots["p"]), shape)
    matrix.check_format()
    return matrix


def _with_nan(values: Any) -> Any:
    return np.ma.filled(values.astype(float), np.nan) if np.ma.isMaskedArray(values) else values


def _names(value: RValue) -> Texts | None:
    return as_texts(value.values, "names") if value.is_vector and len(value.values) else None


def row_names_of(frame: RValue) -> Any:
    """The names or numbers of a frame's rows, or None if they just count from 1."""
    stored = frame.attributes.get("row.names") or frame.attributes.get("rownames")
    if stored is None or np.ma.is_masked(stored.values):
        return None
    names = stored.values
    return None if names.tolist() == list(range(1, len(names) + 1)) else names


def as_frame(frame: RValue, options: Options, without: str | None = None) -> Any:
    """A pandas frame. A column that is a matrix gives one column for each of its own."""
    import pandas as pd

    n_rows, n_columns = shape_of(frame)
    check_shape(frame.source, (n_rows, n_columns))
    columns = []  # the short name, the full name and the values of each
    for name, value in columns_of(frame):
        if name == without:
            continue
        if is_matrix(value) and value.is_vector and shape_of(value)[1] != 1:
            matrix = as_named_matrix(value)
            for at, values in enumerate(matrix.values.T):
                own = "" if matrix.column_names is None else matrix.column_names[at]
                full = f"{name}.{own or at + 1}"
                columns.append((own or full, full, values))
        elif value.is_vector and len(value.values) == n_rows:
            columns.append((name, name, as_column(value, name, options)))
        else:
            # These cells are refused only if the column is used.
            columns.append((name, name, pd.Series([["an R list or object"]] * n_rows)))
    uses = Counter(short for short, _, _ in columns)
    result = pd.DataFrame(dict(enumerate(values for _, _, values in columns)), range(n_rows))
    result.columns = [short if uses[short] == 1 else full for short, full, _ in columns]
    row_names = row_names_of(frame)
    if row_names is not None:
        result.index = row_names
    return result


def as_column(vector: RValue, name: str, options: Options) -> Any:
    """An array, or a series that is numbered from 0, of the type that the R class stands for."""
    import pandas as pd

    values = vector.values
    if "factor" in vector.classes:
        levels = np.array([None, *vector.attributes["levels"].values], dtype=object)
        return pd.Series(levels[np.ma.filled(values, 0)], dtype="category")
    if "Date" in vector.classes or "POSIXct" in vector.classes:
        seconds = _with_nan(values) * float(_SECONDS_PER_DAY if "Date" in vector.classes else 1)
        return np.where(np.isinf(seconds), np.nan, seconds).astype("datetime64[s]")
    if not {"labels", "na_values", "na_range"}.isdisjoint(vector.attributes):
        return _labelled(vector, name, options)
    if np.ma.isMaskedArray(values):
        nullable = pd.arrays.BooleanArray if vector.type == "LGL" else pd.arrays.IntegerArray
        return nullable(values.data, np.ma.getmaskarray(values))
    return values


def _labelled(vector: RValue, name: str, options: Options) -> Any:
    """A column that the package haven has imported from Stata or SPSS."""
    import pandas as pd

    values = pd.Series(_with_nan(vector.values))
    values = values.mask(values.isin(vector.attribute_values("na_values") or []))
    missing_range = vector.attribute_values("na_range")
    if missing_range:
        values = values.mask(values.between(*missing_range))
    codes = vector.attributes.get("labels")
    if codes is None or not codes.is_vector:
        return values
    labels = dict(zip(codes.values.tolist(), codes.attribute_values("names") or [], strict=False))
    return with_value_labels(values, labels, name, options, vector.source)
