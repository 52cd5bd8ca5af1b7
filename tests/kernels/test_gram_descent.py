"""The descent on products takes the plain descent's steps, or refuses."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fsdask.kernels.coordinate_descent import descend
from fsdask.kernels.gram_descent import UnsuitedError, descend_by_gram
from fsdask.kernels.scaling import standardised


def problem(n_targets=1):
    rng = np.random.default_rng(0)
    features = np.ascontiguousarray(standardised(rng.normal(size=(30, 300))).T)
    return features, features[0] + rng.normal(size=(n_targets, 30))


@pytest.mark.parametrize("size", [0, 1, 16, 37])
@pytest.mark.parametrize("l2", [0.0, 0.1])
def test_it_stops_where_the_plain_descent_does_even_short_of_the_minimum(size, l2):
    features, targets = problem()
    results = []
    for descent in (descend, descend_by_gram):
        coefficients, residuals = np.zeros((size, 1)), targets.copy()
        for l1, tolerance in ((0.2, 1e-2), (0.02, 1e-7)):
            descent(features, 2 * np.arange(size), l1, l2, tolerance, coefficients, residuals)
            results.append(np.append(coefficients, residuals))
    assert_allclose(results[2:], results[:2], rtol=1e-9, atol=1e-13)


@pytest.mark.parametrize(
    ("working", "l2", "n_targets"),
    [
        pytest.param([0, 0], 0.0, 1, id="a copy on the point of entering"),
        pytest.param([0, 0], 9.0, 1, id="copies of equal weight"),
        pytest.param([0, 1], 0.0, 3, id="several targets"),
        pytest.param(range(300), 0.0, 1, id="many features"),
    ],
)
def test_it_refuses_and_changes_nothing(working, l2, n_targets):
    features, targets = problem(n_targets)
    coefficients, residuals = np.zeros((len(working), n_targets)), targets.copy()
    with pytest.raises(UnsuitedError):
        descend_by_gram(features, np.array(working), 0.1, l2, 1e-12, coefficients, residuals)
    assert not coefficients.any()
    assert_array_equal(residuals, targets)
