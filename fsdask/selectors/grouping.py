"""Selectors that choose groups of similar features."""

from collections.abc import Mapping
from operator import itemgetter
from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from fsdask.arrays import Integers, Labels, Matrix
from fsdask.kernels.scaling import unit_length
from fsdask.parameters import Count
from fsdask.selectors.base import selector
from fsdask.selectors.univariate import f_statistic


def _most_groups(params: Mapping[str, Any]) -> int | None:
    return params["clusters"] if params["filtered"] else None


@selector(
    family="feature groups",
    output="groups",
    nested=itemgetter("filtered"),
    most=_most_groups,
    cite="Yu, Han and Loscalzo",
)
def kmeans_groups(
    X: Matrix,
    y: Labels,
    *,
    k: int,
    rng: np.random.Generator,
    clusters: Count = 50,
    restarts: Count = 50,
    filtered: bool = True,
) -> list[Integers]:
    """Clusters the features, and ranks the clusters by the F-statistic of a representative.

    With filtered = false it makes k clusters, whatever `clusters` is, and keeps them all.
    """
    points = np.ascontiguousarray(unit_length(X).T)
    membership = _best_clustering(points, clusters if filtered else k, restarts, rng)
    groups = []
    for cluster in np.unique(membership):
        members = np.flatnonzero(membership == cluster)
        # At equal lengths, highest mean correlation with the group is nearest to its centre.
        # Rounding lets exact ties, as in every group of two, fall to the column shuffle.
        mean_correlation = np.round(points[members] @ points[members].mean(axis=0), 12)
        groups.append(members[np.argsort(-mean_correlation, kind="stable")])
    groups.sort(key=lambda group: group[0])
    relevance = f_statistic(X[:, [group[0] for group in groups]], y)
    return [groups[index] for index in np.argsort(-relevance, kind="stable")]


def _best_clustering(
    points: Matrix, clusters: int, restarts: int, rng: np.random.Generator
) -> Integers:
    """Lloyd's algorithm to convergence from random points, keeping the least sum of squares."""
    # Starting from two copies of one point would waste a cluster.
    _, first, copy_of = np.unique(
        np.round(points, 12), axis=0, return_index=True, return_inverse=True
    )
    if len(first) <= clusters:
        return copy_of.ravel()
    distinct = np.sort(first)
    starts = (points[rng.choice(distinct, clusters, replace=False)] for _ in range(restarts))
    fits = (KMeans(clusters, init=start, n_init=1, tol=0).fit(points) for start in starts)
    return min(fits, key=lambda fit: fit.inertia_).labels_
