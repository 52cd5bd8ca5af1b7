"""Checkpoints, pruning and packs, under writers and readers that fall behind."""

import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import numpy as np
import pytest
from support import files_in, small_study

import fsdask
from fsdask.archive import packs
from fsdask.archive.log import entries
from fsdask.archive.log.appender import LogAppender
from fsdask.archive.log.state import LogState
from fsdask.archive.log.summary import Summary
from fsdask.archive.parts import NewPart, new_part
from fsdask.archive.repacking import tidy
from fsdask.archive.storage.locations import open_storage


def opened(archive):
    return LogState.open(open_storage(archive))


def writer_of(archive):
    appender = LogAppender(opened(archive))
    appender.begin({})
    return appender


def store(appender, *numbers, owner="numbers"):
    for number in numbers:
        appender.store([new_part(owner, {"n": np.array(number)}, {})])


def numbers_in(log, owner="numbers"):
    return [arrays["n"].item() for arrays in log.read(owner)]


def test_a_checkpoint_holds_all_that_the_entries_add_up_to(client, tmp_path):
    fsdask.run(small_study(permutations=1), tmp_path / "a", client, fuse=True)
    fsdask.merge(tmp_path / "a", tmp_path / "b")
    writer_of(tmp_path / "b").append(lambda: {"lost": {"name": "owner"}, "minimal": True})
    log = opened(tmp_path / "b")
    assert log.newest_checkpoint == 0
    restored = Summary()
    restored.restore(json.loads(json.dumps(log.as_json())))
    for name, value in vars(restored).items():
        ours, theirs = (vars(v) if name == "listed" else v for v in (value, getattr(log, name)))
        assert ours == theirs, name


def test_writers_that_fall_behind_the_pruning_lose_nothing(tmp_path):
    chance = random.Random(0)
    writers = [writer_of(tmp_path) for _ in range(3)]
    reader = opened(tmp_path)
    written = 0
    for burst in (1, 90, 3, 1, 40, 70, 1, 2):
        store(chance.choice(writers), *range(written, written + burst))
        written += burst
        if chance.random() < 0.5:
            reader.refresh()
            assert numbers_in(reader) == list(range(written))
    assert numbers_in(opened(tmp_path)) == list(range(written))
    assert not (tmp_path / "log/00000005.json").exists()
    assert len(list(tmp_path.glob("log/*"))) < 70


def test_a_reader_ignores_an_entry_that_reused_a_pruned_number(tmp_path):
    writer, late = writer_of(tmp_path), writer_of(tmp_path)
    reader = opened(tmp_path)
    store(writer, *range(70))
    entry = {"run": late.run, "time": "2020-01-01T00:00:00+00:00", "minimal": True}
    assert not late.log.try_append(entry)
    assert (tmp_path / "log/00000002.json").exists()
    reader.refresh()
    assert not reader.is_minimal
    assert numbers_in(reader) == list(range(70))


def test_writers_at_once_each_get_every_part_listed_once(tmp_path):
    def write(index):
        store(writer_of(tmp_path), *range(25), owner=f"writer {index}")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(6)))
    log = opened(tmp_path)
    assert [numbers_in(log, f"writer {index}") for index in range(6)] == [list(range(25))] * 6


def test_an_entry_whose_answer_was_lost_is_logged_once(bucket, link):
    writer = writer_of(bucket)
    length = writer.log.length
    link.lose_response("PUT", "log/")
    writer.append(dict)
    assert [path for method, path in link.take() if method == "PUT"].count(
        f"/{bucket.removeprefix('s3://')}/{entries.entry_name(length)}"
    ) == 2
    assert opened(bucket).length == length + 1


@pytest.fixture(scope="module")
def long_log(client, tmp_path_factory):
    archive = tmp_path_factory.mktemp("long")
    fsdask.run(small_study(), archive, client, fuse=True)
    writer = writer_of(archive)
    store(writer, *range(70))
    writer.end()
    fsdask.verify(archive, repair=True)
    return archive


@pytest.mark.parametrize("which", ["newest checkpoint", "older checkpoint", "entry between them"])
def test_a_spare_file_of_the_log_can_be_lost_and_repaired(long_log, tmp_path, which):
    archive = shutil.copytree(long_log, tmp_path / "a")
    older, newest = entries.list_files(open_storage(archive)).checkpoints
    name = {
        "newest checkpoint": entries.checkpoint_name(newest),
        "older checkpoint": entries.checkpoint_name(older),
        "entry between them": entries.entry_name(older),
    }[which]
    content = bytearray((archive / name).read_bytes())
    content[len(content) // 2] ^= 1
    (archive / name).write_bytes(content)
    assert numbers_in(opened(archive)) == list(range(70))
    assert fsdask.verify(archive, repair=True) == [f"{name} is missing or damaged."]
    assert fsdask.verify(archive) == []


@pytest.mark.parametrize("harm", ["empty", "delete"])
def test_a_log_without_a_checkpoint_to_start_from_is_refused(long_log, tmp_path, client, harm):
    archive = shutil.copytree(long_log, tmp_path / "a")
    for path in archive.glob("log/*.gz"):
        path.unlink() if harm == "delete" else path.write_bytes(b"")
    before = files_in(archive)
    with pytest.raises(fsdask.ArchiveError, match=r"checkpoint.*Restore"):
        fsdask.run(small_study(), archive, client)
    assert files_in(archive) == before


def test_a_reader_follows_parts_through_several_moves(tmp_path):
    writer = writer_of(tmp_path)
    store(writer, *range(10))
    reader = opened(tmp_path)
    tidy(writer)
    assert len(list(tmp_path.glob("parts/*"))) == 1
    store(writer, *range(10, 20))
    tidy(writer)
    assert numbers_in(reader) == list(range(10))
    assert numbers_in(opened(tmp_path)) == list(range(20))
    assert not reader.damaged


def test_parts_of_any_size_come_back_from_packs(tmp_path):
    rng = np.random.default_rng(0)
    sizes = [*rng.integers(1, 2**18, 60), 2**18, 2**18 + 1, packs.PACK_BYTES + 1, 1]
    contents = [rng.bytes(size) for size in rng.permutation(sizes)]
    parts = [NewPart("bytes", each, {}, sha256(each).hexdigest()) for each in contents]
    writer_of(tmp_path).store(parts)
    stored = [content for _, content in opened(tmp_path).contents("bytes")]
    assert stored == [part.content for part in parts]
    assert len(list(tmp_path.glob("parts/*"))) <= 3


def test_a_pack_that_a_compaction_took_for_a_leftover_is_written_again(client, tmp_path):
    fsdask.run(small_study(), tmp_path, client, fuse=True)
    frozen = writer_of(tmp_path)
    frozen.end()  # so that it does not look alive
    put, compactions = frozen.log.storage.put, []

    def put_and_freeze(*arguments, **keywords):
        put(*arguments, **keywords)
        if not compactions:
            compactions.append(fsdask.compact(tmp_path))

    frozen.log.storage.put = put_and_freeze
    store(frozen, 7)
    assert numbers_in(opened(tmp_path)) == [7]
