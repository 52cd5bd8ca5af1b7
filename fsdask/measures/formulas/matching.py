"""Measures that match the features or groups of two selections one to one.

Each measure gives a weight to every possible match. Its value is the mean weight of the matching
that has the greatest total.
"""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

import numpy as np
import scipy
from pydantic import Field

from fsdask.arrays import Floats, Integers, Matrix
from fsdask.kernels.discretise import discretised
from fsdask.kernels.information import mutual_information
from fsdask.kernels.scaling import unit_length
from fsdask.measures.base import declare, divide_or_nan
from fsdask.measures.selections import Features, OneSelection, SelectionList
from fsdask.parameters import Count

# weigher(selections, **options) returns a function weights(i, j). That returns a matrix with a row
# for each feature or group of selection i, and a column for each one of selection j.
Weigher = Callable[..., Callable[[int, int], Floats]]
_PAPER = {"against": "reference", "cite": "Yu, Han and Loscalzo"}


def best_matching(weights: Floats) -> float:
    """The mean weight of the best matching, in which all of the smaller side is matched."""
    if np.isnan(weights).any():
        return math.nan
    return float(weights[scipy.optimize.linear_sum_assignment(weights, maximize=True)].mean())


def matching_measure(**traits: Any) -> Callable[[Weigher], Weigher]:
    """A decorator that registers a `Weigher` as a measure."""

    def register(weigher: Weigher) -> Weigher:
        def compute(
            selections: SelectionList, left: Integers, right: Integers, **options: Any
        ) -> Floats:
            weights = weigher(selections, **options)
            return np.array(
                [
                    best_matching(weights(i, j))
                    if selections.sizes[i] and selections.sizes[j]
                    else np.nan
                    for i, j in zip(left, right, strict=True)
                ]
            )

        declare(weigher, compute=compute, pairwise=True, family="Matching", **traits)
        return weigher

    return register


@matching_measure(input="groups", bounds=(0, 1), properties="Y Y N Y Y Y* Y", **_PAPER)
def sim_m_id(
    selections: SelectionList, *, nearest: Count | None = None
) -> Callable[[int, int], Floats]:
    """Matches the groups of two selections by the members that they share.

    The weight of a match is the Dice overlap of the two groups. For single features the measure
    is r/min(a, b). With `nearest`, only that many members of each group count, namely those
    nearest to its centre; the paper also tried 5. It is NaN if a selection is empty.
    """
    if all(selection.groups is None for selection in selections.each):
        return lambda i, j: (
            1.0 * np.equal.outer(selections.each[i].features, selections.each[j].features)
        )
    groups = [[group[:nearest] for group in _groups(selection)] for selection in selections.each]
    n_columns = 1 + max(int(group.max()) for of_selection in groups for group in of_selection)
    members = [_membership(of_selection, n_columns) for of_selection in groups]

    def weights(i: int, j: int) -> Floats:
        sizes = np.add.outer(np.diff(members[i].indptr), np.diff(members[j].indptr))
        return 2 * (members[i] @ members[j].T).toarray() / sizes

    return weights


@matching_measure(
    input="groups", needs_data=True, bounds=(-1, 1), properties="N Y N Y Y Y* N", **_PAPER
)
def sim_m_v(
    selections: SelectionList,
    *,
    absolute: bool = False,
    by: Literal["representative", "centre"] = "representative",
) -> Callable[[int, int], Floats]:
    """Matches the features or groups of two selections by the correlation of their values.

    The weight of a match is Pearson's correlation over all rows, without its sign if `absolute`
    is true. A group is compared by its representative, or with `by="centre"` by the mean of its
    standardised members. It is NaN if a selection is empty or has a constant feature.
    """
    vectors = [
        _unit_columns(selection, selections.features, centres=by == "centre")
        for selection in selections.each
    ]

    def weights(i: int, j: int) -> Floats:
        correlation = np.clip(vectors[i].T @ vectors[j], -1, 1)
        return np.abs(correlation) if absolute else correlation

    return weights


@matching_measure(
    needs_data=True,
    bounds=(0, 1),
    properties="N Y N Y Y Y* N",
    cite="Gulgezen et al. 2009",
    confirmed=False,
)
def sim_m_su(
    selections: SelectionList, *, bins: Annotated[int, Field(ge=2)] = 5
) -> Callable[[int, int], Floats]:
    """Matches the features of two selections by the information that they share.

    The weight of a match is the symmetrical uncertainty over all rows, 2·I(x; y)/(H(x) + H(y)),
    where I is mutual information and H is entropy. A feature with more than `bins` distinct values
    is first cut into that many bins of equal frequency. We have not confirmed that the source uses
    this weight in a matching. The measure is NaN if a selection is empty, or if both have a
    constant feature.
    """
    X = selections.features.values(selections.ever_selected)
    no_labels = np.empty(0, dtype=np.int64)
    codes = discretised(X, no_labels, "categories", bins)
    needs_bins = codes.max(axis=1, initial=0) >= bins
    codes[needs_bins] = discretised(X[:, needs_bins], no_labels, "equal_frequency", bins)
    entropy = np.array([mutual_information(each[np.newaxis], each)[0] for each in codes])

    def weights(i: int, j: int) -> Floats:
        left = selections.ever_selected.searchsorted(selections.each[i].features)
        right = selections.ever_selected.searchsorted(selections.each[j].features)
        information = np.array([mutual_information(codes[right], each) for each in codes[left]])
        entropy_sums = np.add.outer(entropy[left], entropy[right])
        return divide_or_nan(2 * information, entropy_sums).clip(0, 1)

    return weights


def _groups(selection: OneSelection) -> Sequence[Integers]:
    """A selection's groups. If it has none, each feature is a group of its own."""
    return list(selection.features[:, np.newaxis]) if selection.groups is None else selection.groups


def _membership(groups: Sequence[Integers], n_columns: int) -> "scipy.sparse.csr_array":
    """A 0/1 matrix with a row for each group and a column for each feature."""
    members = np.concatenate([np.arange(0), *groups])
    starts = np.cumsum([0, *map(len, groups)])
    return scipy.sparse.csr_array(
        (np.ones(len(members)), members, starts), (len(groups), n_columns)
    )


def _unit_columns(selection: OneSelection, features: Features, centres: bool) -> Matrix:
    """A centred column of length 1 for each selected feature, or for each group's centre."""
    if not centres or not selection.groups:
        return unit_length(features.values(selection.features))
    means = [unit_length(features.values(group)).mean(axis=1) for group in selection.groups]
    return unit_length(np.column_stack(means))
