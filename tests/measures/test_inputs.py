"""The ways of giving selections, and the mistakes that must never give a number."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import jensenshannon
from scipy.stats import entropy, kendalltau, pearsonr, rankdata, spearmanr
from support import signal_data

import fsdask
from fsdask.measures import MEASURES

X = np.random.default_rng(0).normal(size=(15, 8))
NAMES = list("abcdefgh")
OF_SETS = [each.name for each in MEASURES.values() if each.input in ("sets", "groups")]


@pytest.mark.parametrize("measure", OF_SETS)
def test_indices_names_and_masks_agree(measure):
    runs, frame = [[0, 1, 2], [5, 1, 2], [7, 0, 2]], pd.DataFrame(X, columns=NAMES)
    expected = pytest.approx(fsdask.stability(measure, runs, X=X))
    names = [[NAMES[index] for index in run] for run in runs]
    masks = np.array([np.isin(range(8), run) for run in runs])
    assert fsdask.stability(measure, names, X=frame) == expected
    assert fsdask.stability(measure, masks, X=X) == expected
    assert fsdask.stability(measure, pd.DataFrame(masks, columns=NAMES), X=frame) == expected
    if not MEASURES[measure].needs_data:
        assert fsdask.stability(measure, masks) == expected
        assert fsdask.stability(measure, map(set, names), n_features=8) == expected


@pytest.mark.parametrize(
    ("measure", "theirs"), [("spearman", spearmanr), ("kendall", kendalltau), ("pearson", pearsonr)]
)
def test_what_select_returns_gives_its_ranks_and_weights(measure, theirs):
    a, b = (fsdask.select("relieff", *signal_data(seed), k=3) for seed in range(2))
    expected = theirs(a.weights, b.weights).statistic
    assert fsdask.stability(measure, [a, b]) == pytest.approx(expected)
    ranks = [rankdata(-each.weights) for each in (a, b)]
    assert fsdask.stability("canberra", [a, b]) == fsdask.stability("canberra", ranks)


@pytest.mark.parametrize(
    "measure", [m.name for m in MEASURES.values() if m.properties.unequal_sizes == "N"]
)
def test_unequal_sizes_are_nan_where_equal_ones_are_needed(measure):
    assert math.isnan(fsdask.stability(measure, [[0, 1], [0, 1], [0]], n_features=8))


PICKS = [fsdask.select("mrmr", *signal_data(seed), k=3) for seed in range(2)]


@pytest.mark.parametrize(
    ("measure", "runs", "options", "message"),
    [
        ("nogueira", [[0], [1]], {}, "Pass n_features"),
        ("nogueira", [[0]], {"n_features": 5}, "at least 2"),
        ("nogueira", [[0], [1]], {"n_features": 5, "reference": [0]}, "takes no reference"),
        ("nogueira", [["a", "b"], ["c"]], {"n_features": 2}, "more than 2 features"),
        ("nogueira", [[5], [True, False]], {}, "more than 2 features"),
        ("nogueira", np.eye(3, dtype=int), {}, "pass them as booleans"),
        ("nogueira", [[True, False], [True]], {}, "has 1 values, but there are 2"),
        ("jaccard", [[0], [1]], {"k": 1}, "takes no k"),
        ("jaccard", [[0], [1]], {"similarity": np.eye(2)}, "for the adjusted measures"),
        ("davis", [[0], [1], [2]], {"n_features": 5, "correction": "exact"}, "defined for 2 runs"),
        ("yu", [[0], [1]], {}, "Pass the data as X"),
        ("yu", [[0], [1]], {"similarity": [[1, 0.5], [0.4, 1]]}, "not symmetric"),
        ("yu", [[0], [1]], {"similarity": [[1, -0.5], [-0.5, 1]]}, "runs from -0.5"),
        ("yu", [[0], [1]], {"similarity": [[1, np.nan], [np.nan, 1]]}, "runs from nan"),
        ("yu", [range(9)] * 2, {"similarity": np.eye(30), "correction": "exact"}, "simulated"),
        ("spearman", [[2, 0, 1], [0, 1, 2]], {}, "columns in order or ranks from 0"),
        ("spearman", [[1, 2, 3], [1, 2]], {}, "has 2 values, but there are 3"),
        ("spearman", PICKS, {}, "has no ranks for all features"),
        ("pearson", [["a", "b"], ["b", "a"]], {}, "one number for each feature"),
        ("pearson", [pd.Series([1, 2], [*"ab"]), pd.Series([1, 2], [*"bc"])], {}, "another index"),
        ("spearman", [{1, 2, 3}, {1, 2, 3}], {}, "one number for each feature"),
        ("spearman", [[1, 2, 3], [4, 5, 6]], {}, "looks like column indices"),
        ("dice", [[[0, 1], [0, 2]]] * 2, {}, "start with one feature"),
        ("canberra", [[0.3, 0.9, 0.1], [1, 2, 3]], {}, "not a ranking"),
        ("canberra_top_k", [[1, 2], [2, 1]], {}, "Pass k"),
    ],
)
def test_mistakes_are_named(measure, runs, options, message):
    with pytest.raises(fsdask.QueryError, match=message):
        fsdask.stability(measure, runs, **options)


@pytest.mark.usefixtures("own_measures")
def test_users_register_their_own():
    @fsdask.register_measure
    def shared(a, b, n_features, scale=1):
        return scale * len(a & b) / n_features

    runs = [[0, 1], [0, 2], [0, 1]]
    assert fsdask.stability("shared", runs, n_features=4, scale=3) == 1
    fsdask.register_measure(name="ever", pairwise=False)(lambda runs: len(frozenset.union(*runs)))
    assert fsdask.stability("ever", runs) == 3
    fsdask.register_measure(lambda x, y: abs(x - y).max(), name="widest", input="ranks")
    assert fsdask.stability("widest", [[1, 2, 3], [3, 1, 2]]) == 2
    for name in ("jaccard", "accuracy"):
        with pytest.raises(fsdask.QueryError, match="cannot be called"):
            fsdask.register_measure(shared, name=name)


def test_pandas_vectors_are_matched_by_label_whatever_its_type():
    frame = pd.DataFrame(X[:, [0, 0, 1]], columns=[1, 2, 3])
    masks = [pd.Series([True, False, False], [1, 2, 3]), pd.Series([False, True, False], [3, 2, 1])]
    assert fsdask.stability("sim_m_v", masks, X=frame) == pytest.approx(1)
    weights = pd.Series([0.5, 2.0, 1.0], [*"abc"])
    assert fsdask.stability("pearson", [weights, weights.sort_values()]) == pytest.approx(1)


def test_jensen_shannon_of_two_rankings_is_scipys_divergence():
    of_rank = np.array([1 + 1 + 1 / 2 + 1 / 3, 1 + 1 / 2 + 1 / 3, 1 + 1 / 3]) / 6
    expected = 1 - jensenshannon(of_rank, of_rank[[2, 0, 1]]) ** 2 / entropy(of_rank, [1 / 3] * 3)
    assert fsdask.stability("jensen_shannon_ranks", [[1, 2, 3], [3, 1, 2]]) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("n_runs", [3, 60])  # few are counted with a dense matrix, many with CSR
def test_overlaps_are_those_of_sets(n_runs):
    rng = np.random.default_rng(0)
    runs = [rng.choice(40, size, replace=False) for size in rng.integers(1, 20, n_runs)]
    overlaps = [len({*a} & {*b}) / len({*a} | {*b}) for a, b in combinations(runs, 2)]
    assert fsdask.stability("jaccard", runs) == pytest.approx(np.mean(overlaps))
