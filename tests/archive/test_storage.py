"""What every `Storage` promises, on a file system and on each kind of object store."""

import copy
import errno
import os
import pickle
import stat
from concurrent.futures import ThreadPoolExecutor

import azurite
import numpy as np
import pytest
import s3
import zarr
from deploy.processes import unavailable
from support import assert_same_results, small_study

import fsdask
from fsdask.archive.storage.locations import open_storage
from fsdask.archive.storage.uploads import PIECE_BYTES


@pytest.fixture(scope="module")
def azure_server(tmp_path_factory):
    if azurite.PROGRAM is None:
        unavailable("needs Azurite, which .ci/install-azurite installs")
    with azurite.server(tmp_path_factory.mktemp("azurite")) as endpoint:
        yield endpoint


@pytest.fixture(params=["folder", "s3", "gs", "az"])
def location(request, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("AZURE_", "GOOGLE_"))]:
        monkeypatch.delenv(name)
    if request.param == "folder":
        return str(tmp_path / "an archive")
    if request.param == "az":
        endpoint = request.getfixturevalue("azure_server")
        for name, value in azurite.environment(endpoint).items():
            monkeypatch.setenv(name, value)
        return f"{azurite.new_container(endpoint)}/an archive"
    bucket = request.getfixturevalue("bucket").removeprefix("s3://")
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", request.getfixturevalue("s3_server"))
    return f"{request.param}://{bucket}/an archive"


@pytest.fixture
def storage(location):
    return open_storage(location)


def test_files_are_read_as_they_were_last_put(storage):
    assert storage.read("a/b") is None
    for content in (b"first", b"", b"third"):
        storage.put("a/b", content, durable=True)
        assert storage.read("a/b") == content
    names = [f"many/{number}" for number in range(20)]
    for name in names[::3]:
        storage.put(name, name.encode())
    expected = [name.encode() if name in names[::3] else None for name in names]
    assert list(storage.read_many(names)) == expected


def test_a_file_of_several_pieces_arrives_whole(storage):
    content = np.random.default_rng(0).bytes(2 * PIECE_BYTES + 7)
    storage.put("large", content)
    assert storage.read("large") == content


def test_a_range_is_a_slice(storage):
    for content in (bytes(range(100)), b""):
        storage.put("a", content)
        for start, stop in [(0, 100), (3, 9), (90, 200), (100, 101), (150, 200), (5, 5), (9, 3)]:
            assert storage.read_range("a", start, stop) == content[start:stop]
    assert storage.read_range("b", 0, 5) is None
    assert storage.read_range("b", 5, 5) is None


def test_one_of_many_writers_creates_a_file(storage):
    with ThreadPoolExecutor(8) as pool:
        created = list(pool.map(lambda writer: storage.create("log/0", bytes([writer])), range(8)))
    assert created.count(True) == 1
    assert not storage.create("log/0", b"later")
    assert storage.read("log/0") == bytes([created.index(True)])


def test_listing_and_removing_stay_inside_a_folder(storage, location):
    assert storage.names() == []
    assert storage.sizes("a") == {}
    neighbour = open_storage(f"{location} too")
    neighbour.put("a/x", b"kept")
    files = {"a/x": b"1", "a/.hidden": b"22", "a/b/y": b"333", "ab/z": b"", "top": b"4444"}
    for name, content in files.items():
        storage.put(name, content)
    assert storage.names() == ["a", "ab", "top"]
    assert storage.names("a") == ["b", "x"]
    assert storage.sizes("a") == {"a/x": 1, "a/.hidden": 2, "a/b/y": 3}
    storage.remove("a")
    storage.remove("absent")
    assert storage.sizes("") == {"ab/z": 0, "top": 4}
    assert neighbour.read("a/x") == b"kept"


def test_missing_files_do_not_stop_a_delete(storage):
    names = [f"parts/{number:02}" for number in range(24)]
    for name in names[1::4]:
        storage.put(name, b"x")
    storage.delete([])
    storage.delete(names[:-3])
    assert storage.sizes("parts") == {"parts/21": 1}


def test_a_sharded_zarr_array_is_read_in_part_and_replaced(storage):
    values = np.arange(64).reshape(8, 8)
    group = zarr.create_group(storage.zarr_store("z"))
    group.create_array("a", shape=(8, 8), chunks=(2, 2), shards=(4, 8), dtype=int)[:] = values
    store = storage.zarr_store("z", read_only=True)
    for each in (store, copy.deepcopy(store), pickle.loads(pickle.dumps(store))):
        np.testing.assert_array_equal(zarr.open_group(each, mode="r")["a"][3, 2:5], values[3, 2:5])
    assert list(zarr.open_group(store, mode="r")) == ["a"]
    assert not any(secret.encode() in pickle.dumps(store) for secret in s3.SECRETS.values())
    with pytest.raises(ValueError, match=r"read.only"):
        zarr.open_array(store, path="a", mode="r")[0] = 1
    group.create_array("a", shape=1, dtype=int, overwrite=True)
    assert sorted(storage.sizes("z")) == ["z/a/zarr.json", "z/zarr.json"]


@pytest.mark.parametrize("location", ["gs", "az"], indirect=True)
def test_a_study_gives_the_same_results_as_on_disk(location, client, tmp_path):
    study = small_study(k=[2])
    fsdask.run(study, tmp_path / "local", client, progress=False)
    fsdask.run(study, location, client, progress=False)
    assert_same_results(tmp_path / "local", location)
    assert fsdask.verify(location) == []


@pytest.mark.parametrize("location", ["s3", "gs", "az"], indirect=True)
def test_a_missing_bucket_is_not_taken_for_a_missing_file(location):
    storage = open_storage(f"{location[:5]}absent/archive")
    for request in (storage.read, storage.names, lambda name: storage.create(name, b"")):
        with pytest.raises(fsdask.ArchiveError, match="Make the bucket"):
            request("a")


def fail_to_sync_folders(monkeypatch, number):
    sync = os.fsync

    def sync_files_only(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(number, os.strerror(number))
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", sync_files_only)


@pytest.mark.parametrize("number", [errno.EINVAL, errno.ENOTSUP, errno.EACCES])
def test_a_refusal_to_sync_a_folder_is_no_error(number, tmp_path, monkeypatch):
    fail_to_sync_folders(monkeypatch, number)
    assert open_storage(tmp_path).create("a", b"x")
    assert (tmp_path / "a").read_bytes() == b"x"


@pytest.mark.parametrize("number", [errno.EIO, errno.ENOSPC])
def test_a_failure_to_sync_a_folder_is_an_error(number, tmp_path, monkeypatch):
    fail_to_sync_folders(monkeypatch, number)
    with pytest.raises(OSError, match=os.strerror(number)):
        open_storage(tmp_path).create("a", b"x")
