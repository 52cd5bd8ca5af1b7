"""The same command continues after each kind of stop, and redoes nothing that was stored."""

import json
import os
import signal
import time
from contextlib import contextmanager

import psutil
import pytest
from support import assert_same_results, background, fsdask_command, wait_for

import fsdask

STUDY = """
k = [2, 4]
resampling = { repeats = 4 }
[datasets.wine]
[algorithms.gated]
selector = "gated:spread"
"""
# The first five calls finish. Later ones wait until the gate is opened.
GATED = """
import os, time
def spread(X, y, folder):
    while len(open(f"{folder}/tally").read()) >= 5 and not os.path.exists(f"{folder}/open"):
        open(f"{folder}/stalled", "w").close()
        time.sleep(0.05)
    with open(f"{folder}/tally", "a") as tally:
        tally.write(".")
    return X.std(axis=0)
"""
TRIALS = 4 * 3 + 1
RUN = ["run", "study.toml", "--archive", "archive", "--fuse"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    study = f"{STUDY}params.folder = {json.dumps(str(tmp_path))}"
    for name, text in {"study.toml": study, "gated.py": GATED, "tally": ""}.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@contextmanager
def stalled_run(folder, *where):
    with background("-m", "fsdask", *RUN, *where) as process:
        wait_for((folder / "stalled").exists)
        time.sleep(1)  # for the fifth result to reach the client
        yield process


def assert_continues(folder, client, executed):
    (folder / "open").touch()
    fsdask.run("study.toml", "archive", client)
    # The tally cannot tell, since the stalled call may outlive its killed worker for a moment.
    assert len(executed.take()["select"]) == TRIALS - 5
    fsdask.run("study.toml", "undisturbed", client)
    assert_same_results(folder / "undisturbed", folder / "archive")


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_after_an_interrupt(folder, client, executed, stop, status):
    with stalled_run(folder, "--workers", 1) as process:
        family = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, stop)  # as a terminal or a batch system does
        output = process.communicate(timeout=90)[0]
    assert process.returncode == status
    assert "Interrupted" in output
    assert "Traceback" not in output
    wait_for(lambda: not any(map(is_running, family)))
    assert_continues(folder, client, executed)


def is_running(process):
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def test_after_kill_9_only_the_last_ten_seconds_may_be_redone(folder, client, executed):
    with stalled_run(folder, "--workers", 1) as process:
        time.sleep(9)
        assert fsdask.open_results("archive").status().cells["done"].item() in (8, 10)
        family = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        wait_for(lambda: not any(map(is_running, family)))
    assert_continues(folder, client, executed)


def test_after_the_scheduler_dies(folder, client, executed):
    loopback = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    shared = [*loopback, "--scheduler-file", "scheduler.json"]
    with (
        background("-m", "dask", "scheduler", *shared, "--port", 0) as scheduler,
        background("-m", "dask", "worker", *shared, "--nthreads", 1),
    ):
        file = folder / "scheduler.json"
        address = json.loads(wait_for(lambda: file.exists() and file.read_text()))["address"]
        with stalled_run(folder, "--scheduler", address) as process:
            scheduler.kill()
            output = process.communicate(timeout=120)[0]
    assert process.returncode == 1
    assert "the same command continues" in output
    assert "Traceback" not in output
    assert_continues(folder, client, executed)


def test_after_the_disk_refuses_writes(folder, client, executed):
    with stalled_run(folder, "--workers", 1) as process:
        time.sleep(9)
        # From now on each write stops short and fails, as on a full disk.
        psutil.Process(process.pid).rlimit(psutil.RLIMIT_FSIZE, (500, 500))
        (folder / "open").touch()
        output = process.communicate(timeout=90)[0]
    assert process.returncode == 1
    assert "File too large" in output
    assert "Traceback" not in output
    assert_continues(folder, client, executed)


@pytest.mark.parametrize("address", ["127.0.0.1", "tls://127.0.0.1:1"])
def test_an_address_that_cannot_work_is_refused_before_any_work(folder, address):
    done = fsdask_command(*RUN, "--scheduler", address)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert not (folder / "archive").exists()
