import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.datasets import make_moons
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.svm import SVC

from fsdask.analysis.comparison import significance


def test_the_corrected_t_test_matches_the_worked_example_of_scikit_learn():
    """Its "Statistical comparison of models using grid search" gives t and a one-sided p."""
    X, y = make_moons(noise=0.352, random_state=1, n_samples=100)
    splits = RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0)
    rbf, linear = (
        cross_val_score(SVC(kernel=kernel), X, y, cv=splits, scoring="roc_auc")
        for kernel in ("rbf", "linear")
    )
    test = significance.corrected_t_test((rbf - linear)[np.newaxis], 10 / 90)
    assert_allclose([test.t[0], test.p_value[0] / 2], [0.750, 0.227], atol=5e-4)


def test_without_the_correction_it_is_the_paired_t_test_on_the_splits_that_exist():
    first, second = np.random.default_rng(0).normal(size=(2, 4, 12))
    first[1, :5] = np.nan
    test = significance.corrected_t_test(first - second, 0)
    expected = stats.ttest_rel(first, second, axis=1, nan_policy="omit")
    assert_allclose([test.t, test.p_value], [expected.statistic, expected.pvalue])
    assert test.n_splits.tolist() == [12, 7, 12, 12]


def test_differences_that_do_not_vary_are_never_significant():
    differences = np.array([[0, 0, 0], [0.1, 0.3 - 0.2, 0.1], [0.2, np.nan, np.nan]])
    assert_allclose(significance.corrected_t_test(differences, 0.5).p_value, [1, np.nan, np.nan])


def test_more_splits_do_not_make_up_for_few_samples():
    differences = np.random.default_rng(0).normal(size=100_000)
    assert significance.conservative_t_test(differences, 0.25, 8).df == pytest.approx(7, abs=0.01)


@pytest.mark.parametrize("test_over_train", [0.1, 1, 4])
def test_the_conservative_p_is_never_the_smaller(test_over_train):
    differences = np.random.default_rng(0).normal(size=(50, 12)) + 1
    differences[0, 1:], differences[1], differences[2] = np.nan, 0, 0.1
    corrected = significance.corrected_t_test(differences, test_over_train).p_value
    conservative = significance.conservative_t_test(differences, test_over_train, 40).p_value
    assert_allclose(conservative[:3], [np.nan, 1, np.nan])
    assert (conservative[3:] > corrected[3:]).all()


@pytest.mark.parametrize("alpha", [0.01, 0.05, 0.2, 0.9])
def test_holm_rejects_what_stepping_down_by_hand_does(alpha):
    p = np.random.default_rng(1).uniform(size=15) ** 4
    rejected = []
    for index in np.argsort(p):
        if p[index] > alpha / (len(p) - len(rejected)):
            break
        rejected.append(index)
    assert np.flatnonzero(significance.holm(p) <= alpha).tolist() == sorted(rejected)


@pytest.mark.parametrize("shape", [(3, 3), (14, 4), (50, 25)])
def test_friedman_matches_scipy_with_ties(shape):
    values = np.random.default_rng(2).integers(5, size=shape) / 5
    expected = stats.friedmanchisquare(*values.T)
    assert_allclose(significance.friedman(significance.ranks_by_row(values)), expected)


def test_two_algorithms_get_the_exact_sign_test():
    values = np.array([[1, 0]] * 4 + [[0.3, 0.1 + 0.2]])  # four wins and a tie
    assert significance.friedman(significance.ranks_by_row(values))[1] == pytest.approx(2 / 2**4)


def test_nemenyi_matches_the_critical_values_of_demsar_2006():
    for n, q in enumerate([1.960, 2.343, 2.569, 2.728, 2.850, 2.949, 3.031, 3.102, 3.164], start=2):
        assert significance.nemenyi(np.array([q, -q]), n) == pytest.approx(0.05, abs=2e-4)
        expected = q * np.sqrt(n * (n + 1) / (6 * 14))
        assert significance.critical_difference(14, n, 0.05) == pytest.approx(expected, abs=1e-3)
