"""What measures are computed from: the runs of a selector, and the features they chose among."""

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from fsdask.arrays import Floats, Integers, Matrix
from fsdask.datasets.dataset import dense
from fsdask.errors import QueryError

Value = TypeVar("Value")


@dataclass(eq=False)
class OneSelection:
    """One selection. Each group starts with its representative, then nearest its centre first."""

    features: Integers
    groups: Sequence[Integers] | None = None
    vector: Floats | None = None  # a rank (1 is best) or weight per feature, if a measure needs it


def ranks_from(ranking: Integers) -> Floats:
    """Each feature's rank, from the features in order.

    >>> ranks_from(np.array([2, 0, 1]))
    array([2., 3., 1.])
    """
    ranks = np.empty(len(ranking))
    ranks[ranking] = np.arange(1, len(ranking) + 1)
    return ranks


class Features:
    """What is known of the features. Asking for what is not known is the caller's mistake."""

    def __init__(self, count: int | None, X: Any = None, similarity: Any = None) -> None:
        self._count, self._X = count, X
        self.similarity = similarity  # dense or CSR, if it was given
        self._memory: dict[Hashable, Any] = {}

    @property
    def count(self) -> int:
        if self._count is None:
            raise QueryError("this measure depends on the number of features. Pass n_features.")
        return self._count

    def values(self, columns: Integers) -> Matrix:
        """A gap counts as its feature's median."""
        if self._X is None:
            raise QueryError("this measure compares the features' values. Pass the data as X.")
        values = dense(self._X[:, columns])
        if (gaps := np.isnan(values)).any():
            medians = np.nanmedian(np.where(gaps.all(axis=0), 0, values), axis=0)
            values = np.where(gaps, medians, values)
        return values

    def remembered(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """For what is the same whichever runs are compared, such as a chance expectation."""
        if key not in self._memory:
            self._memory[key] = compute()
        return self._memory[key]


class SelectionList:
    """Runs on the same features, with what several measures derive from them."""

    def __init__(
        self, runs: Sequence[OneSelection], features: Features, k: int | None = None
    ) -> None:
        self.each, self.features, self.k = runs, features, k

    def __len__(self) -> int:
        return len(self.each)

    @property
    def depth(self) -> int:
        """k, for a measure that cannot do without it."""
        if self.k is None:
            raise QueryError("this measure depends on k. Pass k.")
        return self.k

    def on(self, features: Features) -> "SelectionList":
        """The same runs, with what has been derived from them, under other knowledge."""
        other = copy(self)
        other.features = features
        return other

    @cached_property
    def sizes(self) -> Integers:
        return np.array([len(run.features) for run in self.each])

    @cached_property
    def used(self) -> Integers:
        """The features that any run selected, in order."""
        return np.unique(np.concatenate([run.features for run in self.each]))

    @cached_property
    def chosen(self) -> sparse.csr_array:
        """1 where a run (row) selected one of the used features (column)."""
        columns = self.used.searchsorted(np.concatenate([run.features for run in self.each]))
        starts = np.concatenate([[0], np.cumsum(self.sizes)])
        shape = len(self), len(self.used)
        return sparse.csr_array((np.ones(len(columns)), columns, starts), shape)

    @cached_property
    def shared(self) -> Floats:
        """The number of features that each two runs have in common."""
        return (self.chosen @ self.chosen.T).toarray()
