"""`fsdask.stability`: the stability of selections that are given as lists, with no archive."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fsdask.errors import QueryError
from fsdask.keywords import check_options, keywords_of
from fsdask.measures.applying import AppliedMeasure
from fsdask.measures.base import MEASURES
from fsdask.measures.parse_selections import parse_selections


def stability(
    measure: str,
    selections: Iterable[Any],
    /,
    *,
    reference: Any = None,
    n_features: int | None = None,
    X: Any = None,
    similarity: Any = None,
    k: int | None = None,
    undefined: float | None = None,
    **options: Any,
) -> float:
    """The stability of selections that you have made yourself, with no archive.

    Parameters
    ----------
    measure : str
        A name from `fsdask list measures`, or one added with `register_measure`.
    selections : list
        The selections. Each may be what `select` returns. For a measure of sets, it may also be a
        list of column indices, a list of names, a boolean mask, or a list of groups that each start
        with their representative. For a measure of ranks or weights, it may be one number per
        feature, where rank 1 is the best.
    reference : selection, optional
        A selection to compare each of the others with. By default, they are compared with each
        other.
    n_features : int, optional
        The number of features that there were to choose from. Measures that correct for chance
        need it.
    X : array, sparse matrix or data frame of shape (n_samples, n_features), optional
        The data, for measures that compare the values of features. If the selections hold names,
        it must be a data frame.
    similarity : array or sparse matrix of shape (n_features, n_features), optional
        How similar the features are, for the measures that adjust for similar features. By
        default, they use the absolute correlations in `X`.
    k : int, optional
        The number of top ranks to compare, for the top-k measures.
    undefined : float, optional
        The value to use for a comparison that is undefined, such as one of two empty
        selections. By default, one such comparison makes the result NaN.
    **options
        The measure's own options. `fsdask list measures` shows them.

    Returns
    -------
    float
        The value of the measure, or NaN if it is undefined.

    Examples
    --------
    >>> import fsdask
    >>> fsdask.stability("jaccard", [["TP53", "MYC"], ["TP53", "MYC", "EGFR", "KRAS"]])
    0.5
    >>> round(fsdask.stability("nogueira", [[0, 1], [0, 2], [0, 1]], n_features=10), 3)
    0.583
    """
    if "against" in options:
        raise QueryError("'against' is for archives. Here pass reference=, or nothing for pairs.")
    check_options(options, MEASURES[measure].parameters, keywords_of(stability))
    options["undefined"] = undefined
    applied = AppliedMeasure(measure, "pairs" if reference is None else "reference", options)
    parsed = parse_selections(
        applied.measure,
        selections,
        reference=reference,
        n_features=n_features,
        X=X,
        similarity=similarity,
        k=k,
    )
    one_subset_of_all = np.full((1, len(parsed)), True)
    return float(applied.apply(parsed, one_subset_of_all).values[0])
