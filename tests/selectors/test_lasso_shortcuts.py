"""The lasso's quick ways select what its plain ones do, in the same order."""

import numpy as np
import pytest
from support import signal_data, training_of

import fsdask
from fsdask.kernels.coordinate_descent import descend
from fsdask.selectors.core.members import find_member
from fsdask.selectors.embedded import class_path
from fsdask.selectors.embedded.lasso_on_rows import selecting_on_rows


def with_copies(seed, classes=2):
    X, y = signal_data(seed, n=30, p=60, classes=classes)
    return np.hstack([X, X[:, :20], -X[:, :5], X[:, 20:30] > 1.5, np.ones((30, 2))]), y


@pytest.mark.parametrize("name", ["lasso", "elastic_net"])
def test_the_descent_on_products_changes_no_selection_even_among_copies(name, monkeypatch):
    def selections():
        data = [signal_data(seed, n=30, p=60) for seed in range(3)]
        data += [with_copies(seed) for seed in range(6)]
        return [fsdask.select(name, *each, k=k).features.tolist() for each in data for k in (4, 40)]

    quick = selections()
    monkeypatch.setattr(class_path, "descend_by_gram", descend)
    assert quick == selections()


@pytest.mark.parametrize("base", ["lasso", {"selector": "lasso", "k": 3}, "elastic_net"])
@pytest.mark.parametrize("case", ["two classes", "three classes", "extreme", "categorical"])
def test_selecting_on_rows_equals_selecting_on_a_copy_of_them(base, case):
    X, y = with_copies(0, classes=3 if case == "three classes" else 2)
    X[:, :3] *= 1e200 if case == "extreme" else 1
    categorical = (np.arange(X.shape[1]) == 7) & (case == "categorical")
    training, member = training_of(X, y, categorical=categorical), find_member(base, None)
    select = selecting_on_rows(member, training)
    ours, theirs = np.random.default_rng(0), np.random.default_rng(0)
    for rows in (np.arange(15), np.arange(11, 30), np.flatnonzero((y == 0) | (y == y.max()))):
        expected = member.select(training.of_rows(rows), 12, theirs)
        assert select(rows, 12, ours).features.tolist() == expected.features.tolist()


def test_selecting_on_rows_keeps_the_least_penalty():
    training = training_of(*signal_data(n=30, p=60))
    member = find_member({"selector": "lasso", "params": {"least_penalty": 0.5}}, None)
    found = selecting_on_rows(member, training)(np.arange(30), 20, np.random.default_rng(0))
    expected = member.select(training, 20, np.random.default_rng(0))
    assert found.features.tolist() == expected.features.tolist()
    assert len(found.features) < 20
