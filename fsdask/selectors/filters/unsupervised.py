"""Selectors for data with few labels or none. They work on standardised features."""

import numpy as np
import scipy

from fsdask.arrays import Floats, Integers, Labels, Matrix
from fsdask.kernels.moments import class_moments
from fsdask.kernels.neighbours import nearest_by_class
from fsdask.kernels.row_pairs import squared_distances
from fsdask.kernels.scaling import standardised
from fsdask.parameters import Count, Positive
from fsdask.selectors.base import Settings, limit_rows, selector

FAMILY = "unsupervised or semi-supervised"


def _keeps_units(settings: Settings) -> bool:
    return not settings["standardise"]


@selector(
    family=FAMILY,
    output="weights",
    supervised=False,
    depends_on_units=_keeps_units,
    cite="Jolliffe 2002",
)
def pca(X: Matrix, y: Labels, *, components: Count = 2, standardise: bool = True) -> Floats:
    """Scores a feature by how much of its variance the first principal components hold.

    `components` says how many. The score is a fraction if the features are standardised. Otherwise
    it is a variance, in the feature's own units.
    """
    Z = standardised(X) if standardise else X - X.mean(axis=0)
    if Z.shape[1] > len(Z):  # the smaller of the two cross products will do
        along = np.linalg.eigh(Z @ Z.T)[1][:, -components:].T @ Z
    else:
        values, axes = np.linalg.eigh(Z.T @ Z)
        along = (axes * np.sqrt(np.maximum(values, 0))).T[-components:]
    return (along**2).sum(axis=0) / len(Z)


@selector(
    family=FAMILY,
    output="weights",
    supervised=False,
    check_size=limit_rows("laplacian_score"),
    cite="He, Cai and Niyogi 2005",
    departure="The weight is minus the score, so that higher is better. scikit-feature also "
    "joins each sample to itself. To do the same, set `self_loops = true`.",
)
def laplacian_score(
    X: Matrix,
    y: Labels,
    *,
    row_ids: Integers,
    neighbors: Count = 5,
    width: Positive = 1.0,
    self_loops: bool = False,
) -> Floats:
    """Favours features whose values are alike in samples that lie close together.

    Two samples are joined if either is among the other's nearest `neighbors`. The join has the
    weight exp(−squared distance/t), where t is `width` times the number of features. The score is a
    feature's squared differences along the joins, relative to its variance.
    """
    Z = standardised(X)
    rows, others, distances = _nearest_rows(Z, row_ids, neighbors)
    graph = _undirected(rows, others, np.exp(-distances / (width * Z.shape[1])), len(Z))
    if self_loops:
        graph += scipy.sparse.eye_array(len(Z))
    return -_roughness(Z, graph.sum(axis=1), graph @ Z)


@selector(
    family=FAMILY,
    output="weights",
    supervised=False,
    check_size=limit_rows("spec"),
    cite="Zhao and Liu 2007",
    departure="The article offers three scores, and a way to adjust each. This is its second "
    "score, not adjusted. The weight is minus the score, so that higher is better.",
)
def spec(X: Matrix, y: Labels, *, width: Positive = 1.0) -> Floats:
    """Favours features whose values are alike in similar samples, comparing all pairs.

    It is like `laplacian_score`, with the same weights, but joins every pair of samples.
    """
    Z = standardised(X)
    degree, sums = np.empty(len(Z)), np.empty_like(Z)
    for block, distance in squared_distances(Z):
        edges = np.exp(-distance / (width * Z.shape[1]))
        degree[block], sums[block] = edges.sum(axis=1), edges @ Z
    return -_roughness(Z, degree, sums)


@selector(family=FAMILY, output="weights", unlabelled=True, cite="Zhao, Lu and He 2008")
def lsdf(
    X: Matrix, y: Labels, *, row_ids: Integers, neighbors: Count = 5, gamma: Positive = 100.0
) -> Floats:
    """Favours features that differ between classes, and uses unlabelled samples too.

    The score is a ratio of summed squared differences. The top of the ratio sums over pairs of
    samples from different classes. The bottom sums over pairs that should be alike. A pair from one
    class counts `gamma` times. A pair with an unlabelled sample counts once, if one of the two is
    among the other's nearest `neighbors`.
    """
    Z, known = standardised(X), y >= 0
    moments = class_moments(Z[known], y[known])
    # The squared differences of all pairs of m rows add up to m times their sum of squares.
    within = moments.sizes @ moments.squares
    between = known.sum() * (moments.between + moments.within) - within
    within *= gamma
    if not known.all():
        rows, others, _ = _nearest_rows(Z, row_ids, neighbors)
        graph = _undirected(rows, others, np.where(known[rows] & known[others], 0.0, 1.0), len(Z))
        within += np.maximum(0, _differences(Z, graph.sum(axis=1), graph @ Z))
    with np.errstate(divide="ignore", invalid="ignore"):
        return between / within


def _nearest_rows(Z: Matrix, row_ids: Integers, count: int) -> tuple[Integers, Integers, Floats]:
    """Pairs of a row and one of its nearest, with their squared distances. Copies do not count."""
    one_class, count = np.zeros(len(Z), dtype=np.int64), min(count, len(Z))
    pairs = []
    for block, distance in squared_distances(Z):
        nearest = nearest_by_class(distance, block.start, one_class, row_ids, count)[:, 0]
        rows, places = np.nonzero(nearest >= 0)
        others = nearest[rows, places]
        pairs.append((rows + block.start, others, distance[rows, others]))
    rows, others, distances = map(np.concatenate, zip(*pairs, strict=True))
    return rows, others, distances


def _undirected(
    rows: Integers, others: Integers, weights: Floats, n: int
) -> "scipy.sparse.csr_array":
    graph = scipy.sparse.csr_array((weights, (rows, others)), shape=(n, n))
    return graph.maximum(graph.T)


def _differences(Z: Matrix, degree: Floats, sums: Matrix) -> Floats:
    """Each column's squared differences along the edges: f'Lf, with L the graph's Laplacian.

    `sums` is graph @ Z.
    """
    return ((degree[:, np.newaxis] * Z - sums) * Z).sum(axis=0)


def _roughness(Z: Matrix, degree: Floats, sums: Matrix) -> Floats:
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = degree @ Z / degree.sum()
        centred = Z - mean
        return _differences(centred, degree, sums - np.outer(degree, mean)) / (degree @ centred**2)
