"""Replacing a label, and joining archives."""

import json
import shutil

import pytest
from support import (
    assert_same_results,
    files_in,
    fsdask_command,
    signal_data,
    small_study,
    stored,
)

import fsdask
from fsdask.archive.published import zarr_metadata
from fsdask.archive.published.publisher import Publisher
from fsdask.archive.storage.folder import Folder

TWO = {"d": signal_data(), "e": signal_data(seed=1)}
BOTH = {"f_statistic": {}, "relieff": {}}
CHANGED = {"f_statistic": {}, "relieff": {"params": {"neighbors": 1}}}


@pytest.mark.parametrize(
    ("label", "change", "selections", "cells"),
    [
        ("relieff", {"algorithms": CHANGED}, 14, 24),
        ("e", {"datasets": TWO | {"e": signal_data(seed=2, n=24, p=9, classes=3)}}, 14, 24),
        ("svm", {"classifiers": {"svm": {"params": {"C": 30}}, "1nn": {}}}, 0, 48),
    ],
)
def test_replace_recomputes_just_that(client, executed, tmp_path, label, change, selections, cells):
    keys = {"datasets": TWO, "algorithms": BOTH}
    fsdask.run(small_study(**keys), tmp_path / "old", client)
    executed.take()
    study = small_study(**keys | change)
    with pytest.raises(fsdask.ArchiveError, match=f"--replace {label}"):
        fsdask.run(study, tmp_path / "old", client)
    for _ in range(2):  # the same command again has nothing left to do
        fsdask.run(study, tmp_path / "old", client, replace=label)
    tasks = executed.take()
    assert (len(tasks.get("select", [])), len(tasks["cell"])) == (selections, cells)
    fsdask.run(study, tmp_path / "new", client)
    assert_same_results(tmp_path / "new", tmp_path / "old")
    assert len(list((tmp_path / "old/results.zarr/datasets").glob("[0-9]*"))) == 2
    assert fsdask.verify(tmp_path / "old") == []


def test_old_results_never_stay_under_a_replaced_label(client, tmp_path):
    archive = tmp_path / "archive"
    fsdask.run(small_study(datasets=TWO, algorithms=BOTH), archive, client)
    shutil.copytree(archive / "results.zarr", tmp_path / "outdated")
    smaller = small_study(algorithms=CHANGED, k=[2], resampling={"repeats": 1})
    results = fsdask.run(smaller, archive, client, replace=["relieff"])
    splits = results.accuracy(classifier="svm")["n_splits"].squeeze("classifier")
    assert splits.sel(algorithm="relieff").values.tolist() == [[3, 0], [0, 0]]
    assert (splits.sel(algorithm="f_statistic") == 6).all()

    fsdask.merge([archive], tmp_path / "copy")
    assert_same_results(archive, tmp_path / "copy")

    shutil.rmtree(archive / "results.zarr")
    shutil.copytree(tmp_path / "outdated", archive / "results.zarr")
    with pytest.raises(fsdask.ArchiveError, match="have been replaced"):
        results.accuracy()


def test_a_grid_never_holds_old_and_new_data(client, tmp_path):
    def study(seed, folds):
        resampling = {"repeats": 1, "grid": {"folds": folds}}
        return small_study(datasets={"d": signal_data(seed)}, resampling=resampling)

    def splits(results):
        return results.accuracy()["n_splits"].max(["algorithm", "k", "classifier"]).values.tolist()

    fsdask.run(study(0, [2, 3]), tmp_path / "a", client)
    with pytest.raises(fsdask.ArchiveError, match=r"dataset 'd' has changed.*in its values"):
        fsdask.run(study(1, [4]), tmp_path / "a", client)
    assert splits(fsdask.run(study(1, [3, 4]), tmp_path / "a", client, replace="d")) == [0, 3, 4]
    assert fsdask.verify(tmp_path / "a") == []
    fsdask.merge(tmp_path / "a", tmp_path / "b")
    assert splits(fsdask.open_results(tmp_path / "b")) == [3, 4]
    assert splits(fsdask.run(study(1, [2]), tmp_path / "a", client)) == [2, 3, 4]
    fsdask.run(study(1, [2, 3, 4]), tmp_path / "c", client)
    assert_same_results(tmp_path / "c", tmp_path / "a")


def test_the_weights_of_a_replaced_algorithm_do_not_come_back(client, tmp_path):
    def run(algorithms, **options):
        study = small_study(algorithms=algorithms, resampling={"repeats": 1})
        fsdask.run(study, tmp_path, client, **options)

    run({"a": "f_statistic"})
    run(dict.fromkeys("abcdefghijklmnop", "mrmr"), replace="a")  # a whole chunk of labels
    run(["relieff"])
    assert stored(tmp_path, "d")["weights"].sel(algorithm="a").isnull().all()


def test_a_publisher_that_has_fallen_behind_restores_nothing_replaced(client, tmp_path):
    class Overtaken(Folder):
        """Another run replaces a label as the publisher lists the files, before its first write."""

        expected = None

        def sizes(self, folder):
            if self.expected is None:
                fsdask.run(small_study(algorithms=CHANGED), tmp_path, client, replace="relieff")
                self.expected = stored(tmp_path)["selected"]
            return super().sizes(folder)

        def put(self, name, content, durable=False):
            super().put(name, content, durable)
            if "selected/" in name:
                assert stored(tmp_path)["selected"].equals(self.expected)

    fsdask.run(small_study(algorithms=BOTH), tmp_path, client)
    assert Publisher(Overtaken(tmp_path)).publish()


def test_replacing_an_unknown_label_is_a_mistake(client, tmp_path):
    with pytest.raises(fsdask.StudyError, match="Did you mean 'f_statistic'"):
        fsdask.run(small_study(), tmp_path, client, replace="f_stat")


def test_merged_shards_equal_one_run(client, executed, tmp_path):
    whole = small_study(datasets=TWO, algorithms=BOTH)
    shards = {
        "one": small_study(algorithms=BOTH),
        "two": small_study(datasets=TWO, algorithms=["relieff"]),
        "three": small_study(datasets={"e": TWO["e"]}),
    }
    for name, study in (shards | {"whole": whole}).items():
        fsdask.run(study, tmp_path / name, client)
    before = files_in(tmp_path / "one")
    assert fsdask_command("merge", *shards, "--archive", "all", cwd=tmp_path).returncode == 0
    assert files_in(tmp_path / "one") == before
    assert_same_results(tmp_path / "whole", tmp_path / "all")
    assert sum("study" in run for run in json.loads(stored(tmp_path / "all").runs)) == 3

    parts = files_in(tmp_path / "all/parts")
    fsdask.merge([tmp_path / name for name in shards], tmp_path / "all")
    assert files_in(tmp_path / "all/parts") == parts
    executed.take()
    fsdask.run(whole, tmp_path / "all", client)
    assert executed.take() == {}


def test_a_label_with_two_meanings_stops_a_merge_before_it_writes(client, tmp_path):
    fsdask.run(small_study(algorithms=BOTH), tmp_path / "one", client)
    fsdask.run(small_study(algorithms=CHANGED), tmp_path / "two", client)
    with pytest.raises(fsdask.ArchiveError, match=r"'relieff'.*neighbors was the default"):
        fsdask.merge([tmp_path / "one", tmp_path / "two"], tmp_path / "all")
    assert not (tmp_path / "all").exists()


def test_a_query_for_one_dataset_reads_only_that_dataset(client, tmp_path, monkeypatch):
    monkeypatch.setattr(zarr_metadata, "_LABELS_TOGETHER", 1)  # or both would share their chunks
    results = fsdask.run(small_study(datasets=TWO), tmp_path, client)

    def answers():
        results = fsdask.open_results(tmp_path)
        return results.accuracy(dataset="d"), results.stability("sim_m_v", dataset="d")

    expected = answers()
    others = [*tmp_path.glob("results.zarr/*/1.*"), *tmp_path.glob("parts/*")]
    for path in [*others, *files_in(tmp_path / "results.zarr/datasets/1")]:
        path.write_bytes(b"unreadable")
    assert all(ours.identical(theirs) for ours, theirs in zip(answers(), expected, strict=True))
    with pytest.raises(fsdask.ArchiveError):
        results.accuracy(dataset="e")


def test_plan_counts_cells_and_writes_nothing(client, tmp_path):
    study = "k = [2, 4]\nalgorithms = ['mrmr']\ndatasets = ['wine']\nresampling.repeats = "
    (tmp_path / "study.toml").write_text(study + "2")
    fsdask.run(tmp_path / "study.toml", tmp_path / "archive", client)
    (tmp_path / "study.toml").write_text(study + "100")
    before = files_in(tmp_path)
    done = fsdask_command("plan", "study.toml", "--archive", "archive", "--estimate", cwd=tmp_path)
    assert files_in(tmp_path) == before
    total, stored_cells, to_do, hours, size = done.stdout.splitlines()
    assert (total, stored_cells, to_do) == ("cells in total: 600", "stored: 12", "to do: 588")
    assert float(hours.split()[3]) > 0

    fsdask.run(tmp_path / "study.toml", tmp_path / "archive", client, fuse=True)
    grown = sum(map(len, files_in(tmp_path).values())) - sum(map(len, before.values()))
    assert grown / 3 < float(size.split()[3]) * 1e6 < grown * 3
