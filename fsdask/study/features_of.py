"""A dataset's `features_of` option, which keeps only the features that other data also has."""

import os
import reprlib
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fsdask.arrays import is_sparse
from fsdask.datasets import Dataset, load_dataset
from fsdask.datasets.options import FILE_OPTIONS, checked_options
from fsdask.datasets.text.names_as_text import as_text, is_pandas
from fsdask.datasets.truth import among
from fsdask.errors import StudyError, listed, unknown_name
from fsdask.study.data_paths import located

# The options that it takes to find a file's features. The rest are about its samples.
_READING = (
    "format",
    "layout",
    "matrix",
    "encoding",
    "decimal",
    "id_column",
    "feature_names",
    "features",
    "samples",
    "categorical",
    "missing",
)


def read_names(other: Any, folder: Path | None) -> list[str]:
    """The feature names of a file, a table of its options, a `Dataset`, a frame or a list."""
    if isinstance(other, str | os.PathLike):
        other = {"path": other}
    if isinstance(other, Mapping):
        other = _without_outcomes(other, folder)
    if isinstance(other, Dataset):
        return other.feature_names.tolist()
    if is_pandas(other, "DataFrame"):
        other = other.columns
    is_flat = isinstance(other, Collection) and all(map(np.isscalar, other))
    if not is_flat or not len(other):
        raise StudyError(
            f"it is {reprlib.repr(other)}. Give the path of a data file, or a list of names."
        )
    return [as_text(name) for name in other]


def _without_outcomes(table: Mapping[str, Any], folder: Path | None) -> Dataset:
    """The table may be a copy of a dataset's own, so options such as `labels` are passed over."""
    given = {key: value for key, value in table.items() if key not in ("path", "truth")}
    for key in given:
        if key not in FILE_OPTIONS:
            raise StudyError(unknown_name("key", key, ["path", *FILE_OPTIONS]))
    if "path" not in table:
        raise StudyError('it names no file. Write it like { path = "other.csv" }.')
    checked, _ = checked_options(given, FILE_OPTIONS, "a file")
    drop = list(checked.drop)
    if checked.labels is None:  # so these columns are in the file itself
        drop += [*checked.roles.values(), *checked.covariates]
    options = {key: given[key] for key in _READING if key in given}
    path = located("path", table["path"], folder)
    return load_dataset(path, target=False, drop=drop, **options)


def with_only(data: Dataset, names: list[str]) -> Dataset:
    """The dataset with those of its features that are among the names, in its own order."""
    wanted = set(names)
    columns = np.flatnonzero([name in wanted for name in data.feature_names])
    if not len(columns):
        raise StudyError(
            f"features_of: there is no feature in common. The dataset has "
            f"{listed(data.feature_names, most=3)}, and the other has {listed(names, most=3)}. "
            "Name them alike. If the other file was misread, give its options, as in "
            'features_of = { path = "other.csv", layout = "features_in_rows" }.'
        )
    X = data.X[:, columns]
    return replace(
        data,
        X=X.sorted_indices() if is_sparse(X) else np.ascontiguousarray(X),
        feature_names=data.feature_names[columns],
        categorical=data.categorical[columns],
        levels={name: own for name, own in data.levels.items() if name in wanted},
        truth=among(data.truth, wanted),
    )
