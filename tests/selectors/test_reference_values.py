"""Selectors against the values of Weka, scikit-feature, praznik and fcbf."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from support import training_of

import fsdask
from fsdask.selectors.filters.information import cfs
from fsdask.selectors.wrappers import criteria

CLOSE = {"rtol": 1e-9, "atol": 1e-10}


@pytest.fixture(scope="module")
def oracle(shared):
    return json.loads((shared / "oracles/selectors.json").read_text())["cases"]


@pytest.fixture(params=["wine", "breast_cancer", "colon", "srbct"])
def case(request, oracle, microarrays):
    if loader := {"wine": load_wine, "breast_cancer": load_breast_cancer}.get(request.param):
        return *loader(return_X_y=True), oracle[request.param]
    data = fsdask.load_dataset(request.param)
    return data.X, data.y, oracle[request.param]


def test_scores(case):
    X, y, expected = case
    for name in (
        "relieff",
        "information_gain",
        "gain_ratio",
        "symmetrical_uncertainty",
        "chi_square",
        "fisher_score",
    ):
        weights = fsdask.select(name, X, y, k=5).weights
        assert_allclose(weights, expected[name]["scores"], **CLOSE, err_msg=name)


def test_graph_scores(case):
    X, _, expected = case
    for name, params, key in (
        ("laplacian_score", {}, "scores_without_self_loops"),
        ("laplacian_score", {"self_loops": True}, "scores"),
        ("spec", {}, "scores"),
    ):
        assert_allclose(
            -fsdask.select(name, X, k=5, **params).weights, expected[name][key], **CLOSE
        )


def test_cfs(case):
    X, y, expected = case
    selected = expected["cfs"]["selected"]
    # Called bare, it gives an exact tie to the first column, as Weka does.
    as_weka = cfs(X, y, k=200, categorical=np.full(X.shape[1], False), weka=True)
    assert sorted(as_weka) == selected
    if "note" not in expected["cfs"]:  # which marks the case where Weka's own rule matters
        assert sorted(fsdask.select("cfs", X, y, k=200).features) == selected
        merit = criteria.cfs(training_of(X, y), "mdl", 5)(np.array(selected))
        assert merit == pytest.approx(expected["cfs"]["merit"], abs=1e-6)


INFORMATION = {"relevance": "mutual_information", "redundancy": "mutual_information"}


@pytest.mark.parametrize(
    ("name", "params", "entry", "key"),
    [
        ("mrmr", INFORMATION | {"combination": "difference"}, "mrmr_mid", "selected"),
        ("jmi", {}, "jmi", "selected"),
        ("cmim", {}, "cmim", "selected"),
        ("cmim", {"capped": True}, "cmim", "selected_capped"),
        ("fcbf", {}, "fcbf", "selected"),
    ],
)
def test_orders_of_selection(oracle, name, params, entry, key):
    X, y = load_digits(return_X_y=True)
    k = 64 if name == "fcbf" else 10
    chosen = fsdask.select(name, X[:300], y[:300], k=k, discretise="categories", **params)
    assert chosen.features.tolist() == oracle["digits_300"][entry][key]
