"""What `compare` calls significant within a dataset, against simulations and by hand."""

from dataclasses import replace
from itertools import combinations, product

import check_comparisons as simulation
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from support import signal_data

from fsdask.analysis.comparison.within_dataset import DatasetComparison, against, pair_tests
from fsdask.analysis.results import current_reader
from fsdask.analysis.subset import ResultSubset


@pytest.fixture(scope="module")
def two_algorithms(run):
    """A comparison on 60 rows, whose values the tests replace."""
    datasets = {"d": signal_data(n=60)}
    results = run(datasets=datasets, algorithms=["random", "f_statistic"], k=[10])
    return DatasetComparison.of(ResultSubset.of(current_reader(results)), "d", "nogueira", "svm")


@pytest.mark.parametrize("design", ["10 folds", "subsample 0.9"])
def test_equivalent_algorithms_are_seldom_called_different_and_better_ones_are_found(
    two_algorithms, design
):
    values, test_over_train = simulation.simulate(simulation.DESIGNS[design], n_datasets=12)
    comparison = replace(two_algorithms, test_over_train=test_over_train)

    def tested(pairs):
        tables = [
            pair_tests(replace(comparison, by_split=blocks[[a, b], :, np.newaxis]), None, 0.05)
            for blocks, (a, b) in product(values, pairs)
        ]
        return pd.concat(map(pd.DataFrame, tables))

    equivalent = range(simulation.N_EQUIVALENT)
    better = range(simulation.N_EQUIVALENT, values.shape[1])
    null = tested(list(combinations(equivalent, 2))[::3])
    real = tested(list(product(equivalent, better))[::3])
    assert (null["p_value"] <= 0.05).mean() > 0.07  # so this is a case that needs the remedy
    assert (null["better"] != "").mean() <= 0.07
    recalibrated_power = (real["p_value"] < null["p_value"].quantile(0.05)).mean()
    assert (real["better"] == "f_statistic").mean() >= 0.75 * recalibrated_power > 0.3


@pytest.mark.parametrize(
    ("extra", "n_units"),
    [({}, 30), ({"groups": np.arange(30) // 3}, 10), ({"y": [None] * 6 + ["a", "b"] * 12}, 24)],
)
@pytest.mark.filterwarnings("ignore:6 samples of .d. have no label")
def test_the_conservative_test_counts_labelled_samples_or_their_groups(run, extra, n_units):
    X, y = signal_data()
    results = run(
        datasets={"d": {"data": X, "y": y} | extra},
        algorithms=["random", "f_statistic"],
        resampling={"folds": 5, "repeats": 2},
        k=[5],
    )
    [row] = results.compare().tests.itertuples()
    first, second = results.to_xarray()["accuracy"].sel(classifier="svm").values.reshape(2, 10)
    se = np.sqrt((1 / 10 + 2 / 5) * np.var(first - second, ddof=1))
    null = stats.t(df=1 / (1 / 9 + 1 / (n_units - 1)), scale=se)
    assert row.p_conservative == pytest.approx(2 * null.sf(abs(row.difference)))
    assert_allclose([row.lower, row.upper], row.difference + np.array(null.interval(0.95)))


def test_the_interval_and_the_p_beside_a_verdict_agree_with_it(two_algorithms):
    noise = np.random.default_rng(0).normal(scale=0.1, size=(2, 50, 1))
    disputed = 0
    for gap in np.linspace(0, 0.2, 21):
        by_split = 0.6 + noise + np.reshape([0, gap], (2, 1, 1))
        comparison = replace(two_algorithms, by_split=by_split, test_over_train=1 / 9)
        [test] = pd.DataFrame(pair_tests(comparison, None, 0.05)).itertuples()
        [shown] = pd.DataFrame(against(comparison, "random", None, 0.05)).itertuples()
        significant = test.better == "f_statistic"
        assert significant == (test.p_conservative <= 0.05) == (test.upper < 0)
        assert significant == (shown.p_conservative <= 0.05) == (shown.lower > 0)
        assert significant == (shown.verdict == "better")
        disputed += test.p_adjusted <= 0.05 and not significant
    assert disputed


def test_holm_adjusts_the_deciding_p_and_a_note_says_which_that_is(sweep):
    comparison = sweep.compare(dataset="d0")
    row = comparison.tests.loc[comparison.tests["p_conservative"].idxmin()]
    alone = sweep.compare(dataset="d0", algorithm=[row["first"], row["second"]]).tests
    assert row["p_conservative"] == pytest.approx(3 * alone["p_conservative"].item())
    assert any("decided by p_conservative" in note for note in comparison.notes)
