"""The solvers of `svm` and `svm_rfe`, against libsvm and against their own duality gap."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC
from support import signal_data

import fsdask
from fsdask.kernels.svm.one_against_one import eliminate, solve_pairs, squared_weights
from fsdask.kernels.svm.tall_data import fit_pairs
from fsdask.models import MODELS, Model


def svm(X_train, y_train, X_test, **params):
    classes = [str(code) for code in np.unique(y_train)]
    return Model(MODELS["svm"], params).predict(X_train, y_train, X_test, classes)


def libsvm_weights(X, y, cost):
    return np.linalg.norm(SVC(kernel="linear", tol=1e-7).fit(X, y, cost).coef_, axis=0)


@pytest.mark.parametrize(
    ("n", "p", "classes"), [(40, 90, 2), (45, 30, 4), (240, 64, 2), (300, 6, 3)]
)
def test_both_svm_solvers_have_libsvms_weights_at_each_step(n, p, classes):
    X, y = signal_data(n=n, p=p, classes=classes)
    X, cost = minmax_scale(X), np.linspace(0.5, 2, n)
    duals, tall_duals = np.zeros((2, classes * (classes - 1) // 2, n))
    while (remaining := X.shape[1]) > 1:
        expected = libsvm_weights(X, y, cost)
        solve_pairs(X @ X.T, y, cost, 1e-6, duals)
        tall = np.linalg.norm(fit_pairs(X, y, cost, tall_duals)[0], axis=0)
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


@pytest.mark.parametrize("seed", range(20))
def test_svm_rfe_follows_libsvm_where_rows_run_out_of_values(seed):
    """Their entries in the updated Gram matrix are then nothing but rounding."""
    rng, y = np.random.default_rng(seed), np.arange(60) % 2
    scaled = minmax_scale(rng.lognormal(size=(60, 100)) * (rng.random((60, 100)) < 0.1))
    ranking = eliminate(scaled, scaled @ scaled.T, y, np.ones(60), 1e-6, np.zeros((1, 60)))
    for remaining in range(2, 30):
        weights = libsvm_weights(scaled[:, ranking[:remaining]], y, None)
        assert weights[-1] <= weights.min() + 1e-4 * weights.max()


@pytest.mark.parametrize("seed", range(5))
def test_chance_settles_between_a_column_and_its_opposite(seed):
    X, y = signal_data(seed, n=40, p=12)
    X = np.column_stack([X > 0.5, X[:, 0] <= 0.5]).astype(float)
    rankings = [fsdask.select("svm_rfe", X, y, k=1, seed=s).ranking.tolist() for s in range(20)]
    assert 3 < sum(each.index(0) < each.index(12) for each in rankings) < 17


@pytest.mark.parametrize(("apart", "by_interior_point"), [(0.5, True), (3, False)])
def test_a_tall_svm_has_libsvms_solution_by_either_method(apart, by_interior_point):
    X, y = signal_data(n=3000, p=8)
    X[:, :5] += (apart - 1) * y[:, np.newaxis]
    X, cost, duals = minmax_scale(X), np.linspace(0.5, 2, 3000), np.zeros((1, 3000))
    weights, intercepts = fit_pairs(X, y, cost, duals)
    assert np.isnan(duals).all() == by_interior_point
    model = SVC(kernel="linear", tol=1e-7).fit(X, y, cost)
    assert_allclose(X @ weights[0] + intercepts, -model.decision_function(X), atol=1e-3)


def test_an_svm_that_cannot_converge_says_so():
    X, y = signal_data(n=12, p=1)[0], np.arange(12) // 6
    with pytest.raises(ValueError, match="Give a smaller C"):
        svm(X, y, X, C=1e30)
