"""Groups of similar features, found by K-means."""

from collections.abc import Mapping
from operator import itemgetter
from typing import Any

import numpy as np

from fsdask.arrays import Integers, Matrix, Outcomes
from fsdask.kernels.scaling import unit_points
from fsdask.parameters import Count, Rounds
from fsdask.selectors.base import selector
from fsdask.selectors.filters.relevance import relevance_to
from fsdask.targets import OUTCOMES, Target


def _most_groups(params: Mapping[str, Any]) -> int | None:
    return params["clusters"] if params["filtered"] else None


@selector(
    family="feature groups",
    output="groups",
    targets=OUTCOMES,
    nested=itemgetter("filtered"),
    chooses_own_size=itemgetter("filtered"),
    most=_most_groups,
    cite="Yu, Han and Loscalzo",
)
def kmeans_groups(
    X: Matrix,
    y: Outcomes,
    *,
    k: int,
    target: Target,
    rng: np.random.Generator,
    clusters: Count = 50,
    restarts: Rounds = 50,
    filtered: bool = True,
) -> list[Integers]:
    """Clusters the features with K-means, and selects one representative from each cluster.

    A cluster's representative is the feature with the highest mean correlation with its members.
    The clusters are ranked by their representatives' F-statistics, or for survival Cox scores.

    K-means runs on the standardised features, from `restarts` random starts. Each start runs until
    it converges, or for 300 iterations. The start with the least sum of squares wins.

    With `filtered = false`, `clusters` is ignored. It makes k clusters and keeps them all, so it
    runs once for each k.
    """
    points = unit_points(X)
    membership = _best_clustering(points, clusters if filtered else k, restarts, rng)
    groups = groups_of(points, membership)
    relevance = relevance_to(target, X[:, [group[0] for group in groups]])
    return [groups[index] for index in np.argsort(-relevance, kind="stable")]


def groups_of(points: Matrix, membership: Integers) -> list[Integers]:
    """The members of each cluster, nearest to its centre first. Cluster −1 is left out."""
    order = np.argsort(membership, kind="stable")
    order = order[membership[order] >= 0]
    groups = []
    for members in np.split(order, np.flatnonzero(np.diff(membership[order])) + 1):
        # At equal lengths, highest mean correlation with the group is nearest to its centre.
        # Rounding lets exact ties, as in every group of two, fall to the column shuffle.
        own = points[members]
        mean_correlation = np.round(own @ own.mean(axis=0), 12)
        groups.append(members[np.argsort(-mean_correlation, kind="stable")])
    return sorted(groups, key=lambda group: group[0])


def _best_clustering(
    points: Matrix, clusters: int, restarts: int, rng: np.random.Generator
) -> Integers:
    """Lloyd's algorithm to convergence from random points, keeping the least sum of squares."""
    from fsdask.kernels.kmeans.lloyd import lloyd  # this one needs Numba as soon as it is imported

    # Starting from two copies of one point would waste a cluster.
    first: dict[bytes, int] = {}
    rounded = np.round(points, 12) + 0.0  # −0 has other bytes than 0
    copy_of = [first.setdefault(point.tobytes(), index) for index, point in enumerate(rounded)]
    if len(first) <= clusters:
        return np.array(copy_of)
    if points.shape[1] > 2 * len(points):  # they span fewer dimensions, which keep all distances
        points = np.asarray(np.linalg.qr(points.T, mode="r")).T.copy()
    distinct, singles = np.array(list(first.values())), points.astype(np.float32)
    starts = (rng.choice(distinct, clusters, replace=False) for _ in range(restarts))
    return min((lloyd(points, singles, start) for start in starts), key=itemgetter(1))[0]
