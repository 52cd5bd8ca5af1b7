"""The scheme `leave_batch_out`."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import LeaveOneGroupOut
from support import assert_same_results, signal_data, small_study

import fsdask
from fsdask.study.draw_splits import count_splits

X, y = signal_data()
BATCH = np.repeat(["a", "b", "c"], [6, 10, 14])


def study_of(permutations=0, **keys):
    entry = {"data": X, "y": y, "batch": BATCH, "resampling": {"scheme": "leave_batch_out"}}
    return small_study(datasets={"d": entry | keys}, permutations=permutations)


def test_the_splits_are_scikit_learns_and_are_counted_right():
    study = study_of(groups=np.arange(30) // 2)
    dataset = study.datasets["d"]
    [folds] = dataset.splits
    for split, (train, test) in zip(folds, LeaveOneGroupOut().split(X, y, BATCH), strict=True):
        assert_array_equal(split.train, train)
        assert_array_equal(split.test, test)
    assert count_splits(dataset.data, [dataset.design]) == [3]
    assert study.n_cells == 6


def test_a_patient_who_is_tested_is_not_trained_on_in_another_batch():
    groups = np.arange(30)
    groups[29] = 0
    [folds] = study_of(groups=groups).datasets["d"].splits
    assert [split.train.tolist() for split in folds] == [
        [*range(6, 29)],
        [*range(6), *range(16, 30)],
        [*range(1, 16)],
    ]
    assert np.concatenate([split.test for split in folds]).tolist() == [*range(30)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"batch": None}, "needs each sample's batch"),
        ({"batch": ["a"] * 30}, "needs two batches or more"),
        ({"y": BATCH == "b"}, "leaving out batch 'b' leaves a single class to train on"),
        ({"groups": np.arange(30) % 3}, "'a' and the other samples of its groups leaves nothing"),
        ({"resampling": {"scheme": "leave_batch_out", "repeats": 3}}, "Remove 'repeats'"),
    ],
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(fsdask.StudyError, match=message):
        study_of(**keys)


@pytest.mark.filterwarnings("ignore:.*test on a batch:fsdask.FsdaskWarning")
def test_a_study_is_run_reported_exported_and_run_again(client, tmp_path):
    study = study_of(1, preprocess=[{"step": "combat", "new_batches": "estimate"}])
    results = fsdask.run(study, tmp_path / "first", client, fuse=True, progress=False)
    assert (results.summary("accuracy")["n_splits"] == 3).all()
    fsdask.write_report(results, tmp_path / "report.html", measure="jaccard")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "the leave_batch_out scheme" in page
    assert "except that a new batch was estimated from its test samples" in page

    fsdask.export(tmp_path / "first", tmp_path / "out")
    again = fsdask.Study.from_file(tmp_path / "out" / "study.toml")
    fsdask.run(again, tmp_path / "second", client, fuse=True, progress=False)
    assert_same_results(tmp_path / "first", tmp_path / "second")
