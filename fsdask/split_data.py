"""The rows of one split as selectors and models get them."""

from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from fsdask.arrays import Integers, Matrix, Outcomes, dense
from fsdask.datasets.dataset import sample_covariates
from fsdask.preprocessing.covariates import apply_covariates, fit_covariates
from fsdask.preprocessing.one_hot import apply_one_hot, fit_one_hot
from fsdask.resampling import Split
from fsdask.resampling.noise_shuffle import hidden_rows, with_value_noise
from fsdask.study.trial_data import TrialData, preprocessed

Matrices = tuple[Any, Any, Integers]  # training rows, test rows, and their original columns

# The cells of a trial are separate tasks, but mostly follow each other on one worker. So the
# matrices of the latest split are kept, by the split's key.
_latest: WeakKeyDictionary[TrialData, tuple[str, Matrices]] = WeakKeyDictionary()


class SplitData:
    """Labels are perturbed or hidden, then the values are preprocessed, then perturbed."""

    def __init__(self, data: TrialData, split: Split) -> None:
        self._data = data
        self._dataset = data.dataset
        self._split = split
        self.are_as_given = not data.steps and split.perturbation.on != "values"

    @cached_property
    def y_train(self) -> Outcomes:
        split = self._split
        target = self._dataset.target.of_rows(split.train)
        if split.perturbation.on == "labels":
            target = target.with_noise(split.perturbation.level, split.seed)
        if split.hidden:
            hidden = hidden_rows(target.strata, split.train, split.hidden, split.seed)
            target = target.without_labels(hidden)
        return target.y

    @cached_property
    def covariates(self) -> tuple[Matrix, Matrix]:
        """The encoded covariates of the training rows and of the test rows. There may be none."""
        split = self._split
        train, test = (sample_covariates(self._dataset, rows) for rows in (split.train, split.test))
        encoding = fit_covariates(train)
        return (
            apply_covariates(encoding, train, len(split.train)),
            apply_covariates(encoding, test, len(split.test)),
        )

    def for_selector(self) -> tuple[Any, Integers]:
        """The training rows, and the original column of each of their columns."""
        if self.are_as_given:
            return self._dataset.X[self._split.train], np.arange(self._dataset.n_features)
        train, _, columns = self._transformed()
        return train, columns

    def for_model(self, features: Integers) -> tuple[Matrix, Matrix]:
        """The training rows and the test rows: these features, and then the covariates."""
        if not self._dataset.covariates:
            return self._encoded(features)
        if not len(features):
            return self.covariates
        train, test = self._encoded(features)
        return np.hstack([train, self.covariates[0]]), np.hstack([test, self.covariates[1]])

    def _encoded(self, features: Integers) -> tuple[Matrix, Matrix]:
        if self.are_as_given:
            X = self._dataset.X
            chosen = X.take(features, axis=1) if isinstance(X, np.ndarray) else X[:, features]
            train, test = dense(chosen[self._split.train]), dense(chosen[self._split.test])
        else:
            train, test, columns = self._transformed()
            order = np.argsort(columns)
            positions = order[np.searchsorted(columns, features, sorter=order)]
            train, test = dense(train[:, positions]), dense(test[:, positions])
        categorical = self._dataset.categorical[features]
        if not categorical.any():
            return train, test
        encoding = fit_one_hot(train, categorical)
        return apply_one_hot(encoding, train), apply_one_hot(encoding, test)

    def _transformed(self) -> Matrices:
        split = self._split
        latest = _latest.get(self._data)
        if latest and latest[0] == split.key:
            return latest[1]
        train, test, columns = preprocessed(self._data, split, self.y_train)
        if split.perturbation.on == "values":
            categorical = self._dataset.categorical[columns]
            level = split.perturbation.level
            train = with_value_noise(dense(train), categorical, level, split.seed)
        _latest[self._data] = split.key, (train, test, columns)
        return train, test, columns
