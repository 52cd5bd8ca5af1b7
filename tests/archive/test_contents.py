"""What an archive holds, and what it spares a later run."""

import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from support import assert_same_results, signal_data, small_study, stored

import fsdask

ONLY_XARRAY = """
import sys
sys.modules["fsdask"] = None  # any import of it fails
import xarray as xr
cells = xr.open_zarr(sys.argv[1] + "/results.zarr")
cell = cells.sel(dataset="d", algorithm="f_statistic", repeat=1, fold=2, k=2)
print(float(cell["accuracy"].sel(classifier="svm")), cell["selected"].values.tolist())
"""


def test_a_script_with_only_xarray_reads_by_label(client, tmp_path):
    X, y = signal_data()
    X[:, 30] += 20 * y
    X[:, 10] += 8 * y
    fsdask.run(small_study(datasets={"d": (X, y)}), tmp_path, client)
    done = subprocess.run(
        [sys.executable, "-c", ONLY_XARRAY, tmp_path], capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("1.0 [30, 10, -1, -1, -1]\n", "")


def test_the_promised_variables_and_coordinates(client, tmp_path):
    study = small_study(
        algorithms={"f_statistic": {}, "relieff": {"grid": {"neighbors": [1, 3]}}},
        resampling={"repeats": 1, "grid": {"folds": [2, 3]}},
    )
    fsdask.run(study, tmp_path, client)
    cells, trial = stored(tmp_path), ("dataset", "algorithm", "repeat", "fold")
    assert cells["accuracy"].dims == (*trial, "k", "classifier")
    assert cells["selected"].dims == (*trial, "k", "position")
    assert cells["reference"].dims == ("dataset", "algorithm", "k", "position")
    assert cells["status"].dims == (*trial, "k")
    assert cells["seconds"].dims == trial
    assert cells["status"].flag_meanings == "not_planned pending done failed"
    assert cells["selector"].values.tolist() == ["f_statistic", "relieff", "relieff"]
    np.testing.assert_array_equal(cells["neighbors"], [np.nan, 1, 3])
    assert cells["source"].values.tolist() == ["d", "d"]
    assert cells["folds"].values.tolist() == [2, 3]
    assert cells["accuracy"].groupby("selector").mean().sizes["selector"] == 2

    never = cells.sel(dataset="d[folds=2]", fold=2)
    assert (never["status"] == 0).all()
    assert (never["selected"] == -1).all()
    assert never["accuracy"].isnull().all()
    assert never["seconds"].isnull().all()
    assert len(xr.open_datatree(tmp_path / "results.zarr", engine="zarr")["datasets"]) == 2


def test_running_the_same_study_again_computes_nothing(client, executed, tmp_path):
    fsdask.run(small_study(), tmp_path, client)
    before, parts = stored(tmp_path), set((tmp_path / "parts").iterdir())
    assert executed.take()
    fsdask.run(small_study(), tmp_path, client)
    assert executed.take() == {}
    assert set((tmp_path / "parts").iterdir()) == parts
    xr.testing.assert_equal(stored(tmp_path), before)


def test_new_labels_and_spelt_out_defaults_compute_nothing(client, executed, tmp_path):
    fsdask.run(small_study(algorithms=["relieff"]), tmp_path, client)
    executed.take()
    label = "../a/much longer label, naïve 遺伝子"
    renamed = small_study(
        datasets={label: signal_data()},
        algorithms={label: {"selector": "relieff", "params": {"neighbors": 10}}},
        classifiers={label: {"classifier": "svm", "params": {"C": 1}}},
        resampling={"stratify": True, "folds": 3, "repeats": 2},
    )
    accuracy = fsdask.run(renamed, tmp_path, client).accuracy()
    assert executed.take() == {}
    np.testing.assert_array_equal(
        accuracy.sel(dataset=label, algorithm=label, classifier=label),
        accuracy.sel(dataset="d", algorithm="relieff", classifier="svm"),
    )
    assert accuracy["n_splits"].sum() == 6 * 2 * 3
    assert sorted(path.name for path in tmp_path.iterdir()) == ["log", "parts", "results.zarr"]


def test_equal_keys_in_one_study_are_computed_once(client, executed, tmp_path):
    study = small_study(
        algorithms={"a": "f_statistic", "b": "f_statistic"},
        resampling={"repeats": 1, "grid": {"folds": [2, 3]}},
    )
    results = fsdask.run(study, tmp_path, client)
    assert len(executed.take()["select"]) == 2 + 3 + 1
    assert results.stability("sim_id").notnull().all()


@pytest.mark.parametrize(
    ("change", "selections", "cells"),
    [
        ({"datasets": {"new": signal_data(seed=1), "d": signal_data()}}, 7, 12),
        ({"algorithms": ["relieff", "f_statistic"]}, 7, 12),
        ({"resampling": {"repeats": 13}}, 33, 66),
        ({"k": [2, 3, 5]}, 0, 6),
        ({"k": range(1, 10)}, 7, 42),
        (
            {"classifiers": {"svm": {}, "1nn": {}, "c": {"classifier": "svm", "params": {"C": 9}}}},
            0,
            12,
        ),
    ],
)
def test_extending_computes_only_what_is_new(client, executed, tmp_path, change, selections, cells):
    fsdask.run(small_study(), tmp_path / "grown", client)
    executed.take()
    fsdask.run(small_study(**change), tmp_path / "grown", client)
    tasks = executed.take()
    assert (len(tasks.get("select", [])), len(tasks["cell"])) == (selections, cells)
    fsdask.run(small_study(**change), tmp_path / "whole", client)
    assert_same_results(tmp_path / "whole", tmp_path / "grown")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"datasets": {"d": signal_data(seed=1)}}, "dataset 'd' has changed.* in its values"),
        ({"datasets": {"d": (signal_data()[0], np.arange(30) // 15)}}, "in its labels"),
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"resampling": {"folds": 5}}, "folds was the default and is now 5"),
        ({"algorithms": {"f_statistic": "mrmr"}}, 'selector was "f_statistic" and is now "mrmr"'),
        ({"classifiers": {"svm": {"params": {"C": 2}}}}, "classifier 'svm' .* C was the default"),
    ],
)
def test_a_changed_definition_is_refused_untouched(client, tmp_path, change, message):
    fsdask.run(small_study(), tmp_path, client)
    files = set(tmp_path.rglob("*"))
    with pytest.raises(fsdask.ArchiveError, match=message):
        fsdask.run(small_study(**change), tmp_path, client)
    assert set(tmp_path.rglob("*")) == files


def test_rankings_can_be_left_out(client, tmp_path):
    fsdask.run(small_study(keep_rankings=False), tmp_path, client)
    assert not {"ranking", "weights"} & set(stored(tmp_path, "d"))


def test_a_folder_that_is_not_an_archive_is_refused_untouched(client, tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    for folder in (tmp_path, tmp_path / "thesis.tex"):
        with pytest.raises(fsdask.ArchiveError, match="not an fsdask archive"):
            fsdask.run(small_study(), folder, client)
    with pytest.raises(fsdask.ArchiveError, match="no archive at"):
        fsdask.open_results(tmp_path / "absent")
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]
