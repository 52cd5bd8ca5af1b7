"""A dataset as trials get it: with the preprocessing steps that each split is to fit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fsdask.arrays import Integers, Outcomes, count_missing, is_sparse
from fsdask.datasets import Dataset
from fsdask.datasets.dataset import content_keys
from fsdask.errors import DataError, FsdaskError, raise_if_machine_fault
from fsdask.preprocessing import Step, preprocess
from fsdask.resampling import Split
from fsdask.seeds import digest


@dataclass(frozen=True, eq=False)
class TrialData:
    """All that a worker holds of one set of data. Permuted labels make another of these."""

    dataset: Dataset  # its values are as they were given
    steps: tuple[Step, ...] = ()

    def with_outcomes(self, y: Outcomes) -> "TrialData":
        return replace(self, dataset=replace(self.dataset, y=y))

    def content_keys(self) -> dict[str, str]:
        """A key for each aspect of the data, its preprocessing among them."""
        keys = content_keys(self.dataset)
        if self.steps:
            keys["preprocessing"] = digest([each.definition for each in self.steps])
        return keys

    @property
    def most_features(self) -> int:
        """The most features that a selector may be given."""
        most = self.dataset.n_features
        for step in self.steps:
            if not step.kind.is_user_code and step.params.get("keep"):
                most = min(most, step.params["keep"] + int(self.dataset.categorical.sum()))
        return most


def preprocessed(data: TrialData, split: Split, y_train: Outcomes) -> tuple[Any, Any, Integers]:
    """The training rows, the test rows and their original columns, with no value missing."""
    dataset = data.dataset
    batch = dataset.annotations.get("batch")
    train, test, columns = preprocess(
        data.steps,
        dataset.X[split.train],
        dataset.X[split.test],
        y=y_train,
        categorical=dataset.categorical,
        feature_names=dataset.feature_names,
        seed=split.seed,
        train_batch=None if batch is None else batch[split.train],
        test_batch=None if batch is None else batch[split.test],
    )
    for X, rows in ((train, split.train), (test, split.test)):
        values = X.data if is_sparse(X) else X
        if np.isnan(values).any():
            gap_rows, gap_columns = (X != X).nonzero()
            advice = (
                'Add "impute" to its preprocess list.'
                if data.steps
                else 'To fill them from the training rows, add this line: preprocess = ["impute"]'
            )
            raise DataError(
                f"{len(gap_rows)} values are missing, the first at sample "
                f"{dataset.sample_ids[rows[gap_rows[0]]]!r}, feature "
                f"{dataset.feature_names[columns[gap_columns[0]]]!r}. {advice}"
            )
        if np.isinf(values).any():
            raise DataError("preprocessing gives infinite values. Check its steps.")
    return train, test, columns


def check_preprocessing(data: TrialData, reference: Split) -> None:
    """Try it on all rows, so that a step that cannot work is reported before work starts."""
    gaps = count_missing(data.dataset.X)
    if not gaps and not data.steps:
        return
    try:
        preprocessed(data, reference, data.dataset.y)
    except FsdaskError:
        raise
    except Exception as error:  # a user's transformer may raise anything
        raise_if_machine_fault(error)
        raise DataError(f"preprocessing failed ({type(error).__name__}: {error}).") from error
    may_impute = any(each.kind.name == "impute" or each.kind.is_user_code for each in data.steps)
    if gaps and not may_impute:
        raise DataError(
            "a feature that is whole in the training rows may still have a gap in a test row. "
            'Add "impute" to its preprocess list.'
        )
