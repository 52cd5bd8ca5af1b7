"""The one way in: `load_dataset` checks the keys and hands them to the source's reader."""

import os
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from fsdask.datasets.builtin.registry import BUILTINS
from fsdask.datasets.dataset import Dataset
from fsdask.datasets.loading.from_arrays import from_array, from_frame
from fsdask.datasets.loading.from_files import from_file
from fsdask.datasets.loading.from_openml import from_openml, is_openml
from fsdask.datasets.options import FILE_OPTIONS, checked_options
from fsdask.datasets.text.names_as_text import is_pandas
from fsdask.errors import DataError, machine_faults_raised, unknown_name

_BUILTIN_KEYS = ("drop", "classes", "positive")
_VALUES = ("y", "groups", "batch", "feature_names", "sample_ids")
_ARRAY_KEYS = (*_VALUES, *_BUILTIN_KEYS, "categorical", "missing")
_FRAME_KEYS = (*_ARRAY_KEYS, "target", "id_column", "decimal")


@machine_faults_raised()
def load_dataset(
    source: Any,
    /,
    y: Any = None,
    *,
    format: str | None = None,
    layout: str | None = None,
    matrix: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    labels: str | PathLike[str] | None = None,
    join: str | None = None,
    id_pattern: str | None = None,
    target: str | bool | None = None,
    groups: Any = None,
    batch: Any = None,
    id_column: str | bool | None = None,
    feature_names: Any = None,
    sample_ids: Any = None,
    drop: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    missing: Sequence[str | float] | None = None,
    classes: Sequence[Any] | Mapping[Any, Any] | None = None,
    positive: Any = None,
) -> Dataset:
    """Load a built-in dataset, a file, a data frame or an array.

    Parameters
    ----------
    source
        The name of a built-in, a path, an fsspec URL, "openml:ID", a pandas DataFrame, or a dense
        or sparse matrix of shape (n_samples, n_features). A `PathLike` is always a path.
    y
        One class label per row of an array or frame. None, NaN or "" marks a row without one.
    format
        A file's format, where neither its name nor its start shows it.
    layout
        How a file is laid out: "samples_in_rows" (the default) or "features_in_rows".
    matrix
        The MATLAB or NumPy variable, AnnData layer or worksheet that holds the values.
    encoding, decimal
        The encoding of text files, if not UTF-8, and the decimal mark, if it is in doubt.
    labels
        The path of a sample sheet or a CLS file.
    join
        How the sheet is joined: on sample "id" (the default), or by "position".
    id_pattern
        A regular expression whose first group is the part of the ids that both files share.
    target
        The name of the column that holds the class labels, in the file, sheet or frame, or
        False if there are no labels.
    groups, batch
        The columns that say which samples belong together, such as their patient, and which were
        measured together. For an array or frame each may be one value per row.
    id_column
        The name of the column of sample ids, or False if there is none. By default it is the
        first column, if that holds text or is named like an id.
    feature_names, sample_ids
        Names for the columns and rows of an array or frame. For a MATLAB, NumPy or AnnData file, or
        a table with features in rows, `feature_names` names the variable or column that holds them.
    drop
        The features or samples to leave out.
    categorical
        The features that hold categories, where their values do not show it.
    missing
        Further spellings of a missing value or label.
    classes
        The classes whose samples to keep, or a mapping that renames or merges labels.
    positive
        The class that two-class metrics take as positive.

    Examples
    --------
    >>> load_dataset([[0.1, 5], [0.3, 2], [0.2, 4]], ["ill", "well", "ill"])
    <Dataset: 3 samples × 2 features; ill 2, well 1>
    """
    given = {key: value for key, value in locals().items() if value is not None}
    given.pop("source", None)
    if isinstance(source, str) and source in BUILTINS:
        keys, _ = checked_options(given, _BUILTIN_KEYS, f"the built-in dataset {source!r}")
        data = BUILTINS[source].load()
        if not given:
            return data
        names = {"feature_names": data.feature_names, "sample_ids": data.sample_ids}
        return from_array(data.X, keys, y=data.classes[data.y], **names)
    if isinstance(source, str) and source.isidentifier() and not os.path.exists(source):
        raise DataError(f"{unknown_name('dataset', source, BUILTINS)} No file has that name.")
    if isinstance(source, str | PathLike):
        keys, _ = checked_options(given, FILE_OPTIONS, "a file")
        return (from_openml if is_openml(source) else from_file)(os.fspath(source), keys)
    if is_pandas(source, "DataFrame"):
        keys, values = checked_options(given, _FRAME_KEYS, "a data frame", _VALUES)
        return from_frame(source, keys, **values)
    keys, values = checked_options(given, _ARRAY_KEYS, "an array", _VALUES)
    return from_array(source, keys, **values)
