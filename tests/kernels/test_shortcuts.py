"""Each loop that skips work gives what the plain calculation does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fsdask.kernels import information
from fsdask.kernels.cmim import LeastInformation
from fsdask.kernels.manhattan import block_sums
from fsdask.kernels.scaling import standardised
from fsdask.kernels.screening import Screen


@pytest.mark.parametrize("n_targets", [1, 3])
def test_the_screen_misses_no_term_however_the_residuals_wander(n_targets):
    rng = np.random.default_rng(0)
    terms = np.ascontiguousarray(standardised(rng.normal(size=(12, 400))).T)
    residuals = rng.normal(size=(n_targets, 12))
    screen = Screen(terms, residuals)
    for step in range(300):  # far more than it remembers
        factor = -1 if step % 100 == 99 else rng.uniform(0.8, 1.2)
        residuals = factor * residuals + 0.05 * rng.normal(size=residuals.shape)
        pulls = np.linalg.norm(terms @ residuals.T, axis=1) / 12
        limit = np.quantile(pulls, 0.97)
        skipped = rng.choice(400, 40)
        expected = np.setdiff1d(np.flatnonzero(pulls > limit), skipped)
        assert_array_equal(screen.above(limit, residuals, skipped), expected)


@pytest.mark.parametrize(("start", "stop"), [(0, 11), (3, 8), (10, 11)])
def test_block_sums_weigh_each_pair_of_rows(start, stop):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(11, 259))
    X[:, 1], X[:, -1] = rng.integers(0, 3, 11), X[:, 0]
    amounts = rng.normal(size=(stop - start, 11)) * (rng.random((stop - start, 11)) < 0.3)
    differences = np.abs(X[start:stop, np.newaxis] - X)
    differences[..., 1] = differences[..., 1] > 0
    sums = block_sums(X, np.arange(259) == 1, start, amounts)
    assert_allclose(sums, np.einsum("ij,ijf->f", amounts, differences), atol=1e-12)
    assert sums[0] == sums[-1]


@pytest.mark.parametrize("n_rows", [12, 200])
def test_the_lazy_search_picks_as_the_full_one_does_even_among_ties(n_rows):
    rng = np.random.default_rng(0)
    codes, y = rng.integers(0, 3, (60, n_rows), dtype=np.int32), rng.integers(0, 3, n_rows)
    scores = np.full(60, np.inf)
    search, pick = LeastInformation(codes, y, scores.copy(), 60), 0
    for _ in range(59):
        scores = np.minimum(scores, information.conditional_information(codes, y, codes[pick]))
        scores[pick] = -np.inf
        pick = search.best_after(pick)
        assert pick == np.argmax(scores)
