"""The input of a measure: a list of selections, and the features that they were chosen from."""

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import scipy

from fsdask.arrays import Floats, Integers, Matrix
from fsdask.datasets.dataset import dense
from fsdask.errors import QueryError

Value = TypeVar("Value")
_MOST_DENSE = 10_000  # values in a matrix so small that making it sparse takes longer than using it


@dataclass(eq=False)
class OneSelection:
    """What a selector chose once, as column indices.

    If it chose groups, each group starts with its representative, which is also in `features`. The
    other members follow, those nearest to the group's centre first.
    """

    features: Integers
    groups: Sequence[Integers] | None = None
    vector: Floats | None = None  # a rank (1 is best) or weight per feature, if a measure needs it


def ranks_from(ranking: Integers) -> Floats:
    """Turn a list of features, best first, into the rank of each feature, where 1 is best.

    >>> ranks_from(np.array([2, 0, 1]))
    array([2., 3., 1.])
    """
    ranks = np.empty(len(ranking))
    ranks[ranking] = np.arange(1, len(ranking) + 1)
    return ranks


class Features:
    """The number of features, their values and their similarities, as far as they were given.

    Asking for a number or values that were not given raises a `QueryError` that says what to pass.
    """

    def __init__(self, count: int | None, X: Any = None, similarity: Any = None) -> None:
        self._count = count
        self._X = X
        self.similarity = similarity  # dense or CSR, if it was given
        self._cache: dict[Hashable, Any] = {}

    @property
    def count(self) -> int:
        if self._count is None:
            raise QueryError("this measure depends on the number of features. Pass n_features.")
        return self._count

    def values(self, columns: Integers) -> Matrix:
        """Some columns of the data, with each missing value replaced by its column's median."""
        if self._X is None:
            raise QueryError("this measure compares the features' values. Pass the data as X.")
        values = dense(self._X[:, columns])
        missing = np.isnan(values)
        if missing.any():
            medians = np.nanmedian(np.where(missing.all(axis=0), 0, values), axis=0)
            values = np.where(missing, medians, values)
        return values

    def remembered(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Call `compute` once per key. It is for values that do not depend on the selections."""
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]


class SelectionList:
    """Selections from the same features, with cached counts that several measures use."""

    def __init__(
        self, selections: Sequence[OneSelection], features: Features, k: int | None = None
    ) -> None:
        self.each = selections
        self.features = features
        self.k = k

    def __len__(self) -> int:
        return len(self.each)

    @property
    def required_k(self) -> int:
        """k, or a `QueryError` if it was not given."""
        if self.k is None:
            raise QueryError("this measure depends on k. Pass k.")
        return self.k

    def on(self, features: Features) -> "SelectionList":
        """A copy with other `Features`, which keeps the cached counts."""
        other = copy(self)
        other.features = features
        return other

    @cached_property
    def sizes(self) -> Integers:
        """The number of features in each selection."""
        return np.array([len(selection.features) for selection in self.each])

    @cached_property
    def ever_selected(self) -> Integers:
        """The features that are in at least one selection, sorted."""
        return np.unique(np.concatenate([selection.features for selection in self.each]))

    @cached_property
    def indicators(self) -> "scipy.sparse.csr_array":
        """A 0/1 matrix with a row for each selection and a column for each of `ever_selected`."""
        features = np.concatenate([selection.features for selection in self.each])
        columns = self.ever_selected.searchsorted(features)
        starts = np.concatenate([[0], np.cumsum(self.sizes)])
        shape = len(self), len(self.ever_selected)
        return scipy.sparse.csr_array((np.ones(len(columns)), columns, starts), shape)

    @cached_property
    def shared(self) -> Floats:
        """A square matrix of the number of features that each two selections have in common."""
        if len(self) * self.sizes.sum() <= _MOST_DENSE:
            rows = np.repeat(np.arange(len(self)), self.sizes)
            features = np.concatenate([selection.features for selection in self.each])
            chosen = np.zeros((len(self), len(self.ever_selected)))
            np.add.at(chosen, (rows, self.ever_selected.searchsorted(features)), 1)
            return chosen @ chosen.T
        return (self.indicators @ self.indicators.T).toarray()
