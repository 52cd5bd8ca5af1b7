"""Tests between algorithms against R's stats and PMCMRplus, baycomp and statsmodels."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fsdask.analysis.comparison.across_datasets import POST_HOC_COLUMNS, CrossDatasetRanking
from fsdask.analysis.comparison.significance import corrected_t_test, holm


@pytest.fixture(scope="module")
def oracle(shared):
    return json.loads((shared / "oracles/selectors_more.json").read_text())


@pytest.mark.parametrize("criterion", ["accuracy", "nogueira"])
def test_friedman_and_its_post_hoc_tests(criterion, oracle):
    expected = oracle["across_datasets"][criterion]
    values = pd.DataFrame(expected["values"], columns=expected["algorithms"])

    def ranking(baseline):
        keys = {"criterion": criterion, "named": criterion, "left_out": [], "alpha": 0.05}
        unused = {"gains": values * float("nan"), "comparisons": []}
        return CrossDatasetRanking(values=values, baseline=baseline, **keys, **unused)

    def adjusted(baseline):
        table = pd.DataFrame(ranking(baseline).post_hoc(), columns=POST_HOC_COLUMNS)
        return {frozenset((row.first, row.second)): row.p_adjusted for row in table.itertuples()}

    assert_allclose(ranking(None).test, [expected["statistic"], expected["p"]], rtol=1e-9)
    nemenyi = {frozenset((each["a"], each["b"])): each["p"] for each in expected["nemenyi"]}
    assert adjusted(None) == pytest.approx(nemenyi, rel=1e-6)
    against = {frozenset((n, "random")): p for n, p in expected["against_random_holm"].items()}
    assert adjusted("random") == pytest.approx(against, rel=1e-9)


def test_the_corrected_t_test_and_holms_adjustment(oracle):
    case = oracle["corrected_t_test"]
    accuracy, pairs = case["accuracy"], case["tests"]
    differences = [np.subtract(accuracy[each["first"]], accuracy[each["second"]]) for each in pairs]
    p_values = corrected_t_test(np.array(differences), 1 / (case["folds"] - 1)).p_value
    assert_allclose(p_values, [each["p"] for each in pairs], rtol=1e-9)
    assert_allclose(holm(p_values), [each["p_holm"] for each in pairs], rtol=1e-9)
