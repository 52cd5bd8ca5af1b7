"""Selectors against praznik, glmnet, stabs, RobustRankAggreg, mlxtend, ncfs and scikit-feature."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fsdask
from fsdask.selectors.meta.chain_and_ensemble import combined


@pytest.fixture(scope="module")
def oracle(shared):
    return json.loads((shared / "oracles/selectors_more.json").read_text())


@pytest.fixture(params=["two", "three"])
def case(request):
    return request.param


@pytest.fixture
def data(oracle, case):
    """The values, their discretised form, and the classes."""
    return [np.array(oracle["data"][case][name]) for name in ("X", "D", "y")]


MUTUAL = {"relevance": "mutual_information", "redundancy": "mutual_information"}


@pytest.mark.parametrize(
    ("name", "params"),
    [("jmi", {}), ("cmim", {"capped": True}), ("mrmr", MUTUAL | {"combination": "difference"})],
)
def test_information_selectors_pick_in_prazniks_order(name, params, oracle, case, data):
    _, D, y = data
    chosen = fsdask.select(name, D, y, k=15, discretise="categories", **params)
    assert chosen.features.tolist() == oracle["praznik"][case][name]


def test_paths_enter_features_as_glmnet_and_scikit_learn_do(oracle, case, data):
    X, _, y = data
    for name, path in (
        ("lasso", oracle["glmnet"][case]["least_squares_alpha_1"]),
        ("elastic_net", oracle["glmnet"][case]["least_squares_alpha_0.5"]),
        ("elastic_net", oracle["python"][case]["enet_path"]),
    ):
        for k, active in path.items():
            chosen = set(fsdask.select(name, X, y, k=int(k)).features)
            # Their set has more than k where two features enter in one step of their grid.
            assert len(chosen) == int(k)
            assert chosen <= set(active), (name, k)


def test_graph_scores(oracle, case, data):
    X, _, y = data
    expected = oracle["python"][case]
    for name, params, key in (
        ("laplacian_score", {"self_loops": True}, "laplacian_skfeature"),
        ("laplacian_score", {}, "laplacian_no_self_loops"),
        ("spec", {}, "spec_style_0"),
    ):
        assert_allclose(-fsdask.select(name, X, k=5, **params).weights, expected[key], rtol=1e-9)
    partly = np.where(np.arange(len(y)) % 3 == 0, None, y)
    assert_allclose(fsdask.select("lsdf", X, partly, k=5).weights, expected["lsdf"], rtol=1e-9)


@pytest.mark.parametrize("name", ["forward", "backward"])
def test_searches_find_mlxtends_subsets(name, oracle, case, data):
    X, _, y = data
    for k, subset in oracle["python"][case][name].items():
        chosen = fsdask.select(name, X[:, :20], y, k=int(k), criterion="mahalanobis")
        assert sorted(chosen.features) == sorted(subset)


def test_markov_blanket_and_weighted_naive_bayes(oracle, case, data):
    _, D, y = data
    expected = oracle["python"][case]
    blanket = fsdask.select("markov_blanket", D[:, :16], y, k=16, discretise="categories")
    assert blanket.ranking.tolist() == expected["markov_blanket"]
    bayes = fsdask.select("weighted_naive_bayes", D, y, k=5, discretise="categories", penalty=1e-9)
    assert_allclose(bayes.weights, expected["wanbia"], atol=1e-3)


def test_nca_reaches_the_weights_of_ncfs(oracle, case, data):
    X, _, y = data
    chosen = fsdask.select("nca", X, y, k=5, tolerance=1e-8, iterations=3000)
    assert_allclose(chosen.weights, oracle["nca"][case]["w2"], atol=0.01)


def test_stability_selection_sizes_its_base_as_stabs_does(oracle):
    y = np.arange(8) % 2
    for row in oracle["stabs"]:
        X = np.random.default_rng(0).normal(size=(8, row["p"]))
        params = {"threshold": row["cutoff"], "false_positives": float(row["PFER"])}
        chosen = fsdask.select("stability_selection", X, y, k=5, base="t_test", pairs=1, **params)
        if (row["cutoff"], row["PFER"]) == (0.6, 1) and row["p"] in (500, 2000):
            # The bound is exactly 1 at the next q, which stabs loses to rounding.
            assert chosen.weights.sum() == row["q"] + 1
            assert chosen.error_bound == pytest.approx(1)
        else:
            assert chosen.weights.sum() == row["q"]
            assert chosen.error_bound == pytest.approx(row["bound"], abs=0.005)


@pytest.mark.parametrize("top", [40, 10])
def test_robust_ranks_equal_robustrankaggregs(top, oracle):
    votes = [fsdask.Selection(features=np.array(each[:top])) for each in oracle["rra"]["lists"]]
    weights = combined(votes, 40, 40, "robust_rank").weights
    corrected = np.minimum(1, len(votes) * 10**-weights)
    assert_allclose(corrected, oracle["rra"][f"score_top_{top}"], rtol=1e-9)
