"""The measures for similar features, beyond the reference values."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching

import fsdask
from fsdask.measures import MEASURES, feature_similarity

NAMES = [each.name for each in MEASURES.values() if "threshold" in each.parameters.names]
CORRECTED = [name for name in NAMES if name != "sechidis"]
RUNS = [[0, 3, 6], [1, 3, 7], [0, 4, 8], [2, 5, 6, 7]]


def blocks(p, size=3, seed=0):
    rng = np.random.default_rng(seed)
    signs = rng.choice([-1, 1], p)
    return np.repeat(rng.normal(size=(30, p // size)), size, 1) * signs + 0.3 * rng.normal(
        size=(30, p)
    )


@pytest.mark.parametrize("name", NAMES)
def test_data_and_dense_and_sparse_matrices_agree_across_tiles(name, monkeypatch):
    X = blocks(9)
    matrix = np.abs(np.corrcoef(X.T))
    expected = pytest.approx(fsdask.stability(name, RUNS, similarity=matrix))
    assert fsdask.stability(name, RUNS, similarity=np.eye(9)) != expected
    monkeypatch.setattr(feature_similarity, "_TILE", 4)
    assert fsdask.stability(name, RUNS, X=X) == expected
    assert (
        fsdask.stability(name, RUNS, similarity=sparse.coo_array(matrix * (matrix > 0.5)))
        == expected
    )


@pytest.mark.parametrize("name", CORRECTED)
def test_simulated_corrections_agree_with_exact_ones(name):
    options = {"X": blocks(9), "draws": 1000}
    exact = fsdask.stability(name, RUNS, correction="exact", **options)
    simulated = [
        fsdask.stability(name, RUNS, correction="simulated", seed=seed, **options)
        for seed in range(20)
    ]
    error = np.std(simulated, ddof=1) / np.sqrt(20)
    assert 0 < error < 0.005
    assert abs(np.mean(simulated) - exact) < 3.5 * error


@given(st.integers(1, 7), st.integers(1, 7), st.integers(0, 10**6))
def test_the_largest_matching_is_scipys(a, b, seed):
    linked = np.random.default_rng(seed).random((a, b)) < 0.35
    matrix = np.block([[np.eye(a), linked], [linked.T, np.eye(b)]])
    sets = [range(a), range(a, a + b)]
    size = fsdask.stability("intersection_mbm", sets, similarity=matrix, correction="none")
    assert size == np.count_nonzero(maximum_bipartite_matching(sparse.csr_array(linked)) >= 0)


def test_copies_reach_a_threshold_of_1_and_constants_are_like_nothing():
    column = np.random.default_rng(3).normal(size=20)
    X = np.column_stack([column, 0.3 * column + 7, np.full(20, 0.1), np.full(20, 0.1)])
    options = {"X": X, "threshold": 1, "correction": "none"}
    assert fsdask.stability("intersection_count", [[0, 2], [1, 3]], **options) == 1


@pytest.mark.parametrize("name", list(MEASURES))
def test_no_measure_builds_a_matrix_of_all_pairs_of_features(name):
    p, measure = 6000, MEASURES[name]
    X, y = blocks(p), np.arange(30) % 2
    runs = [fsdask.select("f_statistic", X[start:], y[start:], k=5) for start in range(3)]
    options = ({"X": X} if measure.needs_data else {}) | ({"k": 5} if measure.uses_k else {})
    fsdask.stability(name, runs, **options)  # any compilation
    tracemalloc.start()
    value = fsdask.stability(name, runs, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.isfinite(value)
    assert peak < p * p  # even a matrix of single bytes would pass this
