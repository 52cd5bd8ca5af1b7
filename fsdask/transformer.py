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
    """Any selector as a scikit-learn transformer, for use in a `Pipeline`.

    `transform`, `get_support` and `get_feature_names_out` work as for scikit-learn's own selectors.

    Parameters
    ----------
    selector : str, function or scikit-learn estimator, default "f_statistic"
        A name from `fsdask list selectors`, or a plug-in of your own.
    k : int, default 10
        The largest number of features to keep.
    params : dict, optional
        The selector's own parameters.
    seed : int, default 0
        Decides ties, and any other random choice.
    unlabelled : int or str, optional
        The value in `y` that marks a row with no label, such as -1.

    Attributes
    ----------
    selection_ : Selection
        The selected features, best first. `transform` keeps them in their original order.
    n_features_in_ : int
        The number of features that `fit` saw.
    feature_names_in_ : array of str
        Their names, if `fit` was given a data frame.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.pipeline import make_pipeline
    >>> import fsdask
    >>> wine = fsdask.load_dataset("wine")
    >>> pipeline = make_pipeline(fsdask.FeatureSelector("f_statistic", k=2), GaussianNB())
    >>> pipeline.fit(wine.X, wine.y)[0].get_support(indices=True).tolist()
    [6, 12]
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
        """Change parameters, as scikit-learn does in a grid search.

        Parameters
        ----------
        **params
            Parameters of the transformer, such as `k`. A name that starts with `params__` sets one
            parameter of the selector, and leaves its others as they are.

        Returns
        -------
        FeatureSelector
            This transformer.

        Examples
        --------
        >>> import fsdask
        >>> fsdask.FeatureSelector("relieff").set_params(k=3, params__neighbors=5).params
        {'neighbors': 5}
        """
        prefix = "params__"
        prefixed = [name for name in params if name.startswith(prefix)]
        own = {name.removeprefix(prefix): params.pop(name) for name in prefixed}
        super().set_params(**params)
        if own:
            self.params = (self.params or {}) | own
        return self

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Select features.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The training data. It must have no missing values.
        y : array of shape (n_samples,), optional
            The class of each row. An unsupervised selector ignores it.
        groups : array of shape (n_samples,), optional
            The group of each row, such as its patient. A selector that splits the rows keeps each
            group together.

        Returns
        -------
        FeatureSelector
            This transformer, fitted.

        Examples
        --------
        >>> import fsdask
        >>> wine = fsdask.load_dataset("wine")
        >>> selector = fsdask.FeatureSelector("f_statistic", k=2).fit(wine.X, wine.y)
        >>> selector.transform(wine.X).shape
        (178, 2)
        """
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
