"""Measures that pair the items of two selections one to one, for the greatest total weight."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from fsdask.arrays import Floats, Integers, Matrix
from fsdask.kernels.discretise import discretised
from fsdask.kernels.information import mutual_information
from fsdask.kernels.scaling import unit_length
from fsdask.measures.base import declare, divide_or_nan
from fsdask.measures.selections import Features, OneSelection, SelectionList
from fsdask.parameters import Count

# (runs, **options) gives a function from the indices of two runs to the weights of their items.
Weigher = Callable[..., Callable[[int, int], Floats]]
_PAPER = {"against": "reference", "cite": "Yu, Han and Loscalzo"}


def best_matching(weights: Floats) -> float:
    """The mean weight of the optimal matching, which leaves no item of the smaller side out."""
    if np.isnan(weights).any():
        return math.nan
    return float(weights[linear_sum_assignment(weights, maximize=True)].mean())


def matching_measure(**traits: Any) -> Callable[[Weigher], Weigher]:
    def register(weigher: Weigher) -> Weigher:
        def compute(runs: SelectionList, left: Integers, right: Integers, **options: Any) -> Floats:
            weights = weigher(runs, **options)
            return np.array(
                [
                    best_matching(weights(i, j)) if runs.sizes[i] and runs.sizes[j] else np.nan
                    for i, j in zip(left, right, strict=True)
                ]
            )

        declare(weigher, compute=compute, pairwise=True, family="Matching", **traits)
        return weigher

    return register


@matching_measure(input="groups", bounds=(0, 1), properties="Y Y N Y Y Y* Y", **_PAPER)
def sim_m_id(runs: SelectionList, *, nearest: Count | None = None) -> Callable[[int, int], Floats]:
    """A pair of groups weighs their Dice overlap. For single features that gives r/min(a, b).

    With `nearest`, only that many members of each group count, those nearest its centre; the
    paper also tried 5. NaN where a selection is empty.
    """
    if all(run.groups is None for run in runs.each):
        return lambda i, j: 1.0 * np.equal.outer(runs.each[i].features, runs.each[j].features)
    groups = [[group[:nearest] for group in _groups(run)] for run in runs.each]
    width = 1 + max(int(group.max()) for own in groups for group in own)
    members = [_membership(own, width) for own in groups]

    def weights(i: int, j: int) -> Floats:
        sizes = np.add.outer(np.diff(members[i].indptr), np.diff(members[j].indptr))
        return 2 * (members[i] @ members[j].T).toarray() / sizes

    return weights


@matching_measure(
    input="groups", needs_data=True, bounds=(-1, 1), properties="N Y N Y Y Y* N", **_PAPER
)
def sim_m_v(
    runs: SelectionList,
    *,
    absolute: bool = False,
    by: Literal["representative", "centre"] = "representative",
) -> Callable[[int, int], Floats]:
    """A pair weighs its Pearson correlation over all rows, or with `absolute` the size of that.

    A group's centre is the mean of its standardised members. NaN where a selection is empty or has
    a constant feature.
    """
    vectors = [_vectors(run, runs.features, by == "centre") for run in runs.each]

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
    runs: SelectionList, *, bins: Annotated[int, Field(ge=2)] = 5
) -> Callable[[int, int], Floats]:
    """A pair weighs its symmetrical uncertainty over all rows, 2·I(x; y)/(H(x) + H(y)).

    A feature with more than `bins` distinct values is cut into that many bins of equal frequency.
    It is the weight's use in a matching that is unconfirmed. NaN where a selection is empty, or
    both have a constant feature.
    """
    X, no_labels = runs.features.values(runs.used), np.empty(0, dtype=np.int64)
    codes = discretised(X, no_labels, "categories", bins)
    many = codes.max(axis=1, initial=0) >= bins
    codes[many] = discretised(X[:, many], no_labels, "equal_frequency", bins)
    entropy = np.array([mutual_information(each[np.newaxis], each)[0] for each in codes])

    def weights(i: int, j: int) -> Floats:
        left, right = (runs.used.searchsorted(runs.each[run].features) for run in (i, j))
        information = np.array([mutual_information(codes[right], each) for each in codes[left]])
        return divide_or_nan(2 * information, np.add.outer(entropy[left], entropy[right])).clip(
            0, 1
        )

    return weights


def _groups(run: OneSelection) -> Sequence[Integers]:
    return list(run.features[:, np.newaxis]) if run.groups is None else run.groups


def _membership(groups: Sequence[Integers], width: int) -> sparse.csr_array:
    members = np.concatenate([np.arange(0), *groups])
    starts = np.cumsum([0, *map(len, groups)])
    return sparse.csr_array((np.ones(len(members)), members, starts), (len(groups), width))


def _vectors(run: OneSelection, features: Features, centres: bool) -> Matrix:
    """A column of unit length for each item of a run."""
    if not centres or not run.groups:
        return unit_length(features.values(run.features))
    means = [unit_length(features.values(group)).mean(axis=1) for group in run.groups]
    return unit_length(np.column_stack(means))
