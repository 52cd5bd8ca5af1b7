"""A dataset with the preprocessing that each split is to fit."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy import sparse

from fsdask.arrays import Integers, Labels, count_missing
from fsdask.datasets import Dataset
from fsdask.errors import DataError, FsdaskError, raise_if_machine_fault
from fsdask.preprocessing import Step, preprocess
from fsdask.resampling import Split


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Preprocessed(Dataset):
    """X is still the data as it was given."""

    steps: tuple[Step, ...]


def with_steps(data: Dataset, steps: tuple[Step, ...]) -> Dataset:
    if not steps:
        return data
    given = {field.name: getattr(data, field.name) for field in fields(Dataset)}
    return Preprocessed(**given, steps=steps)


def steps_of(data: Dataset) -> tuple[Step, ...]:
    return data.steps if isinstance(data, Preprocessed) else ()


def preprocessed(data: Dataset, split: Split, y_train: Labels) -> tuple[Any, Any, Integers]:
    """The training rows, the test rows and their original columns, with no value missing."""
    train, test, columns = preprocess(
        steps_of(data),
        data.X[split.train],
        data.X[split.test],
        y=y_train,
        categorical=data.categorical,
        feature_names=data.feature_names,
        seed=split.seed,
    )
    for X, rows in ((train, split.train), (test, split.test)):
        values = X.data if sparse.issparse(X) else X
        if np.isnan(values).any():
            at, of = (X != X).nonzero()
            advice = (
                'Add "impute" to its preprocess list.'
                if steps_of(data)
                else 'To fill them from the training rows, add this line: preprocess = ["impute"]'
            )
            raise DataError(
                f"{len(at)} values are missing, the first at sample "
                f"{data.sample_ids[rows[at[0]]]!r}, feature "
                f"{data.feature_names[columns[of[0]]]!r}. {advice}"
            )
        if np.isinf(values).any():
            raise DataError("preprocessing gives infinite values. Check its steps.")
    return train, test, columns


def check_preprocessing(data: Dataset, reference: Split) -> None:
    """Try it on all rows, so that a step that cannot work is reported before work starts."""
    gaps = count_missing(data.X)
    if not gaps and not steps_of(data):
        return
    try:
        preprocessed(data, reference, data.y)
    except FsdaskError:
        raise
    except Exception as error:  # a user's transformer may raise anything
        raise_if_machine_fault(error)
        raise DataError(f"preprocessing failed ({type(error).__name__}: {error}).") from error
    if gaps and not any(
        each.kind.name == "impute" or each.kind.is_user_code for each in steps_of(data)
    ):
        raise DataError(
            "a feature that is whole in the training rows may still have a gap in a test row. "
            'Add "impute" to its preprocess list.'
        )


def most_features(data: Dataset) -> int:
    """How many features a selector may be given."""
    limits = [each.params.get("keep") for each in steps_of(data) if not each.kind.is_user_code]
    return min([data.n_features, *(n + int(data.categorical.sum()) for n in limits if n)])
