"""`center_by_batch` and `combat`: against R, on awkward batches, and on confounded noise."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from support import signal_data, small_study, stored

import fsdask
from fsdask.preprocessing import read_steps

CHECK = runpy.run_path(Path(__file__).parents[2] / "experiments" / "check_batches.py")
BOTH = pytest.mark.parametrize("name", ["center_by_batch", "combat"])
CLEAN, y = signal_data(n=60)
BATCH = np.repeat(np.array(["a", "b", "c"], dtype=object), 20)
X = CLEAN + np.repeat(3 * np.random.default_rng(1).normal(size=(3, 40)), 20, axis=0)


def fitted(name, X, batch, categorical=(), **params):
    """The step's apply function, with its state."""
    [step] = read_steps([{"step": name, **params}], None)
    is_category = np.isin(np.arange(X.shape[1]), categorical)
    state = step.fit(X, y=np.zeros(X.shape[0], int), categorical=is_category, seed=0, batch=batch)
    assert all(np.isfinite(value).all() for key, value in state.items() if key != "batches")
    return lambda rows, names: step.apply(state, rows, names)


def study_of(steps, data=X, batch=BATCH, **changes):
    entry = {"data": data, "y": y, "batch": batch, "preprocess": steps}
    return small_study(datasets={"d": entry}, **changes)


@pytest.mark.parametrize(
    ("theirs", "name", "params", "tolerance"),
    [
        ("remove_batch_effect", "center_by_batch", {}, 1e-8),
        ("combat", "combat", {}, 1e-4),  # sva stops iterating at that change
        ("combat_reference_0", "combat", {"reference": 0}, 1e-4),
    ],
)
def test_corrections_are_limmas_and_svas(shared, theirs, name, params, tolerance):
    oracle = json.loads((shared / "oracles" / "outcomes.json").read_text())["batch"]
    values = np.array(oracle["data"]["X"])
    batch = np.array(oracle["data"]["batch"]).astype(str).astype(object)
    corrected = fitted(name, values, batch, **params)(values, batch)
    assert_allclose(corrected, oracle[theirs], rtol=0, atol=tolerance)


@BOTH
def test_a_new_batch_is_left_alone_unless_it_is_to_be_estimated(name):
    assert_array_equal(fitted(name, X[:40], BATCH[:40])(X[40:], BATCH[40:]), X[40:])

    correct = fitted(name, X[:40], BATCH[:40], new_batches="estimate")
    gap = correct(X[40:], BATCH[40:]).mean(axis=0) - X[:40].mean(axis=0)
    assert np.abs(gap).max() < 0.1
    # A training batch under a new name gets the estimate that training made of it.
    assert_allclose(correct(X[:20], BATCH[40:]), correct(X[:20], BATCH[:20]))
    assert_array_equal(correct(X[40:41], BATCH[40:41]), X[40:41])
    assert_array_equal(correct(X, None), X)
    assert_array_equal(correct(X, np.full(60, None)), X)


@BOTH
@pytest.mark.parametrize("copies", [1, 3])
def test_a_lone_sample_is_neither_corrected_nor_learnt_from(name, copies):
    rows = [*range(40), *[40] * copies]
    corrected = fitted(name, X[rows], BATCH[rows])(X, BATCH)
    assert_array_equal(corrected, fitted(name, X[:40], BATCH[:40])(X, BATCH))


@BOTH
def test_constants_and_categories_stay_exactly_as_they_are(name):
    values = X.copy()
    values[:, 0] = 0.1
    values[:, 1] = np.arange(60) % 3
    corrected = fitted(name, values[:50], BATCH[:50], categorical=[1])(values, BATCH)
    assert_array_equal(corrected[:, :2], values[:, :2])
    assert_allclose(corrected[:, 2:], fitted(name, X[:50, 2:], BATCH[:50])(X[:, 2:], BATCH))


def test_centring_leaves_no_trace_of_a_feature_that_only_marks_the_batch():
    values = np.column_stack([X, np.repeat([0.1, 0.7, 1e3 / 3], 20)])
    assert np.ptp(fitted("center_by_batch", values, BATCH)(values, BATCH)[:, -1]) == 0


def test_centring_passes_over_gaps():
    values = np.array([[1, 3, np.nan, 5, 7, 9], [2, 4, 6, np.nan, np.nan, 8]]).T
    batch = BATCH[17:23]
    expected = np.array([[3.5, 5.5, np.nan, 2.5, 4.5, 6.5], [2, 4, 6, np.nan, np.nan, 8]]).T
    assert_allclose(fitted("center_by_batch", values, batch)(values, batch), expected)


def test_combat_on_one_feature_has_nothing_to_shrink_towards():
    corrected = fitted("combat", X[:, :1], BATCH)(X[:, :1], BATCH).reshape(3, 20)
    assert_allclose(corrected.mean(axis=1), X[:, 0].mean())
    assert_allclose(corrected.var(axis=1, ddof=1), X[:, 0].reshape(3, 20).var(axis=1).mean())


@BOTH
def test_neither_units_nor_sparse_storage_matter(name):
    expected = fitted(name, X, BATCH)(X, BATCH)
    for scale in (1e-100, 1e100):
        assert_allclose(fitted(name, X * scale, BATCH)(X * scale, BATCH) / scale, expected)
    stored = sparse.csr_array(X)
    assert_array_equal(fitted(name, stored, BATCH)(stored, BATCH), expected)


def test_a_run_corrects_test_rows_by_the_means_of_their_batchs_training_rows(client, tmp_path):
    study = study_of(["center_by_batch"], classifiers=["1nn"], k=[3])
    assert study.notices == []
    fsdask.run(study, tmp_path, client, fuse=True, progress=False)
    accuracy = stored(tmp_path).squeeze()["accuracy"]
    for repeat, fold in np.ndindex(2, 3):
        split = study.datasets["d"].splits[repeat][fold]
        train, test = split.train, split.test
        values = X - [X[train][BATCH[train] == name].mean(axis=0) for name in BATCH]
        model = make_pipeline(SelectKBest(f_classif, k=3), MinMaxScaler(), KNeighborsClassifier(1))
        model.fit(values[train], y[train])
        assert accuracy[repeat, fold] == model.score(values[test], y[test])


def test_a_notice_says_what_happens_to_a_batch_that_training_did_not_see():
    out = {"resampling": {"scheme": "leave_batch_out"}}
    [notice] = study_of(["combat"], **out).notices
    assert notice.startswith("3 of the 3 splits of 'd' test on a batch that has fewer than two")
    assert "combat leaves such a batch uncorrected" in notice
    [notice] = study_of([{"step": "combat", "new_batches": "estimate"}], **out).notices
    assert "combat estimates such a batch from its own test samples" in notice
    [notice] = study_of(["center_by_batch"], batch=[*BATCH[:59], "lone"]).notices
    assert notice.startswith("2 of the 6 splits")
    assert "('lone')" in notice
    assert study_of([], **out).notices == []


@pytest.mark.parametrize(
    ("steps", "changes", "message"),
    [
        (["combat"], {"batch": np.arange(60)}, "no batch has two training samples"),
        (["combat", "impute"], {"data": np.where(X > 5, np.nan, X)}, 'Put "impute" before it'),
        (
            ["combat"],
            {"data": X * np.repeat(np.eye(3, 40), 20, axis=0)},
            "constant within some batch",
        ),
        (["combat"], {"data": X * 1e200}, "Rescale the data"),
        ([{"step": "combat", "reference": "z"}], {}, "reference = 'z', but .* are 'a', 'b', 'c'"),
        ([{"step": "combat", "new_batches": "guess"}], {}, "be 'leave' or 'estimate'"),
    ],
)
def test_mistakes_are_reported_before_work_starts(steps, changes, message):
    with pytest.raises(fsdask.StudyError, match=message):
        study_of(steps, **changes)


def accuracy_on_noise(steps, agreement, effect, n_datasets=20):
    """Its standard error is under 0.02."""
    datasets = (CHECK["confounded_noise"](seed, agreement, effect) for seed in range(n_datasets))
    return np.mean([CHECK["accuracies"](*data, steps, seed=0) for data in datasets])


@pytest.mark.parametrize("agreement", [0.7, 0.9, 1.0])
@BOTH
def test_correction_creates_no_accuracy_on_noise_that_is_confounded_with_batch(name, agreement):
    assert accuracy_on_noise([name], agreement, "none") < 0.54


@pytest.mark.parametrize("agreement", [0.8, 1.0])
def test_centring_removes_the_accuracy_that_a_batch_effect_gives_and_combat_most_of_it(agreement):
    uncorrected = accuracy_on_noise([], agreement, "means", n_datasets=5)
    assert uncorrected > 0.65
    assert accuracy_on_noise(["center_by_batch"], agreement, "means") == pytest.approx(
        0.5, abs=0.04
    )
    assert accuracy_on_noise(["combat"], agreement, "means") - 0.5 < (uncorrected - 0.5) / 4
