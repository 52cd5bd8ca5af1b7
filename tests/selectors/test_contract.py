"""What every registered selector must do, as its traits apply."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import signal_data

import fsdask
from fsdask.selectors import SELECTORS

VARIANTS = [(name, {}) for name in SELECTORS] + [
    ("mrmr", {"combination": "difference"}),
    ("mrmr", {"relevance": "mutual_information", "redundancy": "mutual_information"}),
    ("kmeans_groups", {"clusters": 12, "restarts": 3}),
]


def for_selectors(keep=lambda traits: True):
    chosen = [(name, params) for name, params in VARIANTS if keep(SELECTORS[name])]
    calls = [partial(fsdask.select, name, **params) for name, params in chosen]
    return pytest.mark.parametrize("select", calls, ids=map(str, chosen))


@for_selectors()
def test_same_seed_same_result_and_input_untouched(select):
    X, y = signal_data(classes=3)
    first = select(X, y, k=6, seed=3)
    assert_array_equal(first.features, select(X, y, k=6, seed=3).features)
    assert len(set(first.features)) == 6
    assert_array_equal(X, signal_data(classes=3)[0])
    if first.ranking is not None:
        assert sorted(first.ranking) == list(range(40))
        assert_array_equal(first.ranking[:6], first.features)


@for_selectors()
def test_top_k_is_a_prefix_of_a_larger_selection(select):
    X, y = signal_data()
    assert_array_equal(select(X, y, k=3).features, select(X, y, k=10).features[:3])


@for_selectors()
@pytest.mark.parametrize("labels", [(-1, 1), (3, 7), ("b", "a"), (False, True)])
def test_how_labels_are_written_does_not_matter(select, labels):
    X, y = signal_data()
    expected, actual = select(X, y, k=5), select(X, np.array(labels)[y], k=5)
    assert_array_equal(actual.features, expected.features)
    if expected.weights is not None:
        assert_allclose(actual.weights, expected.weights, atol=1e-12)


@for_selectors()
def test_sparse_input_gives_the_dense_result(select):
    X, y = signal_data()
    X[X < 0] = 0
    assert_array_equal(select(sparse.csr_array(X), y, k=5).features, select(X, y, k=5).features)


@for_selectors(lambda traits: not traits.blind)
def test_constant_columns_rank_below_every_varying_one(select):
    X, y = signal_data(p=10)
    X[:, 0], X[:, 1] = 7.0, 0.1
    assert set(select(X, y, k=10).features[:8]) == set(range(2, 10))


@for_selectors(lambda traits: traits.supervised and traits.output != "groups")
def test_a_column_equal_to_the_label_ranks_first(select):
    X, y = signal_data()
    X[:, 17] = y
    features = select(X, y, k=6).features
    assert features[0] == 17
    assert len(set(features)) == 6


@for_selectors()
def test_identical_columns_are_chosen_by_chance(select):
    column, y = signal_data(p=5)
    X = np.tile(column[:, :1], 120)
    runs = [select(X, y, k=10, seed=seed).features for seed in range(12)]
    # Ten of 120 by chance overlap by 0.083; by position they would overlap by 1.
    assert fsdask.stability("sim_id", runs) < 0.16


@for_selectors(lambda traits: traits.output != "groups")
def test_k_above_the_number_of_features_gives_them_all(select):
    X, y = signal_data(p=7)
    assert sorted(select(X, y, k=50).features) == list(range(7))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"name": "releif"}, "Did you mean 'relieff'"),
        ({"neighbours": 3}, "Did you mean 'neighbors'"),
        ({"neighbors": 0}, "neighbors = 0, but it should be greater"),
        ({"k": 0}, "k = 0"),
        ({"y": [0, 1]}, "30 rows but y has 2"),
        ({"y": [1] * 30}, "single class"),
        ({"X": np.full((30, 4), np.nan)}, "missing values"),
        ({"X": np.ones((30, 4))}, "every feature is constant"),
    ],
)
def test_mistakes_are_named(changes, message):
    X, y = signal_data()
    arguments = {"name": "relieff", "X": X, "y": y, "k": 3} | changes
    leading = [arguments.pop(name) for name in ("name", "X", "y")]
    with pytest.raises(fsdask.FsdaskError, match=message):
        fsdask.select(*leading, **arguments)
