"""Selecting in place gives what the general way gives, to the last bit, or else declines."""

import gc
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import training_of

from fsdask.kernels.rows import once_per_matrix
from fsdask.selectors import SELECTORS, Algorithm
from fsdask.selectors.core.in_place import select_in_place

NAMES = [each.name for each in SELECTORS.values() if each.reads_in_place]
N = 36


def awkward_data(seed, classes):
    """With copies, ties, constants, a perfect column, and one that only a test row makes vary."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(N) % classes)
    X = rng.normal(size=(N, 600))
    X[:, :30] += 2 * y[:, np.newaxis]
    X[:, 20:300] = X[:, 20:300].round()
    X[:, 300:320] = X[:, 10:30]
    X[:, 320:330] = 7.0
    X[:, 330] = y
    rows = rng.permutation(N)
    X[rows[-1], 321] = 8.0
    return X, y, rows[:27]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", NAMES)
def test_it_equals_the_general_way(name, classes):
    algorithm = Algorithm.checked(SELECTORS[name], {})
    for seed in range(10):
        X, y, rows = awkward_data(seed, classes)
        for k in (1, 25, 589):
            expected = algorithm.select(training_of(X[rows], y[rows]), k, seed)
            ranked = select_in_place(algorithm, X, rows, y[rows], k, seed, ranked=True)
            plain = select_in_place(algorithm, X, rows, y[rows], k, seed, ranked=False)
            assert_array_equal(plain.features, expected.features)
            for field in ("features", "ranking", "weights"):
                assert_array_equal(getattr(ranked, field), getattr(expected, field))


@pytest.mark.parametrize("name", NAMES)
def test_the_other_rows_do_not_matter(name):
    algorithm = Algorithm.checked(SELECTORS[name], {})
    X, y, rows = awkward_data(0, 2)
    other = np.random.default_rng(1).normal(size=X.shape)
    other[rows] = X[rows]
    first, second = (
        select_in_place(algorithm, each, rows, y[rows], 10, 0, ranked=True) for each in (X, other)
    )
    assert_array_equal(first.weights, second.weights)


def test_it_declines_every_case_that_is_not_plain():
    X, y, rows = awkward_data(0, 3)
    tiny = X.copy()
    tiny[rows, 5] *= 1e-200

    def selection(X=X, rows=rows, labels=y, k=5, name="information_gain", **params):
        algorithm = Algorithm.checked(SELECTORS[name], params)
        return select_in_place(algorithm, X, rows, labels[rows], k, 0, ranked=False)

    assert selection() is not None
    assert selection(name="relieff") is None
    assert selection(discretise="equal_width") is None
    assert selection(X=tiny) is None
    assert selection(rows=np.append(rows, rows[0])) is None
    assert selection(labels=y - 1) is None  # some have no label
    assert selection(labels=2 * y) is None  # some classes have no row
    assert selection(labels=0 * y) is None
    assert selection(k=595) is None  # it would have to take constants
    assert selection(X=X[:, [0, 320, 322]].copy(), k=1) is None  # a lone column varies


def test_a_small_share_of_the_rows_is_sorted_alone_and_gives_the_same():
    algorithm = Algorithm.checked(SELECTORS["information_gain"], {})
    X, y, rows = awkward_data(0, 2)
    X, rows = np.tile(X, (100, 1)), rows[:20]
    expected = algorithm.select(training_of(X[rows], y[rows]), 5, 0)
    select_in_place(algorithm, X[:36].copy(), rows, y[rows], 5, 0, ranked=True)  # loads the kernels
    tracemalloc.start()
    found = select_in_place(algorithm, X, rows, y[rows], 5, 0, ranked=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(found.weights, expected.weights)
    assert peak < X.nbytes / 2


def test_work_is_kept_for_a_matrix_and_not_for_the_next_at_its_address():
    calls = []

    @once_per_matrix
    def total(X):
        calls.append(None)
        return X.sum()

    for value in range(5):
        X = np.full((2, 2), value)
        assert [total(X), total(X)] == [4 * value] * 2
        del X
        gc.collect(0)
    assert len(calls) == 5
