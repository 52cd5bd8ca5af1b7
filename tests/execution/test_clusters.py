import gc
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from support import background, cluster_of, small_study, stored, wait_for

import fsdask
from fsdask.execution.cluster.cluster_file import ClusterFile

LOCAL = 'class = "distributed.LocalCluster"\n'
EMPTY = "[arguments]\nn_workers = 0\nthreads_per_worker = 1"


@pytest.mark.parametrize("size", ["workers = 1\n", "adapt = { minimum = 0, maximum = 2 }\n"])
def test_a_cluster_file_starts_and_sizes_its_class(tmp_path, capsys, size):
    (tmp_path / "cluster.toml").write_text(LOCAL + size + EMPTY)
    fsdask.run(small_study(), tmp_path / "archive", cluster=tmp_path / "cluster.toml")
    assert (stored(tmp_path / "archive")["status"] == 2).all()
    assert "Dashboard: http://127.0.0.1:" in capsys.readouterr().err


def test_a_dashboard_stays_on_loopback_unless_placed(tmp_path):
    def options(text):
        (tmp_path / "cluster.toml").write_text('class = "distributed.SSHCluster"\n' + text)
        return ClusterFile.read(tmp_path / "cluster.toml").arguments["scheduler_options"]

    assert options("") == {"dashboard_address": "127.0.0.1:0"}
    placed = "arguments.scheduler_options.dashboard_address = '127.0.0.1:9000'"
    assert options(placed) == {"dashboard_address": "127.0.0.1:9000"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("workers = 2", "'class' should name"),
        (LOCAL + "worker = 2", "Did you mean 'workers'"),
        (LOCAL + "workers = 2\nadapt = {}", "both 'workers' and 'adapt'"),
        (LOCAL + "workers = 'two'", "whole number"),
        ('class = "distributed.LocalClusta"', "names no class"),
        ('class = "absent_package.Cluster"', "needs the module absent_package"),
    ],
)
def test_mistakes_in_a_cluster_file_come_before_any_work(tmp_path, text, message):
    (tmp_path / "cluster.toml").write_text(text)
    with pytest.raises(fsdask.StudyError, match=message):
        fsdask.run(small_study(), tmp_path / "archive", cluster=tmp_path / "cluster.toml")
    assert not (tmp_path / "archive").exists()


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize(
    ("edit", "message"),
    [("raise ImportError", "has no fsdask"), ("# Edited.", r"has fsdask \S+ \(\w+\), but this")],
)
def test_a_worker_with_another_fsdask_is_reported_and_computes_nothing(
    tmp_path, edit, message, late
):
    copy = shutil.copytree(Path(fsdask.__file__).parent, tmp_path / "elsewhere/fsdask")
    with (copy / "__init__.py").open("a") as file:
        file.write(edit)
    with cluster_of(0) as client, ThreadPoolExecutor() as pool:

        def start():
            return pool.submit(fsdask.run, small_study(), tmp_path / "archive", client)

        running = start() if late else None
        wait_for(lambda: client.cluster.scheduler.tasks or not late)
        with background(
            *f"-m dask worker {client.scheduler.address} --host 127.0.0.1 --no-nanny".split(),
            *["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
            env=os.environ | {"PYTHONPATH": str(copy.parent)},
            cwd=copy.parent,
        ):
            if not late:
                client.wait_for_workers(1)
            with pytest.raises(fsdask.StudyError, match=f"worker tcp://127.0.0.1:\\d+ {message}"):
                (running or start()).result(timeout=90)
    assert (stored(tmp_path / "archive")["status"] == 1).all()


@pytest.mark.parametrize("threshold", [0, 700, 10**6])
def test_a_run_leaves_the_garbage_collector_as_it_found_it(run, request, threshold):
    request.addfinalizer(partial(gc.set_threshold, *gc.get_threshold()))
    gc.set_threshold(threshold, 11, 12)
    run()
    assert gc.get_threshold() == (threshold, 11, 12)
    assert gc.get_freeze_count() == 0
