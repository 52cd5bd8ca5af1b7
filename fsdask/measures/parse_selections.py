"""Checking the selections that a user passes, and turning them into a `SelectionList`.

A selection may be a `Selection`, column indices, names, a boolean mask, a list of groups, or one
rank or weight per feature. `place` is what a message calls it, such as "selection 2".
"""

from collections.abc import Iterable, Mapping, Set
from numbers import Integral
from typing import Any

import numpy as np

from fsdask.arrays import Floats, Integers
from fsdask.datasets import as_matrix
from fsdask.datasets.dataset import dense
from fsdask.datasets.text.names_as_text import is_pandas
from fsdask.errors import QueryError
from fsdask.measures.base import Measure
from fsdask.measures.feature_similarity import checked_matrix
from fsdask.measures.selections import Features, OneSelection, SelectionList, ranks_from


def parse_selections(
    measure: Measure,
    selections: Any,
    *,
    reference: Any = None,
    n_features: int | None = None,
    X: Any = None,
    similarity: Any = None,
    k: int | None = None,
) -> SelectionList:
    """Check the arguments of `fsdask.stability`, and parse them. Any reference comes first."""
    for name, value in (("n_features", n_features), ("k", k)):
        if value is not None and (not isinstance(value, Integral) or value < 1):
            raise QueryError(f"{name} = {value!r}, but it should be a whole number from 1.")
    if k is not None and not measure.uses_k:
        raise QueryError(f"{measure.name} takes no k. Cut the selections themselves instead.")
    if similarity is not None and ("threshold" not in measure.parameters.names or X is not None):
        raise QueryError("similarity is for the adjusted measures, in place of X. Leave one out.")
    if measure.needs_data and X is None and similarity is None:
        raise QueryError(f"{measure.name} compares the features' values. Pass the data as X.")
    names = getattr(similarity if X is None else X, "columns", None)
    X = None if X is None else as_matrix(X)
    similarity = None if similarity is None else checked_matrix(similarity)
    matrix = similarity if X is None else X
    if matrix is not None:
        if n_features not in (None, matrix.shape[1]):
            raise QueryError(
                f"n_features = {n_features}, but the matrix has {matrix.shape[1]}. Leave it out."
            )
        n_features = matrix.shape[1]

    of_vectors = measure.of_vectors
    if is_pandas(selections, "DataFrame") and (of_vectors or (selections.dtypes == "bool").all()):
        selections = [row for _, row in selections.iterrows()]
    selections = dense(selections)
    by_place = {"the reference": reference} if reference is not None else {}
    for number, selection in enumerate(_as_list(selections, "selections")):
        by_place[f"selection {number}"] = selection
    if len(by_place) < 2:
        raise QueryError(f"{measure.name} needs at least 2 selections, or one and a reference.")
    parser = _Parser(n_features, names, accepts_any_name=matrix is None)
    if of_vectors:
        parsed = [parser.vector(each, measure.input, place) for place, each in by_place.items()]
    else:
        parsed = [parser.set_or_groups(each, place) for place, each in by_place.items()]
    for place, selection in zip(by_place, parsed, strict=True):
        has_repeats = len(np.unique(selection.features)) < len(selection.features)
        if measure.input == "sets" and has_repeats:
            raise QueryError(f"two groups of {place} start with one feature. Use sim_m_id on them.")
    count = parser.n_features
    highest = max(_highest_index(selection) for selection in parsed)
    if count is not None and highest >= count:
        raise QueryError(f"the selections hold more than {count} features. Check n_features.")
    return SelectionList(parsed, Features(count, X, similarity), k)


def _highest_index(selection: OneSelection) -> int:
    groups = selection.groups or [selection.features]
    return max(int(group.max(initial=-1)) for group in groups)


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _as_list(value: Any, place: str) -> list[Any]:
    # Iterating over a mapping or a data frame would give its keys, which look like names.
    if not _is_list(value) or isinstance(value, Mapping) or hasattr(value, "columns"):
        raise QueryError(f"{place} should be a list, not a {type(value).__name__}.")
    return np.asarray(value).tolist() if hasattr(value, "__array__") else list(value)


class _Parser:
    """Parses selections one by one, and checks that they agree about the features."""

    def __init__(self, n_features: int | None, names: Any, accepts_any_name: bool) -> None:
        self.n_features = n_features  # if not given, the first mask or vector sets it
        self._count_given = n_features is not None
        # Without a matrix, names refer to no column, so they are numbered as they are met.
        self._accepts_any_name = accepts_any_name
        self._columns: dict[str, int] = {}  # by name; -1 for a name that occurs twice
        for column, name in enumerate([] if names is None else names):
            self._columns[name] = -1 if name in self._columns else column
        self._kinds_seen: set[str] = set()  # "name", "index" or both
        self._labels = names  # if there are none, the index of the first pandas Series

    def set_or_groups(self, selection: Any, place: str) -> OneSelection:
        if hasattr(selection, "features") and hasattr(selection, "groups"):
            if selection.ranking is not None:
                self._check_length(len(selection.ranking), place)
            selection = selection.groups or selection.features
        if is_pandas(selection, "Series") and selection.dtype.kind == "b":
            selection = self._in_column_order(selection, place)
        items = _as_list(selection, place)
        if not items or not all(map(_is_list, items)):
            return OneSelection(self._indices(items, place))
        groups = [self._indices(_as_list(group, place), f"a group of {place}") for group in items]
        if not all(map(len, groups)):
            raise QueryError(f"{place} has an empty group. Remove it.")
        return OneSelection(np.array([group[0] for group in groups]), groups)

    def _in_column_order(self, series: Any, place: str) -> Any:
        """The values of a Series, in the order of X's columns, or else of the first Series."""
        if self._labels is None:
            self._labels = series.index
        labels = self._labels
        if series.index.equals(labels):
            return series.to_numpy()
        if not labels.is_unique or len(labels) != len(series) or set(labels) != set(series.index):
            raise QueryError(f"{place} has another index than the features. Reindex it to match.")
        return series.loc[labels].to_numpy()

    def vector(self, selection: Any, kind: str, place: str) -> OneSelection:
        """Parse a selection as one number per feature. `kind` is "ranks" or "weights"."""
        if hasattr(selection, "ranking") and hasattr(selection, "weights"):
            given = selection.ranking if kind == "ranks" else selection.weights
            if given is None:
                raise QueryError(f"{place} has no {kind} for all features. Use a measure of sets.")
            vector = ranks_from(given) if kind == "ranks" else given
        else:
            vector = self._numbers(selection, place)
            if kind == "ranks" and np.array_equal(np.sort(vector), np.arange(len(vector))):
                raise QueryError(
                    f"{place} holds 0 to {len(vector) - 1}, which may be columns in order or ranks "
                    "from 0. Give each feature's rank from 1: of an order, argsort(order) + 1."
                )
        self._check_length(len(vector), place)
        return OneSelection(np.arange(0), vector=vector)

    def _numbers(self, selection: Any, place: str) -> Floats:
        if is_pandas(selection, "Series"):
            selection = self._in_column_order(selection, place)
        try:
            vector = np.array(_as_list(selection, place), dtype=np.float64)
        except (TypeError, ValueError):
            vector = np.empty(0)
        if vector.ndim != 1 or not len(vector) or isinstance(selection, Set):
            raise QueryError(f"{place} should hold one number for each feature.")
        all_integers = all(isinstance(item, Integral) for item in selection)
        if (
            all_integers
            and not self._count_given
            and not 0 <= vector.min() <= vector.max() <= len(vector)
        ):
            raise QueryError(
                f"{place} looks like column indices, and this measure needs one number for each "
                "feature. If it has that, pass n_features."
            )
        return vector

    def _check_length(self, length: int, place: str) -> None:
        """Check a length against the number of features, or take it as that if none is known."""
        if self.n_features not in (None, length):
            raise QueryError(
                f"{place} has {length} values, but there are {self.n_features} features. "
                "Give one value per feature."
            )
        self.n_features = length

    def _indices(self, items: list[Any], place: str) -> Integers:
        """Column indices, from a list of indices, of names or of booleans."""
        if items and all(isinstance(item, bool | np.bool_) for item in items):
            self._check_length(len(items), place)
            items = np.flatnonzero(items).tolist()
        indices: dict[int, None] = {}  # used as an ordered set
        for item in items:
            index = self._index(item, place)
            if index in indices:
                raise QueryError(
                    f"{place} lists feature {item!r} twice. List each once; "
                    "if these are 0/1 flags, pass them as booleans."
                )
            indices[index] = None
        return np.array(list(indices), dtype=np.int64)

    def _index(self, item: Any, place: str) -> int:
        if isinstance(item, bool) or not isinstance(item, str | Integral):
            raise QueryError(f"{place} holds {item!r}, which is not a column index or a name.")
        self._kinds_seen.add("name" if isinstance(item, str) else "index")
        if len(self._kinds_seen) > 1 and self._accepts_any_name:
            raise QueryError(f"{place} holds {item!r}, mixing names and indices. Use one kind.")
        if isinstance(item, str):
            if self._accepts_any_name:
                return self._columns.setdefault(item, len(self._columns))
            if self._columns.get(item, -1) < 0:
                raise QueryError(
                    f"{place} names {item!r}, which is not the name of exactly one column of X. "
                    "Pass X as a data frame with distinct names, or use column indices."
                )
            return self._columns[item]
        if int(item) < 0 or (self.n_features is not None and int(item) >= self.n_features):
            last = "n_features - 1" if self.n_features is None else self.n_features - 1
            raise QueryError(f"{place} holds index {item}, but indices run from 0 to {last}.")
        return int(item)
