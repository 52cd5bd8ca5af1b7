import shutil

import pandas as pd
import pytest
import xarray as xr
from support import (
    assert_same_answers,
    assert_same_results,
    damage,
    files_in,
    fsdask_command,
    signal_data,
    small_study,
    stored,
)

import fsdask
from fsdask.archive.log.appender import LogAppender
from fsdask.archive.log.state import LogState
from fsdask.archive.repacking import Repacker
from fsdask.archive.storage.locations import open_storage
from fsdask.archive.writer import Writer
from fsdask.records import ScoreRecord

X, Y = signal_data()
# "again" has the data of "d" on other splits, so the two share their parts.
DATASETS = {
    "d": (X, Y),
    "again": {"data": X, "y": Y, "resampling": {"folds": 2}},
    "scaled": {"data": signal_data(1)[0], "y": Y, "preprocess": ["standardise"]},
}
ALGORITHMS = {"f_statistic": {}, "relieff": {"grid": {"neighbors": [2, 3]}}}


def study(repeats=2, **changes):
    keys = {"datasets": DATASETS, "algorithms": ALGORITHMS, "classifiers": ["svm", "1nn"]}
    return small_study(**keys | changes, resampling={"repeats": repeats}, permutations=1)


@pytest.fixture(scope="module")
def grown(client, tmp_path_factory):
    archive = tmp_path_factory.mktemp("grown")
    fsdask.run(study(1, classifiers=["svm"]), archive, client, fuse=True)
    fsdask.run(study(), archive, client, fuse=True)
    return archive


@pytest.fixture
def archive(grown, tmp_path):
    return shutil.copytree(grown, tmp_path / "archive")


def contents(archive):
    """What the parts hold: the owners of inputs, and what each record is about."""
    log = LogState.open(open_storage(archive))
    found = [owner for owner in log.owners() if not owner.startswith("results/")]
    for owner in set(log.owners()) - set(found):
        for each in log.records(*owner.split("/")[1:]):
            about = (each.k, each.classifier) if isinstance(each, ScoreRecord) else each.depth
            found.append(str((owner, each.split, about)))
    used = sum(part.size for part in log.listed)
    assert used == sum(path.stat().st_size for path in archive.glob("parts/*"))
    return sorted(found)


def test_compacting_changes_no_value_and_leaves_one_pack(grown, archive, client, executed):
    opened_before = fsdask.open_results(archive)
    (archive / "parts" / f"{'0' * 32}.pack").write_bytes(b"left by a kill")
    done = fsdask_command("compact", archive)
    assert (done.returncode, "It now takes" in done.stderr) == (0, True)
    [pack] = archive.glob("parts/*")
    assert contents(archive) == contents(grown)
    assert fsdask.verify(archive) == []
    assert_same_results(grown, archive)
    assert_same_answers(fsdask.open_results(grown), opened_before)
    fsdask.compact(archive)
    assert list(archive.glob("parts/*")) == [pack]
    fsdask.run(study(), archive, client)
    assert executed.take() == {}


def test_merging_a_compacted_source_again_copies_nothing(archive, tmp_path):
    fsdask.merge(archive, tmp_path / "merged")
    before = files_in(tmp_path / "merged/parts")
    fsdask.compact(archive)
    fsdask.merge(archive, tmp_path / "merged")
    assert files_in(tmp_path / "merged/parts") == before


def test_a_minimal_archive_answers_grows_and_is_restored(grown, archive, client, tmp_path):
    fsdask.compact(archive, minimal=True)
    assert not [*archive.glob("results.zarr/datasets/*/*"), *archive.glob("*/permutations/*/*")]
    assert fsdask.verify(archive) == []
    assert_same_answers(fsdask.open_results(grown), fsdask.open_results(archive))
    xr.testing.assert_equal(stored(grown), stored(archive))

    full = shutil.copytree(grown, tmp_path / "full")
    for each in (archive, full):
        fsdask.run(study(algorithms=["mrmr"]), each, client, fuse=True)
    assert not list(archive.glob("results.zarr/datasets/*/*"))
    assert fsdask.verify(archive, repair=True) == []
    assert_same_results(full, archive)
    assert fsdask.verify(archive) == []


def test_what_is_dropped_is_as_if_it_had_never_run(archive, client, tmp_path):
    before = files_in(archive / "parts")
    assert fsdask.drop(archive, "relieff") == ["relieff[neighbors=2]", "relieff[neighbors=3]"]
    assert fsdask.drop(archive, "again") == ["again"]
    assert fsdask.drop(archive, "sca*") == ["scaled"]
    assert fsdask_command("drop", archive, "1nn").returncode == 0
    assert sum(map(len, files_in(archive / "parts").values())) == sum(map(len, before.values()))
    rest = study(datasets={"d": (X, Y)}, algorithms=["f_statistic"], classifiers=["svm"])
    expected = fsdask.run(rest, tmp_path / "rest", client, fuse=True)
    assert_same_answers(expected, fsdask.open_results(archive))

    fsdask.merge(archive, tmp_path / "merged")
    fsdask.compact(archive)
    for each in (archive, tmp_path / "merged"):
        assert contents(each) == contents(tmp_path / "rest")
        assert_same_answers(expected, fsdask.open_results(each))
        assert fsdask.verify(each) == []


def test_a_rerun_brings_back_what_was_dropped_until_it_is_compacted(
    grown, archive, client, executed
):
    fsdask.drop(archive, "f_statistic")
    assert_same_answers(fsdask.open_results(grown), fsdask.run(study(), archive, client))
    assert executed.take() == {}
    fsdask.drop(archive, "f_statistic")
    fsdask.compact(archive)
    assert_same_answers(fsdask.open_results(grown), fsdask.run(study(), archive, client, fuse=True))
    assert {key[1] for key in executed.take()["trial"]} == {"f_statistic"}


def test_compacting_frees_what_was_replaced(client, tmp_path):
    fsdask.run(small_study(), tmp_path / "a", client, fuse=True)
    for archive in ("a", "b"):
        fsdask.run(small_study(seed=5), tmp_path / archive, client, fuse=True, replace="d")
    assert contents(tmp_path / "a") != contents(tmp_path / "b")
    fsdask.compact(tmp_path / "a")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert_same_results(tmp_path / "b", tmp_path / "a")


def test_a_drop_that_is_unclear_or_would_leave_nothing_is_refused(client, tmp_path):
    both = small_study(algorithms={"svm": {"selector": "svm_rfe"}, "mrmr": {}}, classifiers=["svm"])
    fsdask.run(both, tmp_path, client, fuse=True)
    before = files_in(tmp_path)
    for label, message in {
        "svm": "--kind algorithm or --kind classifier",
        "mrnr": "Did you mean 'mrmr'",
        "d": "would leave no dataset",
    }.items():
        with pytest.raises(fsdask.ArchiveError, match=message):
            fsdask.drop(tmp_path, label)
    assert files_in(tmp_path) == before
    fsdask.drop(tmp_path, "svm", kind="algorithm")
    accuracy = fsdask.open_results(tmp_path).accuracy()
    assert (list(accuracy["algorithm"]), list(accuracy["classifier"])) == (["mrmr"], ["svm"])
    with pytest.raises(fsdask.ArchiveError, match="dropped already"):
        fsdask.drop(tmp_path, "svm", kind="algorithm")


def test_repeating_a_drop_reaches_no_further(archive, client):
    fsdask.run(study(algorithms=["relieff"]), archive, client, fuse=True)
    assert fsdask.drop(archive, "relieff") == ["relieff"]
    with pytest.raises(fsdask.ArchiveError, match="dropped already"):
        fsdask.drop(archive, "relieff")


def test_labels_that_are_not_published_yet_change_no_answer(grown, archive, tmp_path):
    larger = study(algorithms=["mrmr"], classifiers=["svm", "random_forest"], k=[2, 3])
    Writer(open_storage(archive), larger).begin()
    results, expected = fsdask.open_results(archive), fsdask.open_results(grown)
    pd.testing.assert_frame_equal(results.to_frame(), expected.to_frame())
    assert str(results.compare()) == str(expected.compare())
    fsdask.write_report(results, tmp_path / "report.html")


def test_compacting_is_refused_while_a_run_is_alive(archive):
    LogAppender(LogState.open(open_storage(archive))).begin({})
    before = files_in(archive)
    with pytest.raises(fsdask.ArchiveError, match="in use by a run"):
        fsdask.compact(archive)
    assert files_in(archive) == before


def test_compacting_gives_way_to_a_run_that_starts(grown, archive, client, executed, monkeypatch):
    fsdask.drop(archive, "f_statistic")
    remove = Repacker.remove

    def run_and_remove(repacker, parts):
        fsdask.run(study(), archive, client)
        remove(repacker, parts)

    monkeypatch.setattr(Repacker, "remove", run_and_remove)
    with pytest.raises(fsdask.RunError, match="Nothing is lost"):
        fsdask.compact(archive)
    assert contents(archive) == contents(grown)
    assert executed.take() == {}


def test_compacting_keeps_a_damaged_pack_until_it_is_given_up(grown, archive, client):
    log = LogState.open(open_storage(archive))
    part = next(part for part in log.listed if part.owner.startswith("results/"))
    damage(archive, part)
    with pytest.raises(fsdask.ArchiveError, match=f"{part.file} is damaged.*--repair"):
        fsdask.compact(archive)
    assert (archive / part.path).exists()
    fsdask.verify(archive, repair=True)
    fsdask.compact(archive)
    assert not (archive / part.path).exists()
    fsdask.run(study(), archive, client, fuse=True)
    assert fsdask.verify(archive) == []
    assert_same_results(grown, archive)
