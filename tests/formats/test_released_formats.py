"""Archives that earlier releases wrote must open, whole, and extend without recomputing.

Each format_N.zip was written once, by `formats.studies.study`, and is never regenerated. That of
format 2 was compacted after its first repeat, so its log has checkpoints.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from formats.studies import study
from support import assert_same_results, stored

import fsdask
from fsdask.archive.log.entries import FORMAT_VERSION

pytestmark = pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))


@pytest.fixture
def archive(version, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"format_{version}.zip"), tmp_path / "old")
    return tmp_path / "old"


def test_it_opens_whole(archive, tmp_path):
    assert fsdask.verify(archive) == []
    results = fsdask.open_results(archive)
    for name in ("accuracy", "sim_m_id", "sim_m_v"):
        assert (results.summary(name)["n_splits"] == 4).all()
    rebuilt = shutil.copytree(archive, tmp_path / "rebuilt", ignore=lambda *_: ["results.zarr"])
    fsdask.verify(rebuilt, repair=True)
    assert_same_results(archive, rebuilt)


def test_its_keys_and_splits_still_hold(archive, client, executed, tmp_path):
    before = stored(archive)
    fsdask.run(study(repeats=3), archive, client, fuse=True)
    assert {key[2] for key in executed.take()["trial"]} == {2}
    fsdask.run(study(), tmp_path / "new", client, fuse=True)
    # Same keys promise the same results. Where they differ, a selector's version must rise.
    for name in ("selected", "reference", "accuracy"):
        np.testing.assert_array_equal(stored(tmp_path / "new")[name], before[name])
