"""Our selectors as scikit-learn transformers."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from fsdask.arrays import Mask
from fsdask.errors import FsdaskError
from fsdask.selectors import Algorithm
from fsdask.selectors.core.resolve import find_selector
from fsdask.selectors.core.select import select_with


class _FitError(FsdaskError, ValueError):
    """scikit-learn expects a ValueError."""


class FeatureSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Any selector, for use in a scikit-learn `Pipeline`.

    Parameters
    ----------
    selector
        A name from `fsdask list selectors`, or a plug-in.
    k
        The most features to keep.
    params
        The selector's parameters. `set_params(params__neighbors=5)` sets one of them.
    seed
        Settles ties and any other chance, as in `fsdask.select`.
    unlabelled
        The value in y that marks a row with no label, such as −1.

    Attributes
    ----------
    selection_
        The `Selection`, with the features best first. `transform` keeps them in column order.

    Examples
    --------
    >>> X = [[0.0, 5.1], [0.2, 4.9], [0.1, 7.0], [0.3, 7.2]]
    >>> FeatureSelector("relieff", k=1).fit(X, ["a", "a", "b", "b"]).get_support()
    array([False,  True])
    """

    def __init__(
        self,
        selector: Any = "f_statistic",
        *,
        k: int = 10,
        params: dict[str, Any] | None = None,
        seed: int = 0,
        unlabelled: Any = None,
    ) -> None:
        self.selector = selector
        self.k = k
        self.params = params
        self.seed = seed
        self.unlabelled = unlabelled

    def set_params(self, **params: Any) -> Self:
        prefix = "params__"
        own = {n.removeprefix(prefix): params.pop(n) for n in [*params] if n.startswith(prefix)}
        super().set_params(**params)
        if own:
            self.params = (self.params or {}) | own
        return self

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Rows with the same value in `groups` stay together in any inner split."""
        algorithm = self._algorithm()
        checks = {"accept_sparse": "csr", "ensure_min_samples": 2}
        if algorithm.supervised:
            X, y = validate_data(self, X, y, **checks)
            if self.unlabelled is None:
                check_classification_targets(y)
            else:
                y = np.where(y == self.unlabelled, None, y)
        else:
            X, y = validate_data(self, X, **checks), None
        if groups is not None:
            check_consistent_length(X, groups)
            groups = np.unique(groups, return_inverse=True)[1]
        names = getattr(self, "feature_names_in_", None)
        try:
            self.selection_ = select_with(algorithm, X, y, self.k, self.seed, names, groups)
        except FsdaskError as error:
            raise _FitError(str(error)) from None
        return self

    def _algorithm(self) -> Algorithm:
        try:
            return Algorithm.checked(find_selector(self.selector), self.params or {})
        except FsdaskError as error:
            raise _FitError(str(error)) from None

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.selection_.features)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        try:
            tags.target_tags.required = self._algorithm().supervised
        except _FitError:  # fit reports it
            tags.target_tags.required = True
        return tags
