"""No process that a plug-in starts outlives its sandbox, however that ends."""

import json
import os
import sys
from contextlib import suppress

import psutil
import pytest
from support import background, cluster_of, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can adopt a daemon")

PLUGIN = """
import ctypes, json, multiprocessing, os, subprocess, time
import joblib, numpy as np, psutil

def spread(X, y, report):
    shared = joblib.Parallel(n_jobs=2)(
        joblib.delayed(getattr)(np.ones(10**6), "filename") for _ in range(2)
    )
    multiprocessing.get_context("fork").Process(target=time.sleep, args=[300]).start()
    detach = "setsid sleep 300 > /dev/null & echo $!"
    daemon = int(subprocess.check_output(detach, shell=True))
    pids = [os.getpid(), daemon, *(each.pid for each in psutil.Process().children(True))]
    with open(f"{report}.new", "w") as file:
        json.dump({"pids": pids, "shared": os.path.dirname(shared[0])}, file)
    os.rename(f"{report}.new", report)
    ctypes.PyDLL(None).sleep(300)  # holding Python's lock
"""


@pytest.fixture
def start(tmp_path):
    """Runs the plug-in from the command line, and gives the client and the plug-in's processes."""
    report, processes, runs = tmp_path / "report.json", [], []
    (tmp_path / "spreading.py").write_text(PLUGIN)

    def start(*options, settings=""):
        (tmp_path / "study.toml").write_text(
            f"k = [2]\n{settings}\n[datasets.breast_cancer]\n"
            f"[algorithms.own]\nselector = 'spreading:spread'\nparams.report = '{report}'"
        )
        command = ["-m", "fsdask", "run", "study.toml", "--archive", "archive", *options]
        runs.append(background(*command, cwd=tmp_path))
        client = runs[0].__enter__()
        wait_for(report.exists)
        found = json.loads(report.read_text())
        processes.extend(map(psutil.Process, found["pids"]))
        assert len(processes) >= 5
        return client, processes, found["shared"]

    yield start
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    runs[0].__exit__(None, None, None)


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_all_end(processes, shared_memory, seconds=20):
    wait_for(lambda: all(map(has_ended, processes)), seconds)
    assert not os.path.exists(shared_memory)


def test_after_the_client_is_killed(start):
    client, *started = start("--workers", "1")
    client.kill()
    assert_all_end(*started)


def test_after_the_client_of_a_shared_cluster_is_killed(start):
    with cluster_of(1) as cluster:
        client, *started = start("--scheduler", cluster.scheduler.address)
        client.kill()
        assert_all_end(*started)


@pytest.mark.parametrize("victim", ["worker", "sandbox"])
def test_after_a_kill_within_the_cluster(start, victim):
    with cluster_of(1) as cluster:
        [worker] = cluster.run(os.getpid).values()
        _, processes, shared = start("--scheduler", cluster.scheduler.address)
        (psutil.Process(worker) if victim == "worker" else processes[0]).kill()
        assert_all_end(processes, shared)


def test_after_a_timeout(start):
    _, *started = start("--workers", "1", settings="timeout = 10")
    assert_all_end(*started, seconds=30)
