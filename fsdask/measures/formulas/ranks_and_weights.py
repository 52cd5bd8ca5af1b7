"""Measures of whole rankings or weights: x and y hold one number per feature."""

from collections.abc import Callable
from math import inf, nan
from typing import Any

import numpy as np
from scipy.stats import entropy, kendalltau, rankdata

from fsdask.arrays import Floats, Integers, Mask
from fsdask.errors import QueryError
from fsdask.kernels.scaling import unit_length
from fsdask.measures.base import declare
from fsdask.measures.selections import SelectionList

# (runs) gives a function from the indices of two runs to their value.
Preparer = Callable[[SelectionList], Callable[[int, int], float]]
_FAMILY = "Ranks and weights"
_DISTANCE = {"input": "ranks", "bounds": (0, inf), "higher_is_better": False}


def vector_measure(**traits: Any) -> Callable[[Preparer], Preparer]:
    def register(prepare: Preparer) -> Preparer:
        def compute(runs: SelectionList, left: Integers, right: Integers) -> Floats:
            return np.array(list(map(prepare(runs), left, right)))

        declare(prepare, compute=compute, pairwise=True, family=_FAMILY, **traits)
        return prepare

    return register


def _matrix(runs: SelectionList) -> Floats:
    return np.array([run.vector for run in runs.each], dtype=np.float64)


def _correlations(vectors: Floats) -> Callable[[int, int], float]:
    unit = unit_length(np.where(np.isfinite(vectors), vectors, nan).T)
    correlations = np.clip(unit.T @ unit, -1, 1)
    return lambda i, j: correlations[i, j]


@vector_measure(input="ranks", bounds=(-1, 1), properties="Y Y Y Y - Y Y")
def spearman(runs: SelectionList) -> Callable[[int, int], float]:
    """Pearson's correlation of the ranks. It takes weights too, and tied ones share a rank.

    NaN where a vector is constant.
    """
    return _correlations(rankdata(_matrix(runs), axis=1))


@vector_measure(input="ranks", bounds=(-1, 1), properties="Y Y Y Y - Y Y")
def kendall(runs: SelectionList) -> Callable[[int, int], float]:
    """Concordant less discordant pairs of features, over p(p − 1)/2; with ties, tau-b.

    It takes weights too. NaN where a vector is constant.
    """
    ranks = rankdata(_matrix(runs), axis=1)
    varies = np.ptp(ranks, axis=1) > 0
    return lambda i, j: kendalltau(ranks[i], ranks[j]).statistic if varies[i] & varies[j] else nan


@vector_measure(properties="N N N Y - Y N", **_DISTANCE)
def canberra(runs: SelectionList) -> Callable[[int, int], float]:
    """Σ|x − y|/(x + y) on ranks from 1. Chance gives about 0.39p, and the most is about 0.55p."""
    return _canberra(runs, inf)


@vector_measure(properties="N N N Y - Y* N", uses_k=True, **_DISTANCE)
def canberra_top_k(runs: SelectionList) -> Callable[[int, int], float]:
    """The Canberra distance with every rank capped at k + 1, also called weighted Canberra.

    NaN where k is above p.
    """
    return _canberra(runs, _k(runs) + 1)


@vector_measure(properties="N - Y Y - Y* N", uses_k=True, cite="Jurman et al. 2008", **_DISTANCE)
def canberra_indicator(runs: SelectionList) -> Callable[[int, int], float]:
    """canberra_top_k over its mean for random rankings: 0 if identical, and 1 by chance.

    NaN where k is above p, or p is 1.
    """
    distance, k, p = canberra_top_k(runs), _k(runs), runs.features.count
    if not k <= p > 1:
        return lambda i, j: nan
    # With H the harmonic numbers, Σ (j − i)/(j + i) over i < j is 2j(H[2j − 1] − H[j]) − (j − 1).
    ranks = np.arange(1, k + 2).astype(np.int64)
    harmonic = np.concatenate([[0], np.cumsum(1 / np.arange(1, 2 * k + 2))])
    to_better = 2 * ranks * (harmonic[2 * ranks - 1] - harmonic[ranks]) - (ranks - 1)
    by_chance = 2 * (to_better[:-1].sum() + (p - k) * to_better[-1]) / p
    return lambda i, j: distance(i, j) / by_chance


@vector_measure(input="weights", bounds=(-1, 1), properties="- Y Y Y - Y* Y")
def pearson(runs: SelectionList) -> Callable[[int, int], float]:
    """Pearson's correlation of the weights.

    NaN where a vector is constant or has a weight that is not finite, as a feature has if it was
    constant in the training rows.
    """
    return _correlations(_matrix(runs))


def _k(runs: SelectionList) -> float:
    return runs.depth if runs.depth <= runs.features.count else nan


def jensen_shannon_ranks(runs: SelectionList, subsets: Mask) -> Floats:
    """1 − the Jensen-Shannon divergence of all the runs, over its value for a uniform mean.

    A run gives rank i the probability (1 + 1/i + … + 1/p)/(2p). NaN with ties, or where p is 1.
    """
    ranks, p = _checked_ranks(runs), runs.features.count
    if p == 1 or (np.sort(ranks) != np.arange(1, p + 1)).any():
        return np.full(len(subsets), nan)
    of_rank = (1 + np.cumsum(1 / np.arange(p, 0, -1))[::-1]) / (2 * p)
    shares, own = of_rank[ranks.astype(np.int64) - 1], entropy(of_rank)
    divergence = np.array([entropy(shares[kept].mean(axis=0)) - own for kept in subsets])
    return np.clip(1 - divergence / (np.log(p) - own), 0, 1)


declare(
    jensen_shannon_ranks,
    compute=jensen_shannon_ranks,
    leading=2,
    pairwise=False,
    input="ranks",
    family=_FAMILY,
    bounds=(0, 1),
    properties="- Y N Y - Y -",
    cite="Guzmán-Martínez and Alaiz-Rodríguez 2011",
    confirmed=False,
)


def _canberra(runs: SelectionList, cap: float) -> Callable[[int, int], float]:
    capped = np.minimum(_checked_ranks(runs), cap)
    return lambda i, j: np.sum(np.abs(capped[i] - capped[j]) / (capped[i] + capped[j]))


def _checked_ranks(runs: SelectionList) -> Floats:
    ranks = _matrix(runs)
    for index, own in enumerate(ranks):
        ordered = np.sort(own)  # a rank lies among the positions of the values that tie with it
        first, last = (ordered.searchsorted(ordered, side) for side in ("left", "right"))
        if not np.all((first + 1 <= ordered) & (ordered <= last)):
            raise QueryError(
                f"selection {index} is not a ranking. Give each feature's rank, 1 for the best, "
                "as scipy.stats.rankdata(-weights) does."
            )
    return ranks
