"""Stability of selections given as plain lists, with no archive."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from fsdask.arrays import Integers
from fsdask.datasets import as_matrix
from fsdask.datasets.texts import is_pandas
from fsdask.errors import QueryError
from fsdask.measures.base import Comparison, Run


def stability(
    measure: str,
    selections: Iterable[Any],
    /,
    *,
    reference: Any = None,
    n_features: int | None = None,
    X: Any = None,
    **options: Any,
) -> float:
    """The mean similarity of each selection to `reference`, or without one, of all pairs.

    A selection is a list of column indices or of feature names, a boolean mask, a list of groups
    (each with its representative first), or what `select` returns. `X` is the data, for measures
    that compare values; names need it to be a data frame. Other keywords are the measure's
    options. One undefined comparison makes the mean NaN.

    >>> stability("sim_id", [[0, 1], [0, 2]])
    0.5
    """
    if "against" in options:
        raise QueryError("'against' is for archives. Here pass reference=, or nothing for pairs.")
    if not isinstance(n_features, Integral | None):
        raise QueryError(f"n_features = {n_features!r}, but it should be a whole number.")
    comparison = Comparison(measure, "pairs" if reference is None else "reference", options)
    if comparison.needs_data and X is None:
        raise QueryError(f"{measure} compares the features' values. Pass the data as X.")
    names = getattr(X, "columns", None)
    if X is not None:
        X = as_matrix(X)
        if n_features not in (None, X.shape[1]):
            raise QueryError(f"n_features = {n_features}, but X has {X.shape[1]}. Leave it out.")
        n_features = X.shape[1]
    reader = _Reader(n_features, names, numbers_names=X is None)

    runs = [
        reader.run(selection, f"selection {index}")
        for index, selection in enumerate(_items(selections, "selections"))
    ]
    if len(runs) < (needed := 2 if reference is None else 1):
        raise QueryError(f"{measure} needs at least {needed} selections here, not {len(runs)}.")
    reference_run = None if reference is None else reader.run(reference, "the reference")
    return float(comparison.similarities(runs, reference_run, X).mean())


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _items(value: Any, place: str) -> list[Any]:
    # Iterating over a mapping or a data frame would give its keys, which look like names.
    if not _is_list(value) or isinstance(value, Mapping) or hasattr(value, "columns"):
        raise QueryError(f"{place} should be a list, not a {type(value).__name__}.")
    return np.asarray(value).tolist() if hasattr(value, "__array__") else list(value)


class _Reader:
    """Turns each way of writing a selection into column indices."""

    def __init__(self, n_features: int | None, names: Any, numbers_names: bool) -> None:
        self._n_features = n_features
        self._numbers_names = numbers_names  # without data, any numbering of the names will do
        self._columns: dict[str, int] = {}
        for column, name in enumerate([] if names is None else names):
            self._columns[name] = -1 if name in self._columns else column
        self._kinds: set[str] = set()

    def run(self, selection: Any, place: str) -> Run:
        if hasattr(selection, "features") and hasattr(selection, "groups"):
            selection = selection.groups or selection.features
        if is_pandas(selection, "Series") and selection.dtype.kind == "b":
            selection = selection.index[selection]  # a mask by label, in whatever order
        items = _items(selection, place)
        if not items or not all(map(_is_list, items)):
            return Run(self._indices(items, place))
        groups = [self._indices(_items(group, place), f"a group of {place}") for group in items]
        if not all(map(len, groups)):
            raise QueryError(f"{place} has an empty group. Remove it.")
        return Run(np.array([group[0] for group in groups]), groups)

    def _indices(self, items: list[Any], place: str) -> Integers:
        if items and all(isinstance(item, bool | np.bool_) for item in items):
            if self._n_features not in (None, len(items)):
                raise QueryError(
                    f"{place} is a mask of {len(items)} values, but there are "
                    f"{self._n_features} features. Give one value per feature."
                )
            self._n_features = len(items)
            items = np.flatnonzero(items).tolist()
        indices: dict[int, None] = {}
        for item in items:
            if (index := self._index(item, place)) in indices:
                raise QueryError(
                    f"{place} lists feature {item!r} twice. List each once; "
                    "if these are 0/1 flags, pass them as booleans."
                )
            indices[index] = None
        return np.array(list(indices), dtype=np.int64)

    def _index(self, item: Any, place: str) -> int:
        if isinstance(item, bool) or not isinstance(item, str | Integral):
            raise QueryError(f"{place} holds {item!r}, which is not a column index or a name.")
        self._kinds.add("name" if isinstance(item, str) else "index")
        if len(self._kinds) > 1 and self._numbers_names:
            raise QueryError(f"{place} holds {item!r}, mixing names and indices. Use one kind.")
        if isinstance(item, str):
            if self._numbers_names:
                return self._columns.setdefault(item, len(self._columns))
            if self._columns.get(item, -1) < 0:
                raise QueryError(
                    f"{place} names {item!r}, which is not the name of exactly one column of X. "
                    "Pass X as a data frame with distinct names, or use column indices."
                )
            return self._columns[item]
        if int(item) < 0 or (self._n_features is not None and int(item) >= self._n_features):
            last = "n_features - 1" if self._n_features is None else self._n_features - 1
            raise QueryError(f"{place} holds index {item}, but indices run from 0 to {last}.")
        return int(item)
