import json
import shutil

import pytest
from support import assert_same_results, files_in, fsdask_command, small_study, stored

import fsdask

STUDY = small_study(algorithms=["f_statistic", "relieff"])


@pytest.fixture(scope="module")
def intact(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("intact")
    fsdask.run(STUDY, folder, client)
    return folder


@pytest.fixture
def archive(intact, tmp_path):
    return shutil.copytree(intact, tmp_path / "archive")


def first_part(archive, kind):
    entries = [json.loads(path.read_text())["entry"] for path in sorted(archive.glob("log/*.json"))]
    parts = [part for entry in entries for part in entry.get("parts", [])]
    return next(part for part in parts if part["owner"].startswith(kind))


def part_of(archive, kind):
    """The pack that holds the first part of a kind."""
    return archive / "parts" / first_part(archive, kind)["file"]


def flip_a_bit(path, at=None):
    content = bytearray(path.read_bytes())
    content[at or len(content) // 2] ^= 1
    path.write_bytes(content)


def truncate(path):
    path.write_bytes(path.read_bytes()[:20])


def delete(path):
    path.unlink()


@pytest.mark.parametrize("kind", ["results", "data", "splits"])
@pytest.mark.parametrize("word", ["damaged", "missing"])
def test_a_bad_part_is_named_and_made_again(intact, archive, client, executed, kind, word):
    pack, part = part_of(archive, kind), first_part(archive, kind)
    if word == "missing":
        delete(pack)
    else:
        flip_a_bit(pack, at=part["offset"] + part["size"] // 2)
    before = files_in(archive)
    [fault] = fsdask.verify(archive)
    assert f"{pack.name} is {word}" in fault
    assert f"{kind} of " in fault
    assert files_in(archive) == before

    with pytest.warns(fsdask.FsdaskWarning, match=pack.name):
        fsdask.run(STUDY, archive, client)
    recomputed = {key[1] for key in executed.take().get("select", [])}
    assert len(recomputed) == fault.count("results of")
    if word == "damaged":
        assert len(recomputed) == (kind == "results")  # the rest of the pack still counts
    assert fsdask.verify(archive) == []
    assert_same_results(intact, archive)


def test_repair_turns_the_cells_of_a_bad_part_pending(archive):
    delete(part_of(archive, "results"))
    assert len(fsdask.verify(archive, repair=True)) == 1
    assert fsdask.verify(archive) == []
    cells = stored(archive)
    assert (cells["status"] == 1).any()
    assert (cells["accuracy"].isnull() == (cells["status"] == 1)).all()


def test_a_deleted_results_zarr_is_rebuilt(intact, archive):
    shutil.rmtree(archive / "results.zarr")
    with pytest.raises(fsdask.ArchiveError, match="--repair"):
        fsdask.open_results(archive)
    found = fsdask_command("verify", archive)
    assert (found.returncode, "results.zarr is missing" in found.stdout) == (1, True)
    assert fsdask_command("verify", archive, "--repair").returncode == 0
    assert_same_results(intact, archive)


@pytest.mark.parametrize("harm", [flip_a_bit, truncate, delete])
@pytest.mark.parametrize("name", ["accuracy/0.*", "datasets/0/X/0.*", "selected/zarr.json"])
def test_damage_inside_results_zarr_is_found_and_repaired(intact, archive, name, harm):
    harm(next(archive.glob(f"results.zarr/{name}")))
    [fault] = fsdask.verify(archive, repair=True)
    assert name.removesuffix("/0.*") in fault
    assert fsdask.verify(archive) == []
    assert_same_results(intact, archive)


def test_a_query_refuses_a_damaged_chunk(archive):
    flip_a_bit(next(archive.glob("results.zarr/accuracy/0.*")))
    with pytest.raises(fsdask.ArchiveError, match="--repair"):
        fsdask.open_results(archive).accuracy()


def test_a_query_says_when_it_lags_and_writes_nothing(intact, archive, client):
    fsdask.run(small_study(algorithms=["mrmr"]), archive, client)
    shutil.rmtree(archive / "results.zarr")
    shutil.copytree(intact / "results.zarr", archive / "results.zarr")
    before = files_in(archive)
    with pytest.warns(fsdask.FsdaskWarning, match="not shown yet"):
        fsdask.open_results(archive).accuracy()
    assert files_in(archive) == before
    assert fsdask.run(STUDY, archive, client).accuracy(algorithm="mrmr").notnull().all()


def test_a_log_that_lost_its_end_is_refused_until_its_results_are_let_go(intact, archive, client):
    for path in sorted(archive.glob("log/*"))[2:]:
        path.unlink()
    with pytest.raises(fsdask.ArchiveError, match="the log has 2 entries"):
        fsdask.verify(archive, repair=True)
    shutil.rmtree(archive / "results.zarr")
    fsdask.run(STUDY, archive, client)
    assert fsdask.verify(archive) == []
    assert_same_results(intact, archive)


@pytest.mark.parametrize("kind", ["results", "data"])
def test_a_part_that_comes_back_counts_again(intact, archive, client, executed, tmp_path, kind):
    part = part_of(archive, kind)
    part.rename(tmp_path / "away")
    fsdask.verify(archive, repair=True)
    assert bool(fsdask.verify(archive)) == (kind == "data")
    (tmp_path / "away").rename(part)
    fsdask.run(STUDY, archive, client)
    assert executed.take() == {}
    assert_same_results(intact, archive)


def test_a_merge_that_leaves_a_part_behind_is_an_error(archive, tmp_path):
    flip_a_bit(part := part_of(archive, "results"), at=first_part(archive, "results")["offset"] + 9)
    with pytest.raises(fsdask.RunError, match=part.name):
        fsdask.merge(archive, tmp_path / "merged")
    assert set(stored(tmp_path / "merged")["status"].values.ravel()) == {1, 2}


def from_the_future(path):
    path.write_text(json.dumps({"format": 99, "shape": "unknown"}))


@pytest.mark.parametrize(
    ("harm", "number", "message"),
    [
        (flip_a_bit, 1, "00000001.json is damaged"),
        (delete, 1, "00000001.json is missing"),
        (from_the_future, 0, "format 99.*Upgrade fsdask"),
    ],
)
def test_a_log_that_cannot_be_read_is_refused_untouched(archive, client, harm, number, message):
    harm(archive / f"log/{number:08d}.json")
    before = files_in(archive)
    with pytest.raises(fsdask.ArchiveError, match=message):
        fsdask.run(STUDY, archive, client)
    with pytest.raises(fsdask.ArchiveError, match=message):
        fsdask.verify(archive, repair=True)
    assert files_in(archive) == before


def test_queries_refuse_a_newer_format(archive):
    from_the_future(archive / "log/00000000.json")
    with pytest.raises(fsdask.ArchiveError, match="Upgrade fsdask"):
        fsdask.open_results(archive)
