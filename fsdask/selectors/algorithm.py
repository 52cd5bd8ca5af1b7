"""Running a selector: the one place that settles ties and constant columns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from fsdask.arrays import Integers, Labels, Mask, Texts
from fsdask.datasets import as_matrix, encode_labels
from fsdask.datasets.dataset import dense
from fsdask.datasets.memory import check_index
from fsdask.errors import DataError, StudyError
from fsdask.seeds import derive_rng, permutation
from fsdask.selectors.base import SELECTORS, Output, Selection, Selector
from fsdask.selectors.plugins import as_selector, read_output


@dataclass(frozen=True, eq=False, kw_only=True)
class Training:
    """All that a selector may see."""

    X: Any  # dense or CSR
    y: Labels
    row_ids: Integers  # equal for copies of one row
    sample_groups: Integers | None
    categorical: Mask
    feature_names: Texts
    shuffle_columns: bool = False  # for a plug-in; a built-in always gets them shuffled


@dataclass(frozen=True)
class Algorithm:
    """A selector with fixed parameters."""

    selector: Selector
    params: dict[str, Any]  # those that differ from the defaults

    @classmethod
    def checked(cls, selector: Selector, params: Mapping[str, Any]) -> "Algorithm":
        return cls(selector, selector.parameters.check(params))

    @property
    def settings(self) -> dict[str, Any]:
        return self.selector.parameters.defaults | self.params

    @property
    def nested(self) -> bool:
        nested = self.selector.nested
        return nested(self.settings) if callable(nested) else nested

    @property
    def definition(self) -> dict[str, Any]:
        return {
            "selector": self.selector.name,
            "version": self.selector.version,
            "params": self.params,
            "nested": self.nested,
        }

    def select(self, training: Training, k: int, seed: int) -> Selection:
        """Choose up to k features. Ties and all other chance follow from the seed."""
        n_features = training.X.shape[1]
        shuffled = permutation(n_features, seed, self.selector.name, "ties")
        usable = np.full(n_features, True) if self.selector.blind else _varies(training.X)
        columns, constants = shuffled[usable[shuffled]], shuffled[~usable[shuffled]]
        if not len(columns):
            raise DataError("every feature is constant in the training rows.")

        if (output := self.selector.output) is not None:
            result = self._call(training, columns, min(k, len(columns)), seed)
            return _assemble(output, result, columns, constants, k)

        # A plug-in sees every column, in its own order unless the study perturbs that.
        seen = permutation(n_features, seed) if training.shuffle_columns else np.arange(n_features)
        returned = self._call(training, seen, k, seed)
        output, result = read_output(returned, training.feature_names[seen], self.selector.name)
        result = seen[result] if result.dtype.kind == "i" else result[np.argsort(seen)]
        if output == "weights":
            return _assemble(output, result[columns], columns, constants, k)
        if result.dtype == np.bool_:
            result = shuffled[result[shuffled]]
        order = result[np.argsort(~usable[result], kind="stable")]
        return Selection(features=order[:k])

    def _call(self, training: Training, columns: Integers, k: int, seed: int) -> Any:
        X = training.X[:, columns]
        available = {
            "k": k,
            "rng": derive_rng(seed, self.selector.name),
            "sample_groups": training.sample_groups,
            "row_ids": training.row_ids,
            "categorical": training.categorical[columns],
            "feature_names": training.feature_names[columns],
        }
        supplied = {name: available[name] for name in self.selector.parameters.supplied}
        X = X if self.selector.sparse else np.ascontiguousarray(dense(X))
        return self.selector.function(X, training.y.copy(), **supplied, **self.params)


def _varies(X: Any) -> Mask:
    low, high = X.min(axis=0), X.max(axis=0)
    return np.ravel(dense(low) < dense(high))


def _assemble(
    output: Output, result: Any, columns: Integers, constants: Integers, k: int
) -> Selection:
    """Map a result on shuffled columns back to the original ones, with the constants last."""
    if output == "groups":
        groups = tuple(columns[members] for members in result[:k])
        return Selection(features=np.array([group[0] for group in groups]), groups=groups)
    if output == "subset":
        return Selection(features=columns[result][:k])
    weights = None
    if output == "weights":
        if np.isnan(result).all():
            raise DataError("the selector gave every feature a weight of NaN. Check the labels.")
        weights = np.full(len(columns) + len(constants), np.nan)
        weights[columns] = result
        result = np.argsort(-result, kind="stable")  # NaN sorts last
    order = np.concatenate([columns[result], constants])
    ranking = None if output == "picks" else order
    return Selection(features=order[:k].copy(), ranking=ranking, weights=weights)


def select(
    selector: str | Callable[..., Any], X: Any, y: Any, /, *, k: int, seed: int = 0, **params: Any
) -> Selection:
    """Run one selector on X (n_samples, n_features) and its labels y, without a study.

    `seed` settles ties and any other chance. Other keywords are the selector's parameters.

    >>> X = [[0.0, 5.1], [0.2, 4.9], [0.1, 7.0], [0.3, 7.2]]
    >>> select("f_statistic", X, ["a", "a", "b", "b"], k=1).features
    array([1])
    """
    algorithm = Algorithm.checked(find_selector(selector), params)
    if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
        raise StudyError(f"k = {k!r}, but it should be a whole number of at least 1.")
    if not isinstance(seed, Integral):
        raise StudyError(f"seed = {seed!r}, but it should be a whole number.")
    names = getattr(X, "columns", None)
    if names is not None:
        check_index(y, "y", X, "X")
    X, (codes, classes) = as_matrix(X), encode_labels(y)
    n_samples, n_features = X.shape
    if len(codes) != n_samples:
        raise DataError(f"X has {n_samples} rows but y has {len(codes)} labels. Give one per row.")
    if np.isnan(X.data if sparse.issparse(X) else X).any():
        raise DataError("X has missing values. Impute them, or drop those features.")
    if len(classes) < 2 and algorithm.selector.supervised:
        raise DataError(f"y has the single class {classes[0]!r}. Selection needs at least two.")
    training = Training(
        X=X,
        y=codes,
        row_ids=np.arange(n_samples),
        sample_groups=None,
        categorical=np.full(n_features, False),
        feature_names=np.array(
            [f"x{j}" for j in range(n_features)] if names is None else [*map(str, names)], object
        ),
    )
    return algorithm.select(training, int(k), int(seed))


def find_selector(name: str | Callable[..., Any], **plugin_options: Any) -> Selector:
    """A built-in by name, or a plug-in given as a function or as "module:function"."""
    if callable(name) or (isinstance(name, str) and ":" in name):
        return as_selector(name, **plugin_options)
    selector = SELECTORS[name]
    if plugin_options.get("version") is not None:
        raise StudyError(f"'version' is for plug-ins, and {name!r} is built in. Remove it.")
    return selector
