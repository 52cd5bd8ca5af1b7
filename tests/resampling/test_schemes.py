"""Each way of perturbing the data, as drawn and as a selector and classifier meet it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.model_selection import LeaveOneGroupOut, RepeatedKFold
from support import assert_same_results, signal_data, small_study, stored

import fsdask
from fsdask.resampling import SCHEMES, Resampling
from fsdask.split_data import SplitData
from fsdask.study.trial_data import TrialData

class_sizes = st.lists(st.integers(4, 20), min_size=2, max_size=4)
X, y = signal_data(classes=3)


def draw(name, y, groups=None, seed=0, **params):
    return Resampling(SCHEMES[name], params, seed).draw(y, groups, 0)


def splits_of(resampling, /, **keys):
    study = small_study(datasets={"d": {"data": X, "y": y} | keys}, resampling=resampling)
    return study.datasets["d"].data, [s for folds in study.datasets["d"].splits for s in folds]


@given(class_sizes, st.integers(), st.floats(0, 1))
def test_a_subsample_has_its_size_and_each_class_its_share(sizes, seed, fraction):
    y = np.repeat(range(len(sizes)), sizes)
    rows = max(len(sizes), int(fraction * len(y)))
    [split] = draw("subsample", y, seed=seed, rows=rows)
    assert sorted([*split.train, *split.test]) == list(range(len(y)))
    assert len(split.train) == rows
    counts, quota = np.bincount(y[split.train]), rows * np.array(sizes) / len(y)
    assert counts.min() >= 1
    assert quota.min() < 1 or np.abs(counts - quota).max() < 1


@given(class_sizes, st.integers())
def test_a_bootstrap_keeps_class_sizes_and_tests_out_of_bag(sizes, seed):
    y = np.repeat(range(len(sizes)), sizes)
    [split] = draw("bootstrap", y, seed=seed)
    assert np.bincount(y[split.train]).tolist() == sizes
    assert split.test.tolist() == sorted(set(range(len(y))) - set(split.train))


@pytest.mark.parametrize(("name", "expected"), [("subsample", 0.8), ("bootstrap", 1 - 0.9**10)])
def test_each_row_is_drawn_as_often_as_chance_has_it(name, expected):
    drawn = [np.isin(range(30), draw(name, y, seed=seed)[0].train) for seed in range(600)]
    np.testing.assert_allclose(np.mean(drawn, axis=0), expected, atol=0.07)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("subsample", {"fraction": 0.5}),
        ("bootstrap", {}),
        ("leave_one_out", {}),
        ("noise", {"folds": 3}),
        ("shuffle", {"folds": 2}),
    ],
)
@given(class_sizes, st.integers())
def test_stratified_and_grouped_at_once(name, params, sizes, seed):
    groups = np.repeat(range(sum(sizes)), np.random.default_rng(0).integers(1, 4, sum(sizes)))
    y = np.repeat(range(len(sizes)), sizes)[groups]
    for split in draw(name, y, groups, seed, **params):
        assert not set(groups[split.train]) & set(groups[split.test])
        assert set(y[split.train]) == set(y)
        if name == "subsample":
            assert np.abs(np.bincount(y[split.train]) - np.bincount(y) / 2).max() < 1 + 1.5
        if name == "bootstrap":
            times = np.bincount(split.train, minlength=len(y)) / np.bincount(groups)[groups]
            assert np.bincount(y, weights=times) == pytest.approx(sizes)


def test_leave_one_out_is_scikit_learns():
    groups = np.arange(30) % 6
    _, splits = splits_of({"scheme": "leave_one_out"}, groups=groups)
    expected = [test.tolist() for _, test in LeaveOneGroupOut().split(X, y, groups)]
    assert [split.test.tolist() for split in splits] == expected
    _, splits = splits_of({"repeats": 7}, resampling={"scheme": "leave_one_out"})
    assert [split.test.tolist() for split in splits] == [[row] for row in range(30)]


def test_noise_on_values_is_in_units_of_each_features_spread():
    scaled = X * np.logspace(-3, 3, 40)
    scaled[:, 7] = 0.1
    data, splits = splits_of({"scheme": "noise", "level": 0.5, "repeats": 60}, data=scaled)
    added = np.array(
        [SplitData(TrialData(data), split).for_selector()[0] - scaled for split in splits]
    )
    assert (added[..., 7] == 0).all()
    np.testing.assert_allclose(added.std(axis=(0, 1)), 0.5 * scaled.std(axis=0), 0.07, 1e-12)
    columns = np.array([9, 2])
    assert_array_equal(
        SplitData(TrialData(data), splits[0]).for_model(columns)[0],
        SplitData(TrialData(data), splits[0]).for_selector()[0][:, columns],
    )


def test_noise_on_labels_changes_that_share_to_each_other_class_alike():
    data, splits = splits_of({"scheme": "noise", "on": "labels", "level": 0.2, "repeats": 100})
    shifts = np.array([(SplitData(TrialData(data), split).y_train - y) % 3 for split in splits])
    assert (np.count_nonzero(shifts, axis=1) == 6).all()
    assert np.mean(shifts[shifts > 0] == 1) == pytest.approx(0.5, abs=0.07)


def test_noise_reaches_training_and_spares_testing(client, tmp_path):
    X, y = signal_data()
    X[:, 0] += 50 * y
    resampling = {
        "scheme": "noise",
        "on": "labels",
        "folds": 3,
        "repeats": 2,
        "grid": {"level": [0, 1]},
    }
    study = small_study(datasets={"d": (X, y)}, resampling=resampling, k=[1])
    accuracy = fsdask.run(study, tmp_path, client).accuracy().swap_dims(dataset="level")
    assert (accuracy.sel(level=0) == 1).all()
    assert (accuracy.sel(level=1) == 0).all()


def first_column(X, y):
    return [0]


def first_row(X, y):
    return X[0]


@pytest.mark.parametrize(
    ("on", "unmoved"),
    [
        ("rows", [True, False, True]),
        ("columns", [False, True, True]),
        ("both", [False, False, True]),
    ],
)
def test_shuffling_shows_who_depends_on_order(client, tmp_path, on, unmoved):
    study = small_study(
        algorithms=[first_column, first_row, "f_statistic"],
        resampling={"scheme": "shuffle", "on": on, "repeats": 5},
    )
    results = fsdask.run(study, tmp_path, client)
    assert (results.stability("sim_id", k=5).squeeze() == 1).values.tolist() == unmoved
    assert (results.accuracy()["n_splits"] == 0).all()
    assert results.score("auc_ovr").isnull().all()


def test_own_splits_are_used_as_given(client, tmp_path):
    given = list(RepeatedKFold(n_splits=3, n_repeats=2, random_state=0).split(X))
    study = small_study(resampling={"scheme": "custom", "splits": given, "folds": 3})
    fsdask.run(study, tmp_path, client)
    assert_array_equal(
        stored(tmp_path, "d")["test_rows"].values.reshape(6, 10), [t for _, t in given]
    )
    by_id = [{"train": ["s1", "s0", "s0"], "test": ["s5"]}]
    ids = [f"s{row}" for row in range(30)]
    _, [split] = splits_of({"scheme": "custom", "splits": by_id}, sample_ids=ids)
    assert (split.train.tolist(), split.test.tolist()) == ([1, 0, 0], [5])


def test_every_scheme_gives_the_same_results_fused_or_not(client, tmp_path):
    schemes = [{"scheme": name} for name in ("subsample", "bootstrap", "leave_one_out")]
    schemes += [{"scheme": "noise", "folds": 2}, {"scheme": "shuffle", "folds": 2}]
    study = small_study(
        datasets={each["scheme"]: {"data": X, "y": y, "resampling": each} for each in schemes},
        algorithms=["relieff"],
    )
    fsdask.run(study, tmp_path / "fused", client, fuse=True)
    results = fsdask.run(study, tmp_path / "unfused", client)
    assert_same_results(tmp_path / "fused", tmp_path / "unfused")
    assert results.accuracy()["n_splits"][:, 0, 0, 0].values.tolist() == [2, 2, 30, 4, 4]


@pytest.mark.parametrize(
    ("resampling", "message"),
    [
        ({"scheme": "subsample", "rows": 31}, "train on 31 rows, and can take from 2 to 30"),
        ({"scheme": "subsample", "fraction": 0.01}, "train on 0 rows"),
        ({"scheme": "subsample", "fraction": 0.5, "rows": 9}, "not both"),
        ({"scheme": "subsample", "fraction": 80}, "less than or equal to 1"),
        ({"scheme": "bootstrap", "folds": 3}, "unknown key 'folds'"),
        ({"scheme": "leave_one_out", "repeats": 10}, "Remove 'repeats'"),
        ({"scheme": "noise", "on": "labels", "level": 10}, "at most 1"),
        ({"scheme": "custom"}, "'splits' has no default"),
        ({"scheme": "custom", "splits": [[0, 1]]}, r"splits\[0\] should be like"),
        ({"scheme": "custom", "splits": [([0, 1], [1])]}, "both trains and tests on '1'"),
        ({"scheme": "custom", "splits": [([0, 1], [30])]}, "rows from 0 to 29"),
        ({"scheme": "custom", "splits": [([0, 1], [10])]}, "another sample of its group"),
        ({"scheme": "custom", "splits": [([0, 3], [1])]}, "single class"),
        ({"scheme": "custom", "splits": [([0, 1], [2])] * 3, "folds": 2}, "do not make repeats"),
    ],
)
def test_mistakes_are_named(resampling, message):
    with pytest.raises(fsdask.StudyError, match=message):
        splits_of(resampling, groups=np.arange(30) % 10)
