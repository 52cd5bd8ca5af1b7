"""Short commands are mostly imports, so each must leave out the libraries that it does not need."""

import subprocess
import sys

import pytest
from support import small_study

import fsdask

COMMAND = """
import atexit, sys
atexit.register(lambda: print(*sys.modules))
from fsdask.cli import main
main()
"""
STUDY = 'datasets = ["wine"]\nalgorithms = ["f_statistic"]\nk = [2]\nresampling = { repeats = 1 }'


def imported_by(*arguments):
    command = [sys.executable, "-c", COMMAND, *map(str, arguments)]
    return set(subprocess.check_output(command, text=True).splitlines()[-1].split())


@pytest.fixture(scope="module")
def archive(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    fsdask.run(small_study(), folder, client, fuse=True, progress=False)
    return folder


def test_status(archive):
    modules = imported_by("status", archive)
    assert "numpy" in modules
    assert not modules & {"pandas", "zarr", "numba", "scipy.sparse", "dask", "fsdask.selectors"}


def test_stability(archive):
    modules = imported_by("stability", archive, "--measure", "nogueira")
    assert "xarray" in modules
    assert not modules & {"numba", "sklearn", "scipy.stats", "distributed"}


def test_the_client_of_a_run(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    modules = imported_by(
        "run", tmp_path / "study.toml", "--archive", tmp_path / "a", "--workers", 1
    )
    assert "distributed" in modules
    assert not modules & {"numba", "sklearn", "bokeh.models", "xarray", "scipy.sparse"}


def test_queries_and_workers_start_without_the_slowest_imports():
    modules = "fsdask.analysis, fsdask.execution.job, fsdask.report.text.tables"
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"scipy.stats", "scipy.optimize", "sklearn", "matplotlib"}.isdisjoint(loaded)
