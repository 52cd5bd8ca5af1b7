"""Stability of selections given as plain lists, with no archive."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fsdask.errors import QueryError
from fsdask.measures.applying import AppliedMeasure
from fsdask.measures.parse_selections import read_runs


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
    **options: Any,
) -> float:
    """The stability of some selections: against `reference`, or without one, among themselves.

    Parameters
    ----------
    measure
        A name from `fsdask list measures`.
    selections, reference
        Each is what `select` returns. For a measure of sets it may be a list of column indices or
        of names, a boolean mask, or a list of groups, each with its representative first. For a
        measure of ranks or weights it may be one number per feature; rank 1 is the best.
    n_features
        How many features there were to choose from.
    X
        The data, for measures that compare values. Names need it to be a data frame.
    similarity
        A matrix, dense or sparse, in place of X's absolute correlations for the adjusted measures.
    k
        The depth, for the top-k measures of ranks.

    Other keywords are the measure's options. One undefined comparison makes the result NaN, unless
    `undefined=` gives a value to count it as.

    >>> stability("sim_id", [[0, 1], [0, 2]])
    0.5
    """
    if "against" in options:
        raise QueryError("'against' is for archives. Here pass reference=, or nothing for pairs.")
    comparison = AppliedMeasure(measure, "pairs" if reference is None else "reference", options)
    runs = read_runs(
        comparison.measure,
        selections,
        reference=reference,
        n_features=n_features,
        X=X,
        similarity=similarity,
        k=k,
    )
    return float(comparison.apply(runs, np.full((1, len(runs)), True)).values[0])
