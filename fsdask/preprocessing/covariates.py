"""Covariates, such as age and grade, as columns of numbers for selectors and models.

A covariate comes as in a `SampleTable`: floats with NaN for gaps, or text with None.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from fsdask.arrays import Matrix
from fsdask.models.scaling import fit_standardising, standardise

Covariates = Mapping[str, Any]  # an array by name, with a value for each row
Encoding = list[dict[str, Any]]  # of plain values, so that a signature can hold it


def fit_covariates(covariates: Covariates) -> Encoding:
    """Each covariate's `name`, the `fill` for its gaps and, if it is text, its `levels`.

    A gap gets the median or the commonest level. A covariate with no value at all is left out.
    They come in the order of their names, so the order in which a study lists them changes nothing.
    """
    encoding: Encoding = []
    for name in sorted(covariates):
        values = covariates[name]
        if values.dtype != object:
            if not np.isnan(values).all():
                encoding.append({"name": name, "fill": float(np.nanmedian(values))})
            continue
        counts = Counter(each for each in values if each is not None)
        if counts:
            levels = sorted(counts)
            encoding.append(
                {"name": name, "fill": max(levels, key=counts.__getitem__), "levels": levels}
            )
    return encoding


def apply_covariates(encoding: Encoding, covariates: Covariates, n_rows: int) -> Matrix:
    """A column for each number, and for each level but the first. A new level counts as a gap."""
    columns: list[Any] = [np.empty((n_rows, 0))]
    for each in encoding:
        values = covariates[each["name"]]
        if "levels" not in each:
            columns.append(np.where(np.isnan(values), each["fill"], values))
            continue
        filled = np.array(
            [own if own in each["levels"] else each["fill"] for own in values], object
        )
        columns += [filled == level for level in each["levels"][1:]]
    return np.column_stack(columns)


def encode_covariates(covariates: Covariates, n_rows: int) -> Matrix:
    """Fit the encoding on these rows, and apply it to them."""
    return apply_covariates(fit_covariates(covariates), covariates, n_rows)


def encoded_names(encoding: Encoding) -> list[str]:
    """A name for each column that `apply_covariates` gives."""
    names = []
    for each in encoding:
        if "levels" in each:
            names += [f"[{each['name']} = {level}]" for level in each["levels"][1:]]
        else:
            names.append(each["name"])
    return names


def with_squares(train: Matrix, test: Matrix) -> tuple[Matrix, Matrix]:
    """Encoded covariates, standardised, and the square of each that has over two values.

    The squares let a linear model follow a risk that is high at both ends.
    """
    curved = [len(np.unique(column)) > 2 for column in train.T]
    scaling = fit_standardising(train)
    first, second = (standardise(scaling, each) for each in (train, test))
    return np.hstack([first, first[:, curved] ** 2]), np.hstack([second, second[:, curved] ** 2])
