"""Work that grows too fast is done in blocks, or refused before it starts."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import selection_by, signal_data, small_study, training_of

import fsdask
from fsdask.resampling import Resampling

ALL_PAIRS = ["nca", "laplacian_score", "spec", "variance_reduction"]


@pytest.mark.parametrize("name", [*ALL_PAIRS, "lsdf"])
def test_blocks_of_rows_give_the_result_of_one_block(name, monkeypatch):
    X, y = signal_data(n=50, p=8)
    rows = np.append(np.arange(50), [3, 3, 41])  # copies, as in a bootstrap
    X[:, 7] = np.arange(50) % 3
    y[::7] = -1
    training = training_of(X[rows], y[rows], row_ids=rows, categorical=np.arange(8) == 7)
    params = {"base": "relieff"} if name == "variance_reduction" else {}
    whole = selection_by(name, training, 3, **params).weights
    monkeypatch.setattr("fsdask.kernels.row_pairs._MOST_VALUES", 1500)
    assert_allclose(selection_by(name, training, 3, **params).weights, whole, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("name", [*ALL_PAIRS, "lsdf"])
def test_no_matrix_of_all_pairs_of_rows_is_held(name):
    n = 4000
    X, y = signal_data(n=n, p=3)
    y = np.where(np.arange(n) == 0, None, y)
    params = {"iterations": 1} if name == "nca" else {}
    fsdask.select(name, X[:300], y[:300], k=2, **params)  # compiling is no part of it
    tracemalloc.start()
    try:
        fsdask.select(name, X, y, k=2, **params)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * n**2


@pytest.fixture(scope="module")
def tall():
    return signal_data(n=60_000, p=3)


@pytest.fixture
def few_draws(monkeypatch):
    """Fails the test if many splits are drawn, which is what would make a refusal slow."""
    calls, draw = [], Resampling.draw

    def counted(*arguments):
        calls.append(None)
        assert len(calls) < 50
        return draw(*arguments)

    monkeypatch.setattr(Resampling, "draw", counted)


@pytest.mark.parametrize("name", ALL_PAIRS)
def test_too_many_rows_are_refused_at_planning_and_within_other_selectors(name, tall):
    with pytest.raises(fsdask.StudyError, match=f"{name} .* at most 50,000.* 60,000"):
        fsdask.select(name, *tall, k=2)
    for entry in (
        {"selector": name},
        {"selector": "chain", "params": {"steps": [{"selector": "f_statistic", "k": 2}, name]}},
        {"selector": "ensemble", "params": {"members": [name]}},
    ):
        with pytest.raises(fsdask.StudyError, match=f"algorithms.a on 'd': {name} .* 50,000"):
            small_study(datasets={"d": tall}, algorithms={"a": entry})


def test_only_the_rows_that_a_selector_gets_count(tall):
    X, y = tall
    advised = {"selector": "ensemble", "params": {"members": ["nca"], "fraction": 0.05}}
    assert small_study(datasets={"d": tall}, algorithms={"a": advised}).n_cells == 6
    few_labels = {"d": (X, np.where(np.arange(len(y)) < 100, y, None))}
    assert small_study(datasets=few_labels, algorithms=["nca"]).n_cells == 6
    with pytest.raises(fsdask.StudyError, match="at most 50,000"):
        small_study(datasets=few_labels, algorithms=["spec"])


@pytest.mark.parametrize(
    ("section", "name", "params"),
    [
        ("classifiers", "random_forest", {"trees": 10**9}),
        ("algorithms", "random_forest", {"trees": 10**9}),
        ("algorithms", "kmeans_groups", {"restarts": 10**9}),
        ("algorithms", "stability_selection", {"pairs": 10**9}),
        ("algorithms", "consensus_groups", {"resamples": 10**9}),
        ("algorithms", "ensemble", {"members": ["t_test"], "resamples": 10**9}),
    ],
)
def test_an_absurd_number_of_rounds_is_refused(section, name, params, few_draws):
    with pytest.raises(fsdask.StudyError, match=r"= 1000000000, but .* 100000"):
        small_study(**{section: {name: {"params": params}}}, resampling={"repeats": 30_000})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"resampling": {"grid": {"repeats": range(1, 9001)}}}, "121,513,500 splits"),
        ({"resampling": {"repeats": 30_000}, "permutations": 100}, "9,000,000 more splits"),
        ({"resampling": {"grid": {"repeats": range(1, 10**30)}}}, "over 10,000 values"),
        ({"k": range(1, 10**7)}, "over 1,000,000 values"),
        ({"k": range(1, 10**30)}, "over 1,000,000 values"),
        ({"resampling": {"scheme": "noise", "level": 1e308}}, "level = 1e"),
    ],
)
def test_an_absurd_study_is_refused_before_its_splits_are_drawn(changes, message, few_draws):
    with pytest.raises(fsdask.StudyError, match=message):
        small_study(**changes)


def test_rounds_that_multiply_to_an_absurd_number_are_refused():
    forest = {"selector": "random_forest", "params": {"trees": 2000}}
    halves = {"selector": "stability_selection", "params": {"base": forest, "pairs": 2000}}
    with pytest.raises(fsdask.StudyError, match="8,000,000,000 rounds"):
        small_study(algorithms={"ensemble": {"params": {"members": [halves], "resamples": 2000}}})


def test_a_grid_of_repeats_draws_each_split_once(few_draws):
    study = small_study(resampling={"grid": {"repeats": range(12, 0, -1), "folds": [2, 3]}})
    alone = small_study(resampling={"repeats": 5, "folds": 2}).datasets["d"]
    in_grid = study.datasets["d[folds=2,repeats=5]"]
    keys = [[split.key for folds in each.splits for split in folds] for each in (alone, in_grid)]
    assert keys[0] == keys[1]


def test_a_mistake_at_every_point_of_a_grid_gives_a_short_message():
    grid = {"trees": range(100_001, 101_001)}
    with pytest.raises(fsdask.StudyError, match=r"(?s)1000 mistakes.*and 900 more\.$"):
        small_study(algorithms={"random_forest": {"grid": grid}})


def test_splits_that_would_not_fit_in_memory_are_refused(tall, monkeypatch):
    monkeypatch.setattr("fsdask.datasets.checks.size_limits.free_memory", lambda: 16 * 10**9)
    with pytest.raises(fsdask.StudyError, match=r"rows of every split needs 28\.8 GB"):
        small_study(datasets={"d": tall}, resampling={"scheme": "leave_one_out"})


def test_a_mistake_in_resampling_is_listed_with_the_others():
    with pytest.raises(fsdask.StudyError, match=r"(?s)2 mistakes.*releif.*cannot fill 31 folds"):
        small_study(algorithms=["releif"], resampling={"folds": 31})
