"""Groups of features that lie close together, found by mean shift.

Each standardised feature is a point, with a coordinate per row.
"""

from collections.abc import Callable, Iterator
from hashlib import blake2b
from itertools import chain

import numpy as np

from fsdask.arrays import Floats, Integers, Matrix, Outcomes, Singles
from fsdask.kernels import mean_shift, sphere_search
from fsdask.kernels.scaling import unit_points
from fsdask.parameters import Count, Rounds
from fsdask.selectors.base import Selection, Settings, Shape, Training, selector
from fsdask.selectors.core.members import OneMember, Resampler
from fsdask.selectors.feature_groups.kmeans import groups_of
from fsdask.selectors.filters.relevance import relevance_to
from fsdask.selectors.meta.stabilising import FAMILY, base_is_supervised
from fsdask.targets import OUTCOMES, Target

_ROUNDING = 1e-5  # of a squared distance in single precision
_FEW_POINTS = 2000  # up to which it is as quick to measure every pair
# Within a shorter reach, as between the wavelengths of a spectrum, rounding often decides who is a
# neighbour. The quick search rounds differently, so it would change the groups.
_SHORT_REACH = 0.1

Search = Callable[[Singles, Singles, float], Iterator[mean_shift.Bits]]


@selector(
    family=FAMILY,
    output="groups",
    targets=OUTCOMES,
    chooses_own_size=True,
    cite="Yu, Ding and Loscalzo 2008",
    departure="The features are standardised, so their points all lie on a sphere. After each "
    "step of mean shift, fsdask moves the point back onto that sphere. Otherwise the points would "
    "drift to its centre, and noisy data would become one group. All features within one bandwidth "
    "count equally. A feature that is near two peaks joins the nearer one. A group of one feature "
    "is selected only if there are no larger groups.",
)
def dense_groups(X: Matrix, y: Outcomes, *, target: Target, neighbors: Count = 5) -> list[Integers]:
    """Finds tight groups of similar features, and ranks the groups by their mean F-statistic.

    Each feature is a point, and mean shift moves it to a nearby peak of density. The bandwidth is
    the mean distance from a feature to its nearest `neighbors`. A peak is dropped if a denser peak
    lies within one bandwidth. A group is the features within one bandwidth of a peak. The time
    grows with the square of p. For survival, the Cox score takes the place of F.
    """
    points = unit_points(X)
    groups = groups_of(points, dense_clusters(points, neighbors))
    groups = [group for group in groups if len(group) > 1] or groups
    relevance = relevance_to(target, X)
    means = np.array([relevance[group].mean() for group in groups])
    return [groups[index] for index in np.argsort(-means, kind="stable")]


def _base_is_nested(settings: Settings) -> bool:
    return settings["base"].nested


def _check_base(settings: Settings, shape: Shape, k: int) -> None:
    settings["base"].check_size(shape, k)


@selector(
    family=FAMILY,
    output="selection",
    nested=_base_is_nested,
    supervised=base_is_supervised,
    targets=OUTCOMES,
    unlabelled=True,
    check_size=_check_base,
    cite="Loscalzo, Yu and Ding 2009",
)
def consensus_groups(
    X: Matrix,
    y: Outcomes,
    *,
    training: Training,
    k: int,
    rng: np.random.Generator,
    base: OneMember = "svm_rfe",
    resamples: Rounds = 10,
    neighbors: Count = 5,
) -> Selection:
    """Finds groups of features that recur when the samples change, and selects among the groups.

    It draws `resamples` bootstrap samples, and groups the features in each as `dense_groups` does.
    Features that were together more than half of the time are then merged, by average linkage. Any
    other feature is a group by itself. Last, the `base` selector chooses among the groups'
    representatives. Survival needs another `base` than the default, such as `"cox_score"`.
    """
    resampler = Resampler(training, rng, supervised=False)
    memberships = np.full((X.shape[1], resamples), -1)
    for membership in memberships.T:
        sample = X[resampler.bootstrap()]
        varies = np.flatnonzero((np.ptp(sample, axis=0) > 0) & ~training.categorical)
        if len(varies):
            points = unit_points(sample[:, varies])
            membership[varies] = dense_clusters(points, neighbors)
    groups = groups_of(unit_points(X), consensus(memberships))
    heads = np.array([group[0] for group in groups])
    chosen = base.select(training.of_columns(heads), k, rng).features[:k]
    return Selection(features=heads[chosen], groups=tuple(groups[index] for index in chosen))


def dense_clusters(points: Matrix, neighbors: int) -> Integers:
    """A code for the peak of each point of length 1, or −1 for one that is near none."""
    singles = points.astype(np.float32)
    count = min(neighbors, len(points) - 1) + 1  # with the point itself
    if count == 1:
        return np.zeros(1, dtype=np.int64)
    if len(points) > _FEW_POINTS:
        squared = sphere_search.least_squared_distances(singles, count)
        if _reach(squared) > _SHORT_REACH:
            return _clusters_of_many(singles, squared)
    reach = _reach(mean_shift.least_squared_distances(singles, count))
    peaks = _peaks(singles, singles, reach, mean_shift.neighbours)
    return mean_shift.nearest_within(singles, peaks, reach)


def _reach(squared: Singles) -> float:
    """The squared bandwidth, from each point's least squared distances."""
    distances = np.sqrt(np.maximum(0, squared[:, 1:]))
    return float(np.float32(float(distances.mean(dtype=np.float64)) ** 2 + _ROUNDING))


def _clusters_of_many(points: Singles, squared: Singles) -> Integers:
    reach = _reach(squared)
    # A point with no neighbour stays put. It is its own peak, unless a denser one is within reach.
    is_alone = squared[:, 1] > reach + sphere_search.rounding_of(points)
    peaks = _peaks(points[~is_alone], points, reach, sphere_search.neighbours)
    clusters = mean_shift.nearest_within(points, peaks, reach)
    own = np.flatnonzero(is_alone & (clusters < 0))
    clusters[own] = len(peaks) + np.arange(len(own))
    return clusters


def _peaks(moving: Singles, points: Singles, reach: float, neighbours: Search) -> Singles:
    """The points at which mean shift ends, densest first. One near a denser peak is dropped."""
    before = [b""] * len(moving)  # a hash of each moving point's neighbours at the last step
    seen = set()
    ends, densities = [], []
    while len(moving):
        ahead, keys, previous = [], [], iter(before)
        for near in neighbours(moving, points, reach):
            still, fresh = [], []
            for row, bits in enumerate(near):
                key = blake2b(bits, digest_size=16).digest()
                if key == next(previous):  # the same neighbours again, so it stays put
                    still.append(row)
                elif key not in seen:  # paths that meet go on as one
                    seen.add(key)
                    keys.append(key)
                    fresh.append(row)
            ends.append(_unit(mean_shift.sums_in_order(near[still], points)))
            densities.append(np.bitwise_count(near[still]).sum(axis=1, dtype=np.int64))
            ahead.append(_unit(mean_shift.neighbour_sums(near[fresh], points)))
        moving, before = np.concatenate(ahead), keys
    ordered = np.concatenate(ends)[np.argsort(-np.concatenate(densities), kind="stable")]
    kept = np.full(len(ordered), True)
    for index, bits in enumerate(chain.from_iterable(neighbours(ordered, ordered, reach))):
        if kept[index]:
            kept[index + 1 :] &= np.unpackbits(bits)[index + 1 : len(kept)] == 0
    return ordered[kept]


def _unit(sums: Singles) -> Singles:
    return sums / np.maximum(np.linalg.norm(sums, axis=-1, keepdims=True), 1e-30)


def consensus(memberships: Integers) -> Integers:
    """A cluster for each feature, from its cluster (or −1) in each of several clusterings."""
    from scipy import sparse
    from scipy.cluster.hierarchy import fcluster
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial.distance import pdist

    p, runs = memberships.shape
    alone = memberships.max() + 1 + np.arange(p)[:, np.newaxis]
    labels = np.where(memberships < 0, alone, memberships)
    # Two features that agree in most runs agree in both of some pair of runs (or an odd last one).
    # That parts them into components, which are small enough to hold a matrix for.
    keys = [
        np.unique(labels[:, run : run + 2], axis=0, return_inverse=True)[1].ravel() + p * run
        for run in range(0, runs, 2)
    ]
    edges = np.tile(np.arange(p), len(keys)), p + np.concatenate(keys)
    graph = sparse.coo_array((np.ones(len(edges[0])), edges), shape=(p * (runs + 1),) * 2)
    component = connected_components(graph, directed=False)[1][:p]
    clusters = np.arange(p)
    for each in np.flatnonzero(np.bincount(component) > 1):
        members = np.flatnonzero(component == each)
        tree = _average_linkage(pdist(labels[members], "hamming"))
        flat = fcluster(tree, 0.5 - 1e-9, "distance")
        clusters[members] = members[np.unique(flat, return_index=True)[1]][flat - 1]
    return clusters


def _average_linkage(distances: Floats) -> Matrix:
    from scipy.cluster.hierarchy import is_valid_linkage, linkage

    tree = linkage(distances, "average")
    if is_valid_linkage(tree):
        return tree
    # Among many ties, rounding can make SciPy merge one cluster twice. So part the ties.
    return linkage(distances + np.linspace(0, 1e-10, len(distances)), "average")
