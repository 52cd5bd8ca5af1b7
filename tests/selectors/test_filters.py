"""Filters that have no reference values, against SciPy, a closed form or planted features."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.decomposition import PCA
from sklearn.metrics import mutual_info_score
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import minmax_scale, scale
from support import selection_by, signal_data, training_of

import fsdask

CONVERGED = {"tolerance": 1e-10, "iterations": 2000}


def weights(name, X, y=None, **params):
    return fsdask.select(name, X, y, k=1, **params).weights


def uneven_data(classes):
    X, y = signal_data(n=41, p=12, classes=classes)
    return X * (1 + y[:, np.newaxis]), y


def by_class(X, y):
    return [X[y == code] for code in np.unique(y)]


def test_t_test_is_welchs():
    X, y = uneven_data(2)
    expected = stats.ttest_ind(*by_class(X, y), equal_var=False).statistic
    assert_allclose(weights("t_test", X, y), np.abs(expected))
    X, y = uneven_data(4)
    expected = stats.f_oneway(*by_class(X, y), equal_var=False).statistic
    assert_allclose(weights("t_test", X, y) ** 2, expected)


def test_t_test_takes_the_limit_where_one_class_is_constant():
    X, y = uneven_data(3)
    nearly = X.copy()
    nearly[y == 1] = 1 + 1e-6 * X[y == 1]
    X[y == 1] = 1
    assert_allclose(weights("t_test", X, y), weights("t_test", nearly, y), rtol=1e-4)


@pytest.mark.parametrize("classes", [2, 4])
def test_kruskal_wallis_allows_for_ties(classes):
    X, y = uneven_data(classes)
    X = np.round(X)
    assert_allclose(weights("kruskal_wallis", X, y), stats.kruskal(*by_class(X, y)).statistic)


def test_variance_of_dense_and_sparse_data():
    X = np.maximum(0, signal_data()[0])
    assert_allclose(weights("variance", X), X.var(axis=0, ddof=1))
    assert_allclose(weights("variance", sparse.csr_array(X)), X.var(axis=0, ddof=1))


def test_standardised_features_tie_on_variance():
    assert len(set(weights("variance", scale(signal_data()[0])))) == 1


def test_moderated_t_recovers_the_prior_that_made_the_data():
    rng, y = np.random.default_rng(0), np.arange(8) % 2
    prior, prior_freedom = 0.3, 5
    variances = prior * prior_freedom / rng.chisquare(prior_freedom, 40_000)
    X = rng.normal(size=(8, 40_000)) * np.sqrt(variances)
    pooled = (X[y == 0].var(axis=0, ddof=1) + X[y == 1].var(axis=0, ddof=1)) / 2
    shrunk = (prior_freedom * prior + 6 * pooled) / (prior_freedom + 6)
    expected = np.abs(X[y == 0].mean(axis=0) - X[y == 1].mean(axis=0)) / np.sqrt(shrunk / 2)
    assert_allclose(weights("moderated_t", X, y), expected, rtol=0.02)


def test_moderated_t_pools_variances_that_do_not_differ():
    X, y = signal_data()
    for code in (0, 1):
        X[y == code] = scale(X[y == code]) + code * np.arange(40)
    assert_allclose(weights("moderated_t", X, y), np.arange(40) / np.sqrt(2 / 14), atol=1e-9)


def test_chi_square_on_equal_frequency_bins():
    X, y = signal_data(classes=3)
    tables = [stats.contingency.crosstab(x.argsort().argsort() // 10, y).count for x in X.T]
    expected = [stats.chi2_contingency(table, correction=False).statistic for table in tables]
    assert_allclose(weights("chi_square", X, y, discretise="equal_frequency", bins=3), expected)


def test_markov_blanket_drops_what_others_make_redundant():
    rng = np.random.default_rng(0)
    causes = rng.integers(2, size=(2000, 2))
    y = causes.sum(axis=1)
    echo = causes[:, :1] ^ (rng.random((2000, 1)) < 0.02)  # it tells more than the weak cause does
    y = np.where(rng.random(2000) < 0.5, y, 2 * causes[:, 0])
    X = np.hstack([echo, rng.integers(2, size=(2000, 4)), causes])
    assert mutual_info_score(X[:, 0], y) > mutual_info_score(X[:, 6], y)
    chosen = fsdask.select("markov_blanket", X, y, k=2, discretise="categories")
    assert chosen.features.tolist() == [5, 6]


def test_nca_finds_features_that_matter_only_together():
    X = np.random.default_rng(0).uniform(-1, 1, size=(150, 40))
    y = X[:, 11] * X[:, 23] > 0
    assert set(fsdask.select("nca", X, y, k=2).features) == {11, 23}
    assert set(fsdask.select("f_statistic", X, y, k=2).features) != {11, 23}


def test_nca_ends_at_a_maximum_of_its_objective():
    X, y = signal_data(n=40, p=8)
    gaps = np.abs(minmax_scale(X)[:, np.newaxis] - minmax_scale(X))

    def objective(w):
        near = np.exp(-(gaps @ w) / 0.5) * (1 - np.eye(40))
        return (
            (near * (y[:, np.newaxis] == y)).sum(axis=1) / near.sum(axis=1)
        ).sum() - 0.7 * w.sum()

    found = weights("nca", X, y, penalty=0.7, width=0.5, **CONVERGED)
    assert 0 < np.count_nonzero(found > 0.01) < 8
    for step in (*0.02 * np.eye(8), *-0.02 * np.eye(8)):
        assert objective(np.abs(found + step)) < objective(found)


@pytest.mark.parametrize("p", [10, 40])
@pytest.mark.parametrize("standardise", [True, False])
def test_pca_is_the_variance_that_the_components_rebuild(p, standardise):
    X = signal_data(p=p)[0] * np.arange(1, p + 1)
    given = scale(X) if standardise else X
    model = PCA(3).fit(given)
    rebuilt = model.inverse_transform(model.transform(given))
    assert_allclose(weights("pca", X, components=3, standardise=standardise), rebuilt.var(axis=0))


def test_lsdf_follows_its_definition():
    X, y = signal_data(classes=3, p=8)
    known, Z = np.arange(30) < 12, scale(X)
    near = kneighbors_graph(Z, 4).toarray()
    between, within = np.zeros(8), np.zeros(8)
    for i, j in itertools.combinations(range(30), 2):
        if not (known[i] and known[j]):
            within += max(near[i, j], near[j, i]) * (Z[i] - Z[j]) ** 2
        elif y[i] == y[j]:
            within += 7 * (Z[i] - Z[j]) ** 2
        else:
            between += (Z[i] - Z[j]) ** 2
    actual = weights("lsdf", X, np.where(known, y, None), neighbors=4, gamma=7.0)
    assert_allclose(actual, between / within)


def test_a_copy_of_a_row_is_not_its_neighbour():
    X, y = signal_data(p=8)
    copies = training_of(X, y).of_rows(np.tile(np.arange(30), 2))
    # Each row counts twice, as it would under half the penalty.
    expected = weights("nca", X, y, penalty=0.5, **CONVERGED)
    assert_allclose(selection_by("nca", copies, 3, **CONVERGED).weights, expected, atol=0.01)
    expected = weights("laplacian_score", X, neighbors=3)
    assert_allclose(selection_by("laplacian_score", copies, 3, neighbors=6).weights, expected)


def test_relieff_in_blocks_of_rows_and_with_categories(monkeypatch):
    X, y = signal_data(n=31, p=600, classes=3)
    X[:, :2] = np.arange(62).reshape(31, 2) % 5
    categorical = np.arange(600) < 2
    gaps = np.abs(minmax_scale(X)[:, np.newaxis] - minmax_scale(X))
    gaps[..., :2] = gaps[..., :2] > 0
    prior, expected = np.bincount(y) / 31, np.zeros(600)
    for row, code in itertools.product(range(31), range(3)):
        near = [j for j in np.argsort(gaps[row].sum(axis=1)) if y[j] == code and j != row][:3]
        share = -1 if code == y[row] else prior[code] / (1 - prior[y[row]])
        expected += share * gaps[row, near].mean(axis=0) / 31
    training = training_of(X, y, categorical=categorical)
    for most in (2**22, 31 * 7):
        monkeypatch.setattr("fsdask.kernels.row_pairs._MOST_VALUES", most)
        assert_allclose(
            selection_by("relieff", training, 3, neighbors=3).weights, expected, atol=1e-12
        )
