"""Job arrays: shards that write to one archive, or each to its own."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import (
    assert_same_answers,
    assert_same_results,
    files_in,
    fsdask_command,
    signal_data,
    small_study,
    stored,
)

import fsdask
from fsdask.archive.log.state import LogState
from fsdask.archive.storage.locations import open_storage

pytestmark = pytest.mark.filterwarnings("ignore:.*not shown yet:fsdask.FsdaskWarning")

X, Y = signal_data(1)
STUDY = small_study(
    datasets={"d": signal_data(), "e": {"data": X, "y": Y, "preprocess": ["standardise"]}},
    algorithms=["f_statistic", "random"],
    permutations=1,
)


@pytest.fixture(scope="module")
def single(client, tmp_path_factory):
    archive = tmp_path_factory.mktemp("single")
    fsdask.run(STUDY, archive, client, fuse=True)
    return archive


def run_shard(archive, client, *shard):
    return fsdask.run(STUDY, archive, client, shard=shard, fuse=True, progress=False)


def stored_records(archive):
    """How many records each owner has, and how many copies of each input there are."""
    log = LogState.open(open_storage(archive))
    counts = Counter()
    for owner in log.owners():
        for arrays in log.read(owner):
            rows = [len(arrays[name]) for name in arrays if name.endswith(".split")]
            counts[owner] += sum(rows) or 1
    return counts


def publishers(archive):
    activity = LogState.open(open_storage(archive)).activity.values()
    return sum(each.publishes_from is not None for each in activity)


@pytest.mark.parametrize(("medium", "count"), [("disk", 16), ("s3", 4)])
def test_shards_at_once_compute_nothing_twice(single, client, tmp_path, request, medium, count):
    archive = tmp_path if medium == "disk" else request.getfixturevalue("bucket")
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(lambda index: run_shard(archive, client, index, count), range(count)))
    assert stored_records(archive) == stored_records(single)
    assert_same_results(single, archive)
    assert publishers(archive) <= 2  # the first may have had the archive to itself
    assert fsdask.verify(archive) == []


def test_a_plain_run_finishes_what_a_lost_shard_left(single, client, tmp_path):
    for index in (0, 1, 3):
        results = run_shard(tmp_path, client, index, 4)
    cells = results.status().cells[["done", "pending"]].sum()
    assert cells["pending"] == pytest.approx(cells.sum() / 4, abs=4)
    assert publishers(tmp_path) == 1
    before = files_in(tmp_path)
    run_shard(tmp_path, client, 1, 4)
    assert files_in(tmp_path) == before

    runs = fsdask.run(STUDY, tmp_path, client, fuse=True).runs()
    assert runs["shard"].tolist() == ["0/4", "1/4", "3/4", ""]
    assert runs["cells"].iloc[-1] == cells["pending"]
    assert stored_records(tmp_path) == stored_records(single)
    assert_same_results(single, tmp_path)


def test_shards_with_archives_of_their_own_merge_into_a_single_run(single, client, tmp_path):
    archives = [tmp_path / str(index) for index in range(3)]
    for index, archive in enumerate(archives):
        run_shard(archive, client, index, 3)
    done = [stored(archive)["status"] == 2 for archive in archives]
    assert (sum(done) == 1).all()
    fsdask.merge(archives, tmp_path / "all")
    assert stored_records(tmp_path / "all") == stored_records(single)
    assert_same_results(single, tmp_path / "all")
    assert_same_answers(fsdask.open_results(single), fsdask.open_results(tmp_path / "all"))


@pytest.mark.parametrize("shard", [(4, 4), (-1, 4), (0, 0), (0.5, 2), "0/4", 3, (0, 1, 2)])
def test_a_shard_that_is_not_one_is_refused(shard, tmp_path):
    with pytest.raises(fsdask.StudyError, match="i from 0 to n - 1"):
        fsdask.run(STUDY, tmp_path / "a", shard=shard)
    assert not (tmp_path / "a").exists()


def test_the_command_refuses_a_shard_that_counts_from_one(tmp_path):
    done = fsdask_command("run", "study.toml", "--archive", "a", "--shard", "16/16", cwd=tmp_path)
    assert (done.returncode, "15/16 the last" in done.stderr) == (2, True)
