"""results.zarr is written a change at a time, and must still be what the parts say."""

import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from archive.made_up_runs import (
    Killed,
    Watched,
    assert_shows_the_parts,
    begin,
    groups_in,
    resumed,
    store,
    trials_in_parts,
)
from support import damage, files_in, signal_data, small_study, stored

import fsdask
from fsdask.archive import packs
from fsdask.archive.end_of_run import publish_and_end
from fsdask.archive.log import group_axes
from fsdask.archive.log.appender import LogAppender
from fsdask.archive.log.state import LogState
from fsdask.archive.maintenance.status import read_status
from fsdask.archive.part_members import members_of
from fsdask.archive.published import part_tables, zarr_metadata
from fsdask.archive.published.publisher import Publisher, in_memory
from fsdask.archive.published.root import is_published
from fsdask.archive.storage.folder import Folder

NESTED, NOT_NESTED = ["f_statistic", "relieff", "random"], ["kmeans_groups"]


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(zarr_metadata, "_LABELS_TOGETHER", 2)
    monkeypatch.setattr(zarr_metadata, "_BYTES_PER_CHUNK", 4000)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def tiny(seed):
    return signal_data(seed, n=12, p=20)


def study_of(n_datasets, **changes):
    return small_study(datasets={f"d{seed}": tiny(seed) for seed in range(n_datasets)}, **changes)


def finished(folder, study, rng, replace=()):
    """Return the names of the files that publishing wrote."""
    writer, storage = begin(folder, study, replace), Watched(folder)
    publisher = resumed(storage)
    publisher.publish()
    store(writer, study, rng)
    assert publisher.finish(None)
    writer.appender.end()
    return [name.removeprefix("results.zarr/") for name in storage.written]


def published_files(folder):
    top = folder / "results.zarr"
    return {path.relative_to(top).as_posix(): content for path, content in files_in(top).items()}


def assert_as_from_scratch(folder):
    fresh = folder.with_name("fresh")
    shutil.copytree(folder, fresh, ignore=lambda *_: ["results.zarr"])
    Publisher(Folder(fresh)).publish()
    assert published_files(folder) == published_files(fresh)
    shutil.rmtree(fresh)


def groups_written(names):
    return {"/".join(name.split("/")[:2]) for name in names if name.count("/") > 1}


def random_study(rng):
    """A study, and its labels. What a label stands for is random too."""

    def some(labels, meanings):
        chosen = rng.choice(len(labels), rng.integers(1, 3), replace=False)
        changed = (each + (rng.random() < 0.15) for each in chosen)
        return {
            labels[i]: meanings[j % len(meanings)] for i, j in zip(chosen, changed, strict=True)
        }

    keys = {
        "datasets": some("abc", [tiny(0), tiny(1)]),
        "algorithms": some("pqrs", [*NOT_NESTED, *NESTED[:2]]),
        "classifiers": some("xyz", [{"classifier": "svm"}, {"classifier": "1nn"}]),
    }
    study = fsdask.Study(
        **keys,
        k=sorted(rng.choice([1, 2, 3, 5], 2, replace=False).tolist()),
        resampling={"repeats": int(rng.choice([1, 2, 12], p=[0.4, 0.4, 0.2])), "folds": 2},
        permutations=int(rng.choice([0, 0, 0, 3])),
        keep_rankings=bool(rng.integers(2)),
    )
    return study, [label for each in keys.values() for label in each]


@pytest.mark.parametrize("seed", range(4))
def test_any_sequence_of_runs_shows_what_the_parts_hold(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(zarr_metadata, "_LABELS_TOGETHER", 2)
    monkeypatch.setattr(group_axes, "_FEW_OTHER_GROUPS", seed // 2)
    if seed % 2:  # the arrays of a group then differ in how many rows a chunk holds
        monkeypatch.setattr(zarr_metadata, "_BYTES_PER_CHUNK", 4000)
    rng, folder = np.random.default_rng(seed), tmp_path / "archive"
    for _ in range(5):
        study, labels = random_study(rng)
        writer, storage = begin(folder, study, replace=labels), Watched(folder)
        if rng.random() < 0.3:
            storage.die_after(rng.integers(80))
        with suppress(Killed):
            publisher = resumed(storage)
            for _ in range(3):
                if rng.random() < 0.6:
                    publisher.publish()
                store(writer, study, rng, share=rng.choice([0.05, 0.6]), trouble=0.2)
            publish_and_end(writer.appender, publisher)
            assert_as_from_scratch(folder)
    log = LogState.open(Folder(folder))
    last = LogAppender(log)
    last.begin({})
    publish_and_end(last, resumed(Folder(folder)))
    assert_as_from_scratch(folder)
    assert_shows_the_parts(folder)
    assert fsdask.verify(folder) == []

    cells, failures = Counter(), Counter()
    for dataset, number, algorithm, _, values, error in trials_in_parts(log):
        pair = dataset.label, algorithm.label
        cells.update((*pair, each) for key, each in values.items() if key[0] == "status")
        if error:
            failures[*pair, error if number is None else f"on permuted labels, {error}"] += 1
    status = read_status(Folder(folder))
    assert {tuple(row[:3]): row[3] for row in status.failures.to_numpy()} == failures
    assert cells == Counter(
        {
            (row.dataset, row.algorithm, state): count
            for row in status.cells.itertuples()
            for state, count in {1: row.pending, 2: row.done, 3: row.failed}.items()
        }
    )


def test_chunks_may_end_anywhere_and_nothing_need_stay_cached(
    tmp_path, rng, small_chunks, monkeypatch
):
    monkeypatch.setattr(zarr_metadata, "_BYTES_PER_CHUNK", 120)
    monkeypatch.setattr(part_tables, "_LONG_ROW", 10)  # so rankings are long, and selections short
    monkeypatch.setattr(part_tables, "_SMALL_COLUMNS_BYTES", 0)
    monkeypatch.setattr(part_tables, "_BULKY_COLUMNS_BYTES", 0)
    study = study_of(1, k=[2, 5], resampling={"repeats": 2, "folds": 2})
    writer, publisher = begin(tmp_path, study), Publisher(Folder(tmp_path))
    for _ in range(2):
        store(writer, study, rng, share=0.6, trouble=0.2)
        publisher.publish()
    assert_shows_the_parts(tmp_path)
    np.testing.assert_array_equal(groups_in(tmp_path)["datasets/0"]["X"], tiny(0)[0])


def store_previewed(folder, study, publisher, rng):
    writer = begin(folder, study)
    append = writer.appender.store

    def preview_and_append(parts):
        parts = list(parts)
        for part in parts:
            publisher.preview(part)
        append(parts)

    writer.appender.store = preview_and_append
    store(writer, study, rng)


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_previewed_part_is_published_as_any_other(tmp_path, rng, is_damaged):
    folder = tmp_path / "archive"
    publisher = Publisher(Folder(folder))
    store_previewed(folder, study_of(1), publisher, rng)
    if is_damaged:
        damage_scores(folder)
    publisher.publish()
    assert_as_from_scratch(folder)
    assert (stored(folder)["status"] == 1).any() == is_damaged


def test_a_lost_pack_of_many_datasets_makes_a_pass_start_again_only_once(tmp_path, rng):
    storage = Watched(tmp_path)
    publisher = Publisher(storage)
    store_previewed(tmp_path, study_of(20), publisher, rng)
    results = [each for each in LogState.open(storage).listed if each.owner.startswith("results/")]
    storage.delete([each.path for each in results])
    publisher.publish()
    assert max(Counter(storage.written).values()) <= 2
    assert (stored(tmp_path)["status"] == 1).all()


def test_a_part_damaged_between_passes_leaves_no_done_cell_without_values(
    tmp_path, rng, monkeypatch
):
    monkeypatch.setattr(part_tables, "_BULKY_COLUMNS_BYTES", 0)
    monkeypatch.setattr(packs, "_SMALL_PART_BYTES", 0)  # so that no pack is cached
    folder, study = tmp_path / "archive", study_of(1)
    writer, publisher = begin(folder, study), Publisher(Folder(folder))
    store(writer, study, rng, share=0.5)
    publisher.publish()
    damage_scores(folder)
    store(writer, study, rng)
    publisher.publish()
    assert_as_from_scratch(folder)


def damage_scores(folder):
    """Those in the first part that holds results."""
    log = LogState.open(Folder(folder))
    results = [each for each in log.listed if each.owner.startswith("results/")]
    part, content = next(log.contents_of(results))
    damage(folder, part, at=members_of(content)["scores.scores"].stop - 2)


def test_entries_that_arrive_during_a_pass_are_fetched_once(tmp_path, rng, monkeypatch):
    writer = begin(tmp_path, study_of(1))
    log = LogState.open(Folder(tmp_path))
    store(writer, study_of(1), rng)
    assert not log.has_unread_replacement()
    with monkeypatch.context() as patch:
        patch.setattr(log.storage, "read", lambda name: pytest.fail(f"{name} was read again"))
        assert not log.has_unread_replacement()
    begin(tmp_path, small_study(datasets={"d0": tiny(1)}), replace=["d0"])
    assert log.has_unread_replacement()
    assert log.has_unread_replacement()


def test_adding_an_algorithm_to_one_dataset_writes_few_files(tmp_path, rng):
    finished(tmp_path, study_of(20), rng)
    written = finished(tmp_path, small_study(datasets={"d7": tiny(7)}, algorithms=NESTED[:2]), rng)
    assert groups_written(written) == {"datasets/7"}
    assert len(written) <= 42
    assert fsdask.verify(tmp_path) == []


@pytest.mark.parametrize("n_datasets", [4, 5])
def test_xarray_opens_one_tree_if_the_archive_is_small_or_compacted(n_datasets, tmp_path, rng):
    finished(tmp_path, study_of(n_datasets), rng)
    finished(tmp_path, small_study(datasets={"d1": tiny(1)}, algorithms=NESTED[:2], k=[7]), rng)
    if n_datasets == 5:
        assert 7 not in xr.open_groups(tmp_path / "results.zarr")["/datasets/0"]["k"]
        fsdask.compact(tmp_path)
    tree = xr.open_datatree(tmp_path / "results.zarr")
    assert (tree["datasets/0"]["predictions"].sel(k=7) == -1).all()
    assert fsdask.verify(tmp_path) == []


def test_adding_a_dataset_reads_and_writes_nothing_of_those_in_other_chunks(
    tmp_path, rng, small_chunks, monkeypatch
):
    finished(tmp_path, study_of(4), rng)
    owners, contents_of = [], LogState.contents_of

    def noted(log, parts):
        owners.extend(part.owner for part in parts)
        return contents_of(log, parts)

    begin(tmp_path, study_of(5))
    with monkeypatch.context() as patch:
        patch.setattr(LogState, "contents_of", noted)
        resumed(storage := Watched(tmp_path)).publish()
    new = LogState.open(storage).bindings["dataset"]["d4"]
    assert {owner.split("/")[1] for owner in owners} == {new.key, new.about["data_key"]}
    names = [name.removeprefix("results.zarr/") for name in storage.written]
    assert groups_written(names) == {"datasets/4"}


def test_a_later_pass_writes_only_the_chunks_of_the_new_splits(tmp_path, rng, small_chunks):
    study = study_of(1, resampling={"repeats": 32})
    writer, storage = begin(tmp_path, study), Watched(tmp_path)
    publisher = Publisher(storage)
    store(writer, study, rng, repeats=range(31))
    publisher.publish()
    assert sum("/weights/0" in name for name in storage.written) == 4
    storage.written.clear()
    store(writer, study, rng, repeats=[31])
    publisher.publish()
    assert [name for name in storage.written if "weights" in name] == [
        "results.zarr/datasets/0/weights/0.3.0.0"
    ]
    assert_shows_the_parts(tmp_path)


def test_a_replacement_rewrites_only_the_groups_that_it_touches(tmp_path, rng):
    finished(tmp_path, study_of(3), rng)
    finished(tmp_path, study_of(1, algorithms={"a": "relieff"}), rng)
    written = finished(tmp_path, study_of(1, algorithms={"a": "random"}), rng, replace=["a"])
    assert groups_written(written) == {"datasets/0"}
    assert_shows_the_parts(tmp_path)


def test_files_are_written_in_the_order_that_readers_rely_on(tmp_path, rng):
    study = study_of(2)
    store(begin(tmp_path, study), study, rng)
    Publisher(storage := Watched(tmp_path)).publish()
    stages = [2 if "zarr.json" in name else "/status/" in name for name in storage.written]
    assert stages == sorted(stages)
    assert set(stages) == {0, 1, 2}
    assert storage.written[-1] == "results.zarr/zarr.json"


def test_what_a_killed_run_left_over_newer_chunks_is_put_right(tmp_path, rng):
    folder = tmp_path / "archive"
    finished(folder, study_of(5), rng)
    stale = study_of(1, algorithms=NESTED[:2])
    first_entry = LogState.open(Folder(folder)).length
    begin(folder, stale)  # and it never ends
    resumed(Folder(folder)).publish()
    old = published_files(folder)
    finished(folder, study_of(1, algorithms=NESTED, k=[1, 2, 5]), rng)
    for name in old.keys() - {"zarr.json"}:
        (folder / "results.zarr" / name).write_bytes(old[name])
    assert fsdask.verify(folder)

    storage = Watched(folder)
    assert resumed(storage).finish(first_entry)
    assert_as_from_scratch(folder)
    names = [name.removeprefix("results.zarr/") for name in storage.written]
    assert groups_written(names) == {"datasets/0"}


def test_groups_in_memory_are_those_on_disk(tmp_path, rng):
    finished(tmp_path, study_of(2, permutations=2), rng)
    log, groups = LogState.open(Folder(tmp_path)), groups_in(tmp_path)
    wanted = {"": (None, False), "datasets/1": ("d1", False), "permutations/1": ("d1", True)}
    for path, arguments in wanted.items():
        found = xr.open_zarr(in_memory(log, *arguments), chunks=None)
        xr.testing.assert_identical(found, groups[path])


def test_a_chunk_where_there_should_be_none_is_damage(tmp_path, rng, small_chunks):
    finished(tmp_path, study_of(2), rng)
    begin(tmp_path, study_of(3))
    resumed(Folder(tmp_path)).publish()
    seconds = tmp_path / "results.zarr/seconds"
    shutil.copy(seconds / "0.0.0.0", seconds / "1.0.0.0")
    assert fsdask.verify(tmp_path) == ["results.zarr/seconds does not match the parts."]


def test_strays_are_removed_and_nothing_else(tmp_path, rng):
    finished(tmp_path, study_of(1), rng)
    before = set(tmp_path.rglob("*"))
    for name in ("seconds/.abc", "seconds/c.0.0.0.0", "seconds/9.0.0.0", "datasets/5/X/0.0"):
        path = tmp_path / "results.zarr" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"left over")
    assert fsdask.verify(tmp_path) == []
    resumed(Folder(tmp_path)).remove_strays()
    assert set(tmp_path.rglob("*")) == before


@pytest.fixture
def format_1(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "formats/format_1.zip", tmp_path / "archive")
    return tmp_path / "archive"


def test_damage_is_found_in_format_1(format_1):
    for name in ("accuracy/c.0.0.0.0.0.0", "datasets/1/ranking/c.0.0.0.0", "status/zarr.json"):
        (format_1 / "results.zarr" / name).unlink()
    assert {fault.split()[0] for fault in fsdask.verify(format_1)} == {
        f"results.zarr/{name}" for name in ("accuracy", "datasets/1/ranking", "status/zarr.json")
    }


def test_a_migration_can_be_killed_anywhere_and_shows_the_same_values(format_1):
    before = {path: group.load() for path, group in groups_in(format_1).items()}
    log = LogState.open(Folder(format_1))
    appender = LogAppender(log)
    appender.begin({})
    # Among the chunks, among the documents, and as the old chunks are deleted.
    for is_fatal in (
        lambda name: "/scores/" in name,
        lambda name: name.endswith("datasets/1/zarr.json"),
        lambda name: "/status/c." in name,
    ):
        storage = Watched(format_1)
        storage.die_at(is_fatal)
        with pytest.raises(Killed):
            resumed(storage).publish()
        assert not is_published(log)
        for path, group in before.items():
            found = xr.open_zarr(format_1 / "results.zarr", group=path, chunks=None)
            xr.testing.assert_equal(found, group)
    resumed(Folder(format_1)).publish()
    assert is_published(log)
    assert_as_from_scratch(format_1)
