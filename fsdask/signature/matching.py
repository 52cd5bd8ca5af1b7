"""Finding a signature's features and covariates in new data, by name."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fsdask.arrays import Floats, Matrix, Texts, dense
from fsdask.datasets import Dataset, load_dataset
from fsdask.datasets.text.column_roles import is_id_name
from fsdask.datasets.text.names_as_text import as_text, is_pandas, means_missing
from fsdask.errors import DataError, listed
from fsdask.preprocessing.covariates import Covariates
from fsdask.signature.document import Document

_MOST_NAMED = 50


def as_dataset(data: Any, document: Document, labelled: bool) -> Dataset:
    if isinstance(data, Dataset):
        return data
    if not is_pandas(data, "DataFrame") or labelled:
        example = (
            'load_dataset(source, target="NAME")'
            if labelled
            else "load_dataset(source, target=False)"
        )
        raise DataError(
            f"the data is a {type(data).__name__}. Give a Dataset with named features, from "
            f"fsdask.{example}{'' if labelled else ', or a data frame'}."
        )
    # Any other column may hold notes or dates, which are no reason to refuse the frame.
    wanted = {*document.inputs, *document.training.fingerprints.features}
    covariates = {each["name"] for each in document.covariates}
    names = [as_text(name) for name in data.columns]
    _check_features(document, names, data.index.map(as_text))
    first = data.iloc[:, 0]
    is_text = first.dtype.kind == "O" and first.is_unique and len(first) > 1
    is_numbered = data.index.name is None and data.index.dtype.kind in "iu"
    is_free = names[0] not in (*wanted, *covariates, document.batch)
    ids = names[0] if is_numbered and is_free and (is_id_name(names[0]) or is_text) else None
    unused = [name for name in names if name != ids and name not in wanted - covariates]
    return load_dataset(data, target=False, id_column=ids or False, drop=unused)


def inputs_of(data: Dataset, document: Document) -> Matrix:
    """The signature's inputs, in its own order and with its own codes for categories."""
    position = {name: at for at, name in enumerate(data.feature_names)}
    _check_features(document, data.feature_names, data.sample_ids)
    columns = [position[name] for name in document.inputs]
    X = np.array(dense(data.X[:, columns]), dtype=np.float64)
    for at, name in enumerate(document.inputs):
        if name in document.levels:
            texts = _as_texts(_column(data, columns[at]))
            codes = {level: code for code, level in enumerate(document.levels[name])}
            _check_levels(name, texts, document.levels[name], data)
            X[:, at] = [codes.get(each, np.nan) for each in texts]
        elif data.categorical[columns[at]]:
            X[:, at] = _as_numbers(name, _column(data, columns[at]), data)
    return X


def covariates_of(data: Dataset, document: Document) -> Covariates:
    """Each may be a column of the sample sheet, or of the data."""
    columns = {each["name"]: _named_column(data, each["name"]) for each in document.covariates}
    absent = [name for name, values in columns.items() if values is None]
    if absent:
        raise DataError(
            f"the data lacks the signature's covariates {listed(absent)}. Add them as columns of "
            "the data, or of a sample sheet given as labels."
        )
    found: dict[str, Any] = {}
    for (name, values), each in zip(columns.items(), document.covariates, strict=True):
        if "levels" in each:
            found[name] = _as_texts(values)
            _check_levels(name, found[name], each["levels"], data)
        else:
            found[name] = _as_numbers(name, values, data)
    return found


def batches_of(data: Dataset, document: Document) -> Texts:
    """Each sample's batch or None: the one that is named, or else the column that training had."""
    if "batch" in data.annotations:
        return data.annotations["batch"]
    values = None if document.batch is None else _named_column(data, document.batch)
    return np.full(data.n_samples, None) if values is None else _as_texts(values)


def warn_of_repeated_names(data: Dataset, document: Document, warn: Callable[[str], None]) -> None:
    names = set(data.feature_names) - set(document.inputs)
    repeated = [name for name in document.features if f"{name}_2" in names]
    if repeated and "repeated names" in data.reading:
        warn(f"several columns are called {listed(repeated)}. The first of each is used.")


def _named_column(data: Dataset, name: str) -> Any:
    """From the sample sheet, or else from the features. None if neither has it."""
    if name in data.sample_table:
        return data.sample_table[name]
    features = data.feature_names.tolist()
    return _column(data, features.index(name)) if name in features else None


def _column(data: Dataset, at: int) -> Any:
    """A feature as a `SampleTable` would hold it."""
    values = dense(data.X[:, [at]])[:, 0]
    levels = data.levels.get(data.feature_names[at])
    if not levels:
        return values
    return np.array([None if np.isnan(code) else levels[int(code)] for code in values], object)


def _as_texts(values: Any) -> Texts:
    return np.array([as_text(each) or None for each in values], dtype=object)


def _as_numbers(name: str, values: Any, data: Dataset) -> Floats:
    if values.dtype != object:
        return values
    numbers = np.full(len(values), np.nan)
    for row, text in enumerate(values):
        if text is None or means_missing(text):
            continue
        if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?", text):
            raise DataError(
                f"{name!r} was a number in training, but sample {data.sample_ids[row]!r} has "
                f"{text!r}. Correct it, or name that value in missing."
            )
        numbers[row] = float(text)
    return numbers


def _check_levels(name: str, texts: Texts, levels: Sequence[str], data: Dataset) -> None:
    for row, text in enumerate(texts):
        if text is not None and text not in levels:
            raise DataError(
                f"sample {data.sample_ids[row]!r} has {text!r} for {name!r}, but training had only "
                f"{listed(levels, most=12)}. Spell it as one of those, or name it in missing."
            )


def _check_features(document: Document, present: Any, sample_ids: Any) -> None:
    names = set(present)
    absent = [name for name in document.inputs if name not in names]
    if not absent:
        return
    spelt = {_simplified(name): name for name in present}
    alike = [(name, spelt[_simplified(name)]) for name in absent if _simplified(name) in spelt]
    if not set(absent).isdisjoint(sample_ids):
        remedy = 'Some are the ids of its samples, so check the layout, such as "features_in_rows".'
    elif alike:
        remedy = f"It has {alike[0][1]!r}, which may be {alike[0][0]!r}. Spell the names alike."
    else:
        remedy = (
            "Add them. Or give the dataset of the study features_of = this file, and lock a "
            "signature that both cohorts have."
        )
    if len(document.inputs) > len(document.features):
        remedy += (
            f" Its preprocessing looks at whole samples, so it needs all {len(document.inputs):,} "
            "features that training had."
        )
    raise DataError(
        f"the data lacks {len(absent):,} of the features that the signature needs: "
        f"{listed(absent, most=_MOST_NAMED)}. {remedy}"
    )


def _simplified(name: str) -> str:
    """Without what R and spreadsheets change: case, punctuation, and an X before a digit."""
    return re.sub(r"^x(?=\d)|[\W_]", "", name.lower())
