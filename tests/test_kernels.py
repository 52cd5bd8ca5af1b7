"""Each kernel against scikit-learn or plain NumPy."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.feature_selection import f_classif
from sklearn.preprocessing import minmax_scale, normalize, scale
from sklearn.svm import SVC
from support import signal_data

import fsdask
from fsdask.arrays import descending
from fsdask.classifiers.built_in import svm
from fsdask.kernels.kmeans import lloyd
from fsdask.kernels.neighbours import nearest_votes
from fsdask.kernels.redundancy import least_redundant
from fsdask.kernels.scaling import unit_points
from fsdask.kernels.svm import eliminate, solve_pairs, squared_weights
from fsdask.kernels.tall_svm import fit_pairs
from fsdask.selectors import SELECTORS
from fsdask.selectors.grouping import _best_clustering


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


def libsvm_weights(X, y, cost):
    return np.linalg.norm(SVC(kernel="linear", tol=1e-7).fit(X, y, cost).coef_, axis=0)


@pytest.mark.parametrize(
    ("n", "p", "classes"), [(40, 90, 2), (45, 30, 4), (240, 64, 2), (300, 6, 3)]
)
def test_both_svm_solvers_have_libsvms_weights_at_each_step(n, p, classes):
    X, y = signal_data(n=n, p=p, classes=classes)
    X, cost = minmax_scale(X), np.linspace(0.5, 2, n)
    duals = np.zeros((classes * (classes - 1) // 2, n))
    while (remaining := X.shape[1]) > 1:
        expected = libsvm_weights(X, y, cost)
        solve_pairs(X @ X.T, y, cost, 1e-6, duals)
        tall = np.linalg.norm(fit_pairs(X, y, cost)[0], axis=0)
        for actual in (np.sqrt(squared_weights(X, duals)), tall):
            assert_allclose(actual, expected, rtol=0, atol=1e-4 * expected.max())
        X = X.take(np.argsort(-expected)[: remaining - (7 if remaining > 62 else 1)], axis=1)


@pytest.mark.parametrize(("n", "p", "classes"), [(40, 70, 2), (45, 30, 4), (240, 64, 2)])
def test_each_column_that_svm_rfe_drops_has_libsvms_least_weight(n, p, classes):
    X, y = signal_data(n=n, p=p, classes=classes)
    X, cost = minmax_scale(X), np.linspace(0.5, 2, n)
    ranking = eliminate(X, X @ X.T, y, cost, 1e-6, np.zeros((classes * (classes - 1) // 2, n)))
    assert sorted(ranking) == list(range(p))
    for remaining in range(2, p + 1):
        weights = libsvm_weights(X[:, ranking[:remaining]], y, cost)
        assert weights[-1] <= weights.min() + 1e-4 * weights.max()


@pytest.mark.parametrize("seed", range(40))
def test_an_svm_on_awkward_rows_closes_its_duality_gap(seed):
    """Few distinct values and repeated rows make the Newton step singular."""
    rng = np.random.default_rng(seed)
    n, p, C = rng.integers(4, 90), rng.choice([1, 2, 5, 200]), rng.choice([0.01, 1, 1000])
    X = rng.integers(rng.choice([2, 4, 1000]), size=(n, p))[rng.integers(n, size=n)]
    X, y = minmax_scale(X), rng.permutation(np.arange(n) % rng.choice([2, 3]) > 0).astype(int)
    duals, signs = np.zeros((1, n)), 1 - 2 * y
    [intercept] = solve_pairs(X @ X.T, y, np.full(n, C), 1e-6, duals)
    alpha, w = duals[0] * signs, duals[0] @ X
    assert 0 <= alpha.min() <= alpha.max() <= C
    assert abs(duals.sum()) < 1e-9 * C
    primal = w @ w / 2 + C * np.maximum(0, 1 - signs * (X @ w + intercept)).sum()
    assert primal - (alpha.sum() - w @ w / 2) <= 1e-6 * C * n


@pytest.mark.usefixtures("microarrays")
def test_svm_rfe_gives_libsvms_top_50_on_colon():
    colon = fsdask.Study(datasets=["colon"], algorithms=["svm_rfe"]).datasets["colon"]
    same = []
    for split in (split for folds in colon.splits[:4] for split in folds):
        X, y = colon.data.X[split.train], colon.data.y[split.train]
        scaled, alive = minmax_scale(X), np.arange(2000)
        for size in (1000, 500, 250, 125, *range(100, 49, -1)):
            weights = SVC(kernel="linear", tol=1e-6).fit(scaled[:, alive], y).coef_[0]
            alive = alive[np.argsort(-(weights**2))[:size]]
        same.append(set(fsdask.select("svm_rfe", X, y, k=50).features) == set(alive))
    assert np.mean(same) >= 0.9


@pytest.mark.parametrize("n", [50, 400])
@pytest.mark.parametrize(("classes", "C"), [(2, 1.0), (2, 0.001), (4, 30.0)])
def test_svm_has_scikit_learns_scores(n, classes, C):
    X, y = signal_data(n=n + 100, p=8, classes=classes)
    X = np.vstack([minmax_scale(X[:n]), X[n:] / 5 + 0.5])
    model = SVC(kernel="linear", C=C, tol=1e-7).fit(X[:n], y[:n])
    predictions, scores = svm(X[:n], y[:n], X[n:], C=C)
    assert_array_equal(predictions, model.predict(X[n:]))
    assert_allclose(
        scores[:, 1] if classes == 2 else scores, model.decision_function(X[n:]), atol=1e-3
    )


def test_a_tall_svm_predicts_the_larger_class_when_labels_are_noise():
    rng = np.random.default_rng(0)
    X, y = np.exp(rng.normal(size=(600, 10))), (rng.random(600) < 0.8).astype(int)
    X[:, 3] = X[:, 2]
    predictions, scores = svm(X, y, X)
    assert predictions.all()
    assert_allclose(
        scores[:, 1], 1, atol=1e-4
    )  # no weights, and every large-class row on the margin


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


KERNEL = """
from fsdask.kernels.compiler import compiled
@compiled
def double(x):
    return 2 * x
"""


def test_a_kernel_is_cached_where_its_own_folder_cannot_be_written_to(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)
    (tmp_path / "__pycache__").touch()  # a file in the folder's place stops even root
    code = "from kernel import double; print(double(2), len(double.stats.cache_hits))"

    def outcome(cache):
        environment = os.environ | {"XDG_CACHE_HOME": str(cache), "NUMBA_CACHE_DIR": ""}
        command = [sys.executable, "-c", code]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert [outcome(tmp_path / "cache"), outcome(tmp_path / "cache")] == [["4", "0"], ["4", "1"]]
    assert outcome(tmp_path / "kernel.py") == ["4", "0"]  # nowhere to write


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
