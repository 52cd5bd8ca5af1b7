import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import scale

import fsdask

X = np.random.default_rng(0).normal(size=(15, 12))
subsets = st.lists(st.integers(0, 11), min_size=1, max_size=5, unique=True)


def assert_matches(case, expected, measure, **options):
    runs, reference = case["runs"], case["reference"]
    actual = {
        "per_run": [fsdask.stability(measure, [r], reference=reference, **options) for r in runs],
        "mean_against_reference": fsdask.stability(measure, runs, reference=reference, **options),
        "mean_over_run_pairs": fsdask.stability(measure, runs, **options),
    }
    for name, value in actual.items():
        assert value == pytest.approx(expected[name], abs=1e-9), (case["name"], name)


@pytest.mark.parametrize(
    ("key", "measure", "options"),
    [
        ("sim_id", "sim_id", {}),
        ("sim_m_id", "sim_m_id", {}),
        ("sim_m_v_signed", "sim_m_v", {}),
        ("sim_m_v_absolute", "sim_m_v", {"absolute": True}),
    ],
)
def test_features_match_the_reference_values(oracle, key, measure, options):
    assert oracle["matching_cases"]
    for case in oracle["matching_cases"]:
        assert_matches(case, case["clue"][key], measure, X=case["X"], **options)


def test_groups_match_the_reference_values(oracle):
    assert oracle["group_matching_cases"]
    for case in oracle["group_matching_cases"]:
        assert_matches(case, case["clue"]["sim_m_id"], "sim_m_id")


def test_sim_id_is_stabms_dice(oracle):
    actual = [fsdask.stability("sim_id", case["sets"]) for case in oracle["set_cases"]]
    expected = np.array([case["stabm"]["stabilityDice"] for case in oracle["set_cases"]], float)
    np.testing.assert_allclose(actual, expected, atol=1e-9)


def best_by_brute_force(weights):
    weights = weights if len(weights) <= weights.shape[1] else weights.T
    orders = itertools.permutations(range(weights.shape[1]), len(weights))
    return max(weights[range(len(weights)), order].mean() for order in orders)


@given(subsets, subsets)
def test_sim_m_v_is_the_best_of_all_matchings(a, b):
    expected = best_by_brute_force(np.corrcoef(X.T)[np.ix_(a, b)])
    assert fsdask.stability("sim_m_v", [a, b], X=X) == pytest.approx(expected)


@given(*[st.lists(subsets, min_size=1, max_size=4)] * 2, st.sampled_from([None, 2]))
def test_sim_m_id_of_groups_is_the_best_of_all_matchings(a, b, nearest):
    left, right = ([set(group[:nearest]) for group in run] for run in (a, b))
    dice = np.array([[2 * len(g & h) / (len(g) + len(h)) for h in right] for g in left])
    actual = fsdask.stability("sim_m_id", [a, b], nearest=nearest)
    assert actual == pytest.approx(best_by_brute_force(dice))


@pytest.mark.parametrize("by", ["representative", "centre"])
def test_sim_m_v_of_groups(by):
    a, b = [[3, 1, 2], [5, 4]], [[7, 1], [0, 8, 9], [11]]
    standard = scale(X)
    vectors = [standard[:, g].mean(axis=1) if by == "centre" else X[:, g[0]] for g in a + b]
    expected = best_by_brute_force(np.corrcoef(vectors)[:2, 2:])
    scaled = X * np.arange(1, 13)
    assert fsdask.stability("sim_m_v", [a, b], X=scaled, by=by) == pytest.approx(expected)


def test_a_pandas_mask_is_read_by_label():
    masks = [pd.Series([True, False, False], list(index)) for index in ("abc", "cba")]
    assert fsdask.stability("sim_id", masks) == 0


def test_sim_m_su_cuts_continuous_features_into_bins_of_equal_frequency():
    bins = X.argsort(axis=0).argsort(axis=0) // 5
    expected = normalized_mutual_info_score(bins[:, 0], bins[:, 1])
    assert fsdask.stability("sim_m_su", [[0], [1]], X=X, bins=3) == pytest.approx(expected)


def test_undefined_cases_are_nan():
    constant = np.column_stack([X[:, 0], np.full(15, 0.1)])
    assert math.isnan(fsdask.stability("sim_m_v", [[0], [1]], X=constant))
    assert math.isnan(fsdask.stability("sim_m_id", [[0], [0], []]))
    assert math.isnan(fsdask.stability("sim_id", [[], []]))


@pytest.mark.parametrize(
    ("measure", "runs", "options", "message"),
    [
        ("sim_di", [[0], [1]], {}, "Did you mean 'sim_id'"),
        ("sim_id", [[0]], {}, "at least 2"),
        ("sim_id", [0, 1], {}, "should be a list"),
        ("sim_id", [[0, 1, 1], [1, 0, 0]], {}, "twice"),
        ("sim_id", [[0], [12]], {"n_features": 12}, "from 0 to 11"),
        ("sim_id", [[0], [-1]], {}, "index -1"),
        ("sim_id", [[0], [1.5]], {}, "not a column index"),
        ("sim_id", [[0], ["a"]], {}, "mixing names and indices"),
        ("sim_m_v", [[0], [1]], {}, "Pass the data as X"),
        ("sim_m_v", [["a"], ["b"]], {"X": X}, "not the name of exactly one column"),
        ("sim_m_v", [[0], [1]], {"X": X, "absolut": True}, "Did you mean 'absolute'"),
    ],
)
def test_mistakes_are_named(measure, runs, options, message):
    with pytest.raises(fsdask.QueryError, match=message):
        fsdask.stability(measure, runs, **options)
