"""The rows of one split as selectors and classifiers get them."""

from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from fsdask.arrays import Integers, Labels, Matrix, dense
from fsdask.datasets import Dataset
from fsdask.kernels.one_hot import one_hot
from fsdask.resampling import Split
from fsdask.resampling.noise_shuffle import with_hidden_labels, with_label_noise, with_value_noise
from fsdask.study.preprocessed import preprocessed, steps_of

Matrices = tuple[Any, Any, Integers]  # training rows, test rows, and their original columns

# The cells of a trial are separate tasks, but mostly follow each other on one worker.
_latest: WeakKeyDictionary[Dataset, tuple[str, Matrices]] = WeakKeyDictionary()


class SplitData:
    """Labels are perturbed or hidden, then the values are preprocessed, then perturbed."""

    def __init__(self, data: Dataset, split: Split) -> None:
        self._data, self._split = data, split
        self._as_given = not steps_of(data) and split.perturbation.on != "values"

    @cached_property
    def y_train(self) -> Labels:
        split, y = self._split, self._data.y[self._split.train]
        if split.perturbation.on == "labels":
            y = with_label_noise(y, split.perturbation.level, split.seed)
        return with_hidden_labels(y, split.train, split.hidden, split.seed) if split.hidden else y

    def for_selector(self) -> tuple[Any, Integers]:
        """The training rows, and the original column of each of their columns."""
        if self._as_given:
            return self._data.X[self._split.train], np.arange(self._data.n_features)
        train, _, columns = self._changed()
        return train, columns

    def for_classifier(self, features: Integers) -> tuple[Matrix, Matrix]:
        """These features of the training rows and of the test rows, with categories encoded."""
        if self._as_given:
            X = self._data.X
            chosen = X.take(features, axis=1) if isinstance(X, np.ndarray) else X[:, features]
            train, test = dense(chosen[self._split.train]), dense(chosen[self._split.test])
        else:
            *sides, columns = self._changed()
            order = np.argsort(columns)
            positions = order[np.searchsorted(columns, features, sorter=order)]
            train, test = (dense(side[:, positions]) for side in sides)
        if not (categorical := self._data.categorical[features]).any():
            return train, test
        return one_hot(train, categorical, train)[0], one_hot(test, categorical, train)[0]

    def _changed(self) -> Matrices:
        data, split = self._data, self._split
        if (latest := _latest.get(data)) and latest[0] == split.key:
            return latest[1]
        train, test, columns = preprocessed(data, split, self.y_train)
        on, level = split.perturbation
        if on == "values":
            train = with_value_noise(dense(train), data.categorical[columns], level, split.seed)
        _latest[data] = split.key, (train, test, columns)
        return train, test, columns
