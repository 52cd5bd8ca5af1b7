"""An export, run again, gives the archive that it came from."""

import re
import shutil
import sys
import tomllib
from dataclasses import replace
from importlib.metadata import version
from itertools import product

import numpy as np
import pandas as pd
import pytest
from exporting.reruns import assert_equal_archives, assert_equal_data, meanings, rerun, run
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from support import files_in, fsdask_command, signal_data, small_study, stored

import fsdask
from fsdask.archive.log.state import LogState
from fsdask.archive.storage.locations import open_storage
from fsdask.exporting.grids import Point, as_sections, values_in_label
from fsdask.exporting.toml_text import study_text
from fsdask.parameters import grid_points
from fsdask.study.tables_and_grids import point_label, read_study_file

X, Y = signal_data(n=18, p=8)
ONCE = {"repeats": 1, "folds": 2}


def tiny(**changes):
    return small_study(**{"datasets": {"d": (X, Y)}, "resampling": ONCE} | changes)


@pytest.fixture(scope="module")
def archive(client, tmp_path_factory):
    archive = tmp_path_factory.mktemp("tiny")
    run(tiny(), archive, client)
    return archive


def awkward_datasets():
    frame = pd.DataFrame(X, columns=["NA", "1.0", 'a"b', "é\\", "x,y", "y", "007", "z"])
    frame.iloc[3, 1] = np.nan
    frame["stage"] = pd.Categorical(np.resize(["II", "I", None], 18), ["III", "II", "I"])
    labels = np.array(["None", "0.5"], dtype=object)[Y]
    labels[4] = None
    three = fsdask.load_dataset(X, np.arange(18) % 3)
    mixed = [{"train": [*range(10), "10"], "test": [12, 13]}, [[*range(6, 18)], [0, 1]]]
    return {
        '../a "b".c\\*': {
            "data": frame,
            "y": labels,
            "classes": {"None": "None", "0.5": "0.5"},
            "positive": "0.5",
            "preprocess": [{"step": "impute", "strategy": "mean"}, "standardise"],
        },
        "Nul": {
            "data": sparse.csr_array(np.where(X > 0, X.round(), 0)),
            "y": Y,
            "groups": np.arange(18) // 3,
            "batch": np.arange(18) // 9,
            "categorical": ["x6"],
            "resampling": {"grid": {"hide_labels": [0, 0.25], "repeats": [1, 2]}},
        },
        "nul": {"data": X[:, :3]},
        "reordered": replace(three, classes=three.classes[::-1]),
        "given": {"data": X, "y": Y, "resampling": {"scheme": "custom", "splits": mixed}},
    }


def test_awkward_data_and_labels_come_back_exactly(client, tmp_path):
    study = tiny(
        datasets=awkward_datasets(),
        algorithms={"a.b [c]": "variance", "'": "random"},
        classifiers={"svm": {"grid": {"C": [1, 0.5]}}},
        seed=2**70,
        keep_rankings=False,
        permutations=1,
    )
    run(study, tmp_path / "archive", client)
    [path] = fsdask.export(tmp_path / "archive", to=tmp_path / "new" / "folder")

    files = sorted(each.name for each in (path.parent / "data").iterdir())
    stems = ["a_b_c", "given", "nul-2", "nul-3", "reordered"]
    assert files == [f"{stem}.fsdask.npz" for stem in stems]
    again = fsdask.Study.from_file(path)
    assert list(again.datasets) == list(study.datasets)
    for label, each in study.datasets.items():
        assert_equal_data(again.datasets[label].data, each.data)
    assert_equal_archives(tmp_path / "archive", rerun([again], client, tmp_path))


def test_runs_that_add_up_to_one_study_give_one_file(client, tmp_path):
    def relieff(*neighbors):
        return {"f_statistic": {}, "relieff": {"grid": {"neighbors": neighbors}}}

    twice = {"repeats": 2, "folds": 2}
    run(tiny(algorithms=relieff(2), k=[2]), tmp_path / "a", client)
    run(tiny(algorithms=relieff(2, 3), k=[2], resampling=twice), tmp_path / "a", client)
    run(tiny(algorithms=relieff(3, 2), k=[4], resampling=twice), tmp_path / "b", client)
    fsdask.merge([tmp_path / "a", tmp_path / "b"], tmp_path / "merged")
    [path] = fsdask.export(tmp_path / "merged", to=tmp_path / "export")

    assert tomllib.loads(path.read_text()) == {
        "seed": 0,
        "k": [2, 4],
        "resampling": {"scheme": "kfold", "folds": 2, "repeats": 2},
        "datasets": {"d": {"path": "data/d.fsdask.npz"}},
        "algorithms": {
            "f_statistic": {"selector": "f_statistic"},
            "relieff": {"selector": "relieff", "grid": {"neighbors": [2, 3]}},
        },
        "classifiers": {"svm": {"classifier": "svm"}, "1nn": {"classifier": "1nn"}},
    }


def test_runs_that_differ_in_keeping_rankings_are_noted(client, tmp_path):
    run(tiny(keep_rankings=False), tmp_path / "a", client)
    run(tiny(resampling={"repeats": 2, "folds": 2}), tmp_path / "a", client)
    with pytest.warns(fsdask.FsdaskWarning, match="runs differ in keep_rankings"):
        fsdask.export(tmp_path / "a", to=tmp_path / "export")


def test_a_ragged_archive_gets_no_cell_more_or_less(client, tmp_path):
    archive = tmp_path / "archive"
    both = {"d": (X, Y), "e": (X[:, ::-1], Y)}
    chain = {"params": {"steps": [{"selector": "f_statistic", "k": 6}, "variance"]}}
    run(tiny(datasets=both, algorithms={"variance": {}, "chain": chain}), archive, client)
    more = {"repeats": 2, "folds": 2}
    run(tiny(algorithms=["variance"], k=[3], classifiers=[], resampling=more), archive, client)
    run(tiny(datasets={"f": (X, Y)}, algorithms=["random"], seed=1), archive, client)
    studies = fsdask.export(archive, to=tmp_path / "export")

    assert [each.name for each in studies] == ["study.toml", "study-2.toml", "study-3.toml"]
    readme = (tmp_path / "export" / "README.md").read_text()
    assert re.findall(r"fsdask run (\S+)", readme) == [each.name for each in studies]
    assert len(list((tmp_path / "export" / "data").iterdir())) == 2
    assert_equal_archives(archive, rerun(studies, client, tmp_path))


def test_replaced_and_retired_labels_are_left_out(client, tmp_path):
    def grouping(clusters, restarts):
        return {"kmeans_groups": {"params": {"restarts": restarts}, "grid": {"clusters": clusters}}}

    archive = tmp_path / "archive"
    run(tiny(datasets={"d": (X + 1, Y)}, algorithms=grouping([5, 6], 1), k=[4]), archive, client)
    last = tiny(algorithms=grouping([5], 2))
    run(last, archive, client, replace=["d", "kmeans_groups"])
    [path] = fsdask.export(archive, to=tmp_path / "export")

    again = fsdask.Study.from_file(path)
    assert (list(again.algorithms), again.sizes) == (["kmeans_groups[clusters=5]"], [2, 5])
    results = rerun([again], client, tmp_path)
    assert meanings(results) == meanings(archive)
    same_cells = stored(archive).sel(algorithm=list(again.algorithms), k=[2, 5])
    np.testing.assert_array_equal(stored(results)["accuracy"], same_cells["accuracy"])


def test_the_command_writes_pinned_versions_and_no_path(archive, tmp_path):
    before = files_in(archive)
    done = fsdask_command("export", archive, "--to", tmp_path)

    assert (done.returncode, done.stdout) == (0, "")
    assert files_in(archive) == before
    pins = (tmp_path / "requirements.txt").read_text().split()
    assert {f"{name}=={version(name)}" for name in ("fsdask", "numpy", "scikit-learn")} < {*pins}
    assert "python{}.{} -m venv".format(*sys.version_info) in (tmp_path / "README.md").read_text()
    assert not any(tmp_path.parent.name.encode() in each for each in files_in(tmp_path).values())


def test_a_folder_that_is_in_use_is_refused(archive, tmp_path):
    (tmp_path / "notes").write_text("mine")
    for place in (tmp_path, tmp_path / "notes"):
        with pytest.raises(fsdask.ArchiveError, match="not an empty folder"):
            fsdask.export(archive, to=place)
    for place, message in {tmp_path / "notes/x": "is a file", archive / "log/x": "inside"}.items():
        with pytest.raises(fsdask.ArchiveError, match=message):
            fsdask.export(archive, to=place)
    with pytest.raises(fsdask.ArchiveError, match="no archive"):
        fsdask.export(tmp_path / "absent", to=tmp_path / "new")
    assert files_in(tmp_path) == {tmp_path / "notes": b"mine"}
    assert not (tmp_path / "new").exists()


def test_lost_data_leaves_no_half_export(archive, tmp_path):
    damaged = shutil.copytree(archive, tmp_path / "damaged")
    log = LogState.open(open_storage(damaged))
    [part] = log.parts(next(each for each in log.owners() if each.startswith("data/")))
    (damaged / part.path).unlink()
    with pytest.raises(fsdask.ArchiveError, match="the data of 'd' is missing or damaged"):
        fsdask.export(damaged, to=tmp_path / "export")
    assert not (tmp_path / "export").exists()


def test_a_built_in_that_has_changed_is_noted(archive, tmp_path, monkeypatch):
    from fsdask.selectors import SELECTORS

    changed = replace(SELECTORS["f_statistic"], version=99)
    monkeypatch.setitem(SELECTORS._entries, "f_statistic", changed)
    with pytest.warns(fsdask.FsdaskWarning, match="does not define 'f_statistic' exactly as"):
        fsdask.export(archive, to=tmp_path)


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | st.text(max_size=5)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=4
)


@given(label=st.text(), value=VALUES)
def test_any_label_and_value_is_read_back(tmp_path_factory, label, value):
    keys = {"k": [2], "algorithms": {label: {"params": {label: value}}}}
    path = tmp_path_factory.getbasetemp() / "any.toml"
    path.write_text(study_text(keys), encoding="utf-8")
    assert repr(read_study_file(path)) == repr(keys)


@given(a=VALUES, b=VALUES)
def test_a_label_gives_back_its_values(a, b):
    point = {"a": a, "b": b}
    found = values_in_label(point_label("t[x]", point), "t[x]", ["a", "b"], point)
    assert repr(found) == repr(point)


@given(cells=st.sets(st.tuples(*[st.integers(0, 2)] * 3), min_size=1))
def test_tables_hold_each_point_once(cells):
    points = [dict(zip("abc", each, strict=True)) for each in cells]
    sections = as_sections(Point(point_label("t", each), "t", {}, each) for each in points)
    listed = [point for each in sections for point in grid_points(each["t"].grid, ())]
    assert sorted(map(repr, listed)) == sorted(map(repr, points))
    if cells == set(product(*map(set, zip(*cells, strict=True)))):
        assert len(sections) == 1
