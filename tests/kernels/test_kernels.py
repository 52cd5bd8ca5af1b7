"""Each kernel against scikit-learn or plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.feature_selection import f_classif
from sklearn.preprocessing import normalize, scale
from support import signal_data

import fsdask
from fsdask.arrays import descending
from fsdask.kernels.kmeans.lloyd import lloyd
from fsdask.kernels.mrmr import least_redundant
from fsdask.kernels.neighbours import nearest_votes
from fsdask.kernels.scaling import unit_points
from fsdask.selectors import SELECTORS
from fsdask.selectors.feature_groups.kmeans import _best_clustering


@pytest.mark.parametrize(("p", "n", "k"), [(1500, 40, 50), (701, 3, 7), (400, 9, 70), (5, 300, 2)])
def test_kmeans_reaches_scikit_learns_clusters_from_the_same_starts(p, n, k):
    rng = np.random.default_rng(0)
    points = normalize(rng.normal(size=(p, n)) + rng.normal(size=(10, n))[np.arange(p) % 10])
    for _ in range(3):
        starts = rng.choice(p, k, replace=False)
        theirs = KMeans(k, init=points[starts], n_init=1, tol=0).fit(points)
        labels, squares, iterations = lloyd(points, points.astype(np.float32), starts)
        assert_array_equal(labels, theirs.labels_)
        assert squares == pytest.approx(theirs.inertia_, rel=1e-9)
        assert iterations == theirs.n_iter_


def test_kmeans_tells_apart_what_single_precision_cannot():
    rng = np.random.default_rng(0)
    points = normalize(1 + 1e-5 * rng.normal(size=(200, 8)))
    theirs = KMeans(5, init=points[:5], n_init=1, tol=0).fit(points)
    assert_array_equal(lloyd(points, points.astype(np.float32), np.arange(5))[0], theirs.labels_)


def test_kmeans_refills_an_empty_cluster():
    points = normalize(np.random.default_rng(0).normal(size=(60, 4)))
    labels, squares, _ = lloyd(points, points.astype(np.float32), np.array([3, 3, 8]))
    centres = np.array([points[labels == cluster].mean(axis=0) for cluster in range(3)])
    distance = cdist(points, centres, "sqeuclidean")
    assert_array_equal(labels, distance.argmin(axis=1))
    assert squares == pytest.approx(distance.min(axis=1).sum())


@pytest.mark.parametrize("quotient", [True, False])
def test_lazy_mrmr_picks_what_the_full_matrix_gives(quotient):
    X, y = signal_data(p=300)
    X[:, 100:140] = X[:, :40]  # ties, which go to the first
    merit, overlap = f_classif(X, y)[0], np.abs(np.corrcoef(X.T))
    picks = [np.argmax(merit)]
    while len(picks) < 60:
        mean = overlap[:, picks].mean(axis=1)
        score = np.round(merit / mean if quotient else merit - mean, 9)
        score[picks] = -np.inf
        picks.append(np.argmax(score))
    assert_array_equal(least_redundant(unit_points(X), merit, 60, quotient), picks)


def test_features_as_points():
    X = signal_data(p=70)[0] * np.arange(1, 71)
    assert_allclose(unit_points(X), scale(X).T / np.sqrt(30), atol=1e-14)


@pytest.mark.parametrize("name", [each.name for each in SELECTORS.values() if each.orderless])
def test_an_orderless_selector_gives_equal_columns_equal_weights(name):
    X, y = signal_data(p=5, classes=3)
    weights = fsdask.select(name, np.tile(X, 111), y, k=3).weights
    assert (weights.reshape(111, 5) == weights[:5]).all()


@pytest.mark.parametrize("odd", [[], [0.5, 0.5], [np.nan, np.nan, np.inf]])
def test_descending_is_a_stable_sort(odd):
    values = np.random.default_rng(0).permutation([*np.linspace(1, 2, 900), *odd * 30])
    assert_array_equal(descending(values), np.argsort(-values, kind="stable"))


def test_kmeans_groups_of_tall_data_are_those_of_all_dimensions():
    X = signal_data(n=200, p=30)[0]
    rng = np.random.default_rng(0)
    starts = [rng.choice(30, 4, replace=False) for _ in range(3)]
    points = unit_points(X)
    fits = (KMeans(4, init=points[each], n_init=1, tol=0).fit(points) for each in starts)
    expected = min(fits, key=lambda fit: fit.inertia_).labels_
    assert_array_equal(_best_clustering(points, 4, 3, np.random.default_rng(0)), expected)


def test_equally_near_rows_all_vote_however_far_they_are():
    rng = np.random.default_rng(0)
    train, test = (rng.integers(3, size=(n, 4)) / 3 for n in (300, 150))
    test[::2, 0] += 1e4
    y, distance = np.arange(300) % 3, cdist(test, train, "sqeuclidean")
    votes = (distance <= distance.min(axis=1, keepdims=True) * (1 + 1e-12)) @ np.eye(3)[y]
    assert_allclose(nearest_votes(train, test, y)[1], votes / votes.sum(axis=1, keepdims=True))
