"""Permutations in an archive, and the null that queries draw from them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from support import damage, signal_data, small_study
from typer.testing import CliRunner

import fsdask
from fsdask.archive.log.state import LogState
from fsdask.archive.storage.locations import open_storage
from fsdask.cli import app

N = 3
KEYS = {"algorithms": ["f_statistic", "random"], "classifiers": ["1nn"]}


def run(archive, client, replace=(), **changes):
    study = small_study(**KEYS | changes)
    return fsdask.run(study, archive, client, fuse=True, progress=False, replace=replace)


@pytest.fixture(scope="module")
def original(client, tmp_path_factory):
    run(archive := tmp_path_factory.mktemp("permuted") / "archive", client, permutations=N)
    return archive


@pytest.fixture
def archive(original, tmp_path):
    return shutil.copytree(original, tmp_path / "archive")


@pytest.fixture(scope="module")
def by_hand(original, client, tmp_path_factory):
    """The same shuffled labels, run as datasets of their own."""
    group = xr.open_zarr(original / "results.zarr", group="permutations/0", chunks=None)
    datasets = {str(n): (signal_data()[0], y) for n, y in enumerate(group["y"].to_numpy())}
    return run(tmp_path_factory.mktemp("by_hand"), client, datasets=datasets)


@pytest.mark.parametrize(
    ("name", "keywords", "sign"),
    [
        ("nogueira", {}, 1),
        ("sim_m_v", {"k": 5, "algorithm": ["random", "f_statistic"]}, 1),
        ("accuracy", {"k": [5, 2]}, 1),
        ("error", {"algorithm": "f_statistic"}, -1),
        ("auc", {"positive": "1", "pooled": True}, 1),
    ],
)
def test_the_null_is_the_study_on_shuffled_labels(original, by_hand, name, keywords, sign):
    results = fsdask.open_results(original)
    null = results.null(name, confidence=0.5, **keywords).squeeze("dataset")
    observed = results.summary(name, **keywords)[name][0].to_numpy()
    values = by_hand.summary(name, **keywords)[name].to_numpy()
    assert_allclose(null[name], observed)
    assert_allclose(null["null_mean"], values.mean(axis=0))
    assert_allclose([null["null_lower"], null["null_upper"]], np.percentile(values, [25, 75], 0))
    assert_allclose(null["excess"], sign * (observed - values.mean(axis=0)), atol=1e-12)
    as_good = (sign * values.round(9) >= sign * observed.round(9)).sum(axis=0)
    assert_allclose(null["p_value"], (as_good + 1) / (N + 1))
    assert (null["p_floor"] == 1 / (N + 1)).all()
    assert (null["n_permutations"] == N).all()


def test_without_permutations_there_is_no_null(by_hand):
    null = by_hand.null("jaccard")
    assert (null["n_permutations"] == 0).all()
    assert null.drop_vars("jaccard").to_array().isnull().all()
    assert "No permutations" in by_hand.features("0", "random", k=2).attrs["verdict"]


def test_more_permutations_compute_only_the_new_ones(archive, client, executed):
    before = fsdask.open_results(archive).to_xarray("d", permuted=True).load()
    results = run(archive, client, permutations=N + 1)
    assert len(executed.take()["trial"]) == 2 * (6 + 1)
    after = results.to_xarray("d", permuted=True)
    xr.testing.assert_equal(after.isel(permutation=slice(N)), before)
    assert "ranking" not in after
    assert results.accuracy()["dataset"].values.tolist() == ["d"]
    assert results.status().cells["done"].sum() == small_study(**KEYS, permutations=N + 1).n_cells
    assert fsdask.verify(archive) == []


def test_permutations_on_fewer_splits_are_left_out(archive, client):
    results = run(archive, client, resampling={"repeats": 3}, permutations=1)
    with pytest.warns(fsdask.FsdaskWarning, match="left out"):
        assert (results.null("jaccard")["n_permutations"] == 1).all()


def test_a_measure_of_ranks_gets_its_null_on_request(archive, by_hand, client):
    with pytest.warns(fsdask.FsdaskWarning, match="keep_permuted_rankings"):
        assert not fsdask.open_results(archive).null("spearman")["n_permutations"].any()
    results = run(archive, client, permutations=N, keep_permuted_rankings=True)
    expected = by_hand.stability("spearman").mean("dataset")
    assert_allclose(results.null("spearman")["null_mean"][0], expected)


def test_a_replaced_label_loses_its_permutations(archive, client):
    results = run(archive, client, ["random"], algorithms={"random": "mrmr"})
    with pytest.warns(fsdask.FsdaskWarning, match="left out"):
        assert results.null("jaccard", k=2)["n_permutations"].values.ravel().tolist() == [N, 0]
    with pytest.warns(fsdask.FsdaskWarning, match="left out"):
        assert "No permutation has the same" in results.features("d", "random", 2).attrs["verdict"]
    results = run(archive, client, ["d", "random"], datasets={"d": signal_data(seed=1)})
    assert not results.null("jaccard")["n_permutations"].any()
    assert not (archive / "results.zarr" / "permutations").exists()
    assert fsdask.verify(archive) == []


def test_merging_carries_them_and_a_run_mends_them(original, client, executed, tmp_path):
    fsdask.merge([original], merged := tmp_path / "merged")
    expected = fsdask.open_results(original).null("accuracy")
    xr.testing.assert_equal(fsdask.open_results(merged).null("accuracy"), expected)

    log = LogState.open(open_storage(merged))
    for owner in log.result_owners(log.bindings["dataset"]["d"], 1)[0]:
        for part in log.parts(owner):
            damage(merged, part)
    assert "'f_statistic' on 'd', permutation 1" in fsdask.verify(merged, repair=True)[0]
    assert fsdask.open_results(merged).status().cells["pending"].tolist() == [12, 0]
    xr.testing.assert_equal(run(merged, client, permutations=N).null("accuracy"), expected)
    assert len(executed.take()["trial"]) == 6 + 1


def test_a_released_archive_takes_permutations(client, executed, tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "formats" / "format_1.zip", tmp_path)
    old = fsdask.open_results(tmp_path).to_xarray("dense")
    keys = {"datasets": {"dense": (old["X"].values, old["y"].values)}, "k": [2, 3]}
    keys |= {"algorithms": ["f_statistic"], "resampling": {"repeats": 2, "folds": 2}}
    results = run(tmp_path, client, **keys, permutations=2)
    assert len(executed.take()["trial"]) == 2 * (4 + 1)
    assert (results.null("sim_id", algorithm="f_statistic")["n_permutations"][0] == 2).all()
    assert fsdask.verify(tmp_path) == []


def test_the_commands_show_the_null(original):
    def output(*arguments):
        done = CliRunner().invoke(
            app, [*arguments, str(original), "--null"], catch_exceptions=False
        )
        return done.stdout

    rows = json.loads(output("accuracy", "--metric", "error", "--format", "json"))
    expected = fsdask.open_results(original).null("error")["p_value"].values.ravel()
    assert [row["p_value"] for row in rows] == expected.tolist()
    assert "p_floor" in output("stability", "--measure", "nogueira")
