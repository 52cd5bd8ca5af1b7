"""Measures that pair the items of two selections one to one, for the greatest total weight."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from fsdask.arrays import Floats, Integers, Matrix
from fsdask.kernels.scaling import unit_length
from fsdask.measures.base import Run, pairwise_measure
from fsdask.parameters import Count


def best_matching(weights: Floats) -> float:
    """The mean weight of the optimal matching, which leaves no item of the smaller side out.

    NaN where a side is empty or a weight is undefined.
    """
    if not weights.size or np.isnan(weights).any():
        return math.nan
    return float(weights[linear_sum_assignment(weights, maximize=True)].mean())


@pairwise_measure(bounds=(0, 1), against="reference", cite="Yu, Han and Loscalzo")
def sim_m_id(a: Run, b: Run, *, nearest: Count | None = None) -> float:
    """Optimal matching of groups by their Dice overlap; a lone feature is a group of one.

    With `nearest`, only that many members of each group count, those nearest its centre.
    """
    if not len(a.features) or not len(b.features):
        return math.nan
    if a.groups is None and b.groups is None:
        return best_matching(np.equal.outer(a.features, b.features).astype(float))
    left, right = ([group[:nearest] for group in _groups(run)] for run in (a, b))
    n_features = 1 + max(int(group.max()) for group in left + right)
    shared = (_membership(left, n_features) @ _membership(right, n_features).T).toarray()
    sizes = np.add.outer([len(group) for group in left], [len(group) for group in right])
    return best_matching(2 * shared / sizes)


@pairwise_measure(bounds=(-1, 1), against="reference", cite="Yu, Han and Loscalzo")
def sim_m_v(
    a: Run,
    b: Run,
    *,
    unit: Matrix,
    absolute: bool = False,
    by: Literal["representative", "centre"] = "representative",
) -> float:
    """Optimal matching by Pearson correlation over all rows.

    A group's centre is the mean of its standardised members. NaN if a feature is constant.
    """
    if not len(a.features) or not len(b.features):
        return math.nan
    left, right = (
        _centres(run, unit) if by == "centre" and run.groups else unit[:, run.features]
        for run in (a, b)
    )
    correlation = np.clip(left.T @ right, -1, 1)
    return best_matching(np.abs(correlation) if absolute else correlation)


def _groups(run: Run) -> Sequence[Integers]:
    return list(run.features[:, np.newaxis]) if run.groups is None else run.groups


def _membership(groups: Sequence[Integers], n_features: int) -> sparse.csr_array:
    members = np.concatenate(groups)
    starts = np.cumsum([0, *map(len, groups)])
    return sparse.csr_array((np.ones(len(members)), members, starts), (len(groups), n_features))


def _centres(run: Run, unit: Matrix) -> Matrix:
    return unit_length(np.column_stack([unit[:, group].mean(axis=1) for group in _groups(run)]))
