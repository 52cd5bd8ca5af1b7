"""One column of a part is read on its own, even if the part has moved or is damaged."""

import io
from zipfile import ZipFile

import numpy as np
import pytest
from support import damage

from fsdask.archive.log.appender import LogAppender
from fsdask.archive.log.state import LogState
from fsdask.archive.part_members import members_of
from fsdask.archive.parts import new_part
from fsdask.archive.repacking import Repacker
from fsdask.archive.storage.folder import Folder


@pytest.mark.parametrize("length", [10, 100_000])  # a small part is read with its neighbours
@pytest.mark.parametrize("name", ["selections.weights", "scores.predictions"])  # one is deflated
def test_a_column_is_followed_to_its_new_pack_but_never_misread(tmp_path, length, name):
    values = np.random.default_rng(0).random(length)
    new = new_part("results/a/b", {name: values}, {})
    member = members_of(new.content)[name]
    appender = LogAppender(LogState.open(Folder(tmp_path)))
    appender.begin({})
    appender.store([new_part("results/a/a", {"first": values[:3]}, {}), new])
    [part] = appender.log.parts(new.owner)
    early, late = (LogState.open(Folder(tmp_path)) for _ in range(2))
    np.testing.assert_array_equal(early.read_member(part, member), values)

    Repacker(appender, since=appender.log.length).move_out_of({part.path})
    assert not (tmp_path / part.path).exists()
    np.testing.assert_array_equal(late.read_member(part, member), values)

    [moved] = appender.log.parts(new.owner)
    damage(tmp_path, moved, at=member.stop - 2)
    log = LogState.open(Folder(tmp_path))
    assert log.read_member(moved, member) is None
    assert list(log.damaged) == [part.name]


@pytest.mark.parametrize(
    "values",
    [
        np.array("a text"),
        np.array(["", ""]),
        np.arange(0),
        np.array([True, False]),
        np.arange(12, dtype=">i2"),
        np.arange(12.0)[::-2],
        np.arange(12.0).reshape(3, 4),
        np.arange(12.0).reshape(3, 4).T,
        np.arange(24.0).reshape(4, 6).T[::2],
    ],
)
def test_an_array_is_stored_as_numpy_saves_it(values):
    saved = io.BytesIO()
    np.save(saved, values)
    content = new_part("data/a", {"values": values}, {}).content
    assert ZipFile(io.BytesIO(content)).read("values.npy") == saved.getvalue()


def test_a_part_holds_no_python_objects():
    with pytest.raises(ValueError, match="Python objects"):
        new_part("data/a", {"values": np.array([None])}, {})


@pytest.mark.parametrize(("decimals", "is_deflated"), [(15, False), (1, True)])
def test_large_data_is_compressed_only_if_that_pays(decimals, is_deflated):
    X = np.random.default_rng(0).normal(size=(100, 6000)).round(decimals)
    content = new_part("data/a", {"X": X}, {}).content
    assert members_of(content)["X"].is_deflated == is_deflated
    np.testing.assert_array_equal(np.load(io.BytesIO(content))["X"], X)
