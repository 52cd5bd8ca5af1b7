"""What a selector or classifier does wrong is a result. What a cluster does wrong is not."""

import ctypes
import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import dask
import numpy as np
import pytest
from support import (
    assert_same_results,
    cluster_of,
    fsdask_command,
    signal_data,
    small_study,
    stored,
    wait_for,
)

import fsdask
from fsdask.execution.cluster.connect import local_cluster


def misbehave(X, y, row_ids, how, unless=""):
    """Goes wrong in the one fold of each repeat that tests row 0."""
    if 0 not in row_ids and not os.path.exists(unless):
        if how == "raise":
            raise ValueError("no row 0")
        if how == "segfault":
            ctypes.string_at(0)
        if how == "exit":
            os._exit(7)
        if how == "hang":
            time.sleep(3600)
        if how == "memory":
            hoard = [np.ones(10**7) for _ in range(20)]
            time.sleep(len(hoard))
    print("chatter on standard output")
    return X.std(axis=0)


def study_of(*ways, unless="", **keys):
    bad = {how: {"selector": misbehave, "params": {"how": how, "unless": unless}} for how in ways}
    return small_study(algorithms=bad | {"f_statistic": {}}, resampling={"repeats": 1}, **keys)


@pytest.mark.parametrize(
    ("keys", "reasons"),
    [
        ({}, {"segfault": "crashed with SIGSEGV", "memory": "ran out of memory"}),
        ({"timeout": 8}, {"hang": "timeout of 8 seconds", "exit": "exit status 7"}),
    ],
)
def test_each_failure_takes_only_its_own_trial(tmp_path, keys, reasons):
    with cluster_of(2, memory_limit="1GB") as client:
        workers = client.run(os.getpid)
        with pytest.warns(fsdask.FsdaskWarning, match="2 trials failed"):
            results = fsdask.run(study_of(*reasons, **keys), tmp_path, client)
        assert client.run(os.getpid) == workers
    cells, failures = results.status()
    counts = cells[["done", "pending", "failed"]].values.tolist()
    assert counts == [[4, 0, 2], [4, 0, 2], [6, 0, 0]]
    for row, (how, reason) in zip(failures.itertuples(), reasons.items(), strict=True):
        assert (row.algorithm, row.trials) == (how, 1)
        assert reason in row.reason


def test_a_classifier_that_raises_spares_the_selection_and_other_data(client, tmp_path):
    X, y = signal_data(p=5)
    overflowing = X / abs(X).max() * 1.7e308
    study = small_study(datasets={"d": (X, y), "huge": (overflowing, y)}, algorithms=["random"])
    with pytest.warns(fsdask.FsdaskWarning, match="classifier svm: ValueError"):
        results = fsdask.run(study, tmp_path, client)
    assert results.accuracy(dataset="d").notnull().all()
    assert results.accuracy(dataset="huge", k=5).isnull().all()
    assert (results.stability("sim_id")["n_splits"] == 6).all()


def test_failed_trials_are_shown_kept_and_retried_on_request(client, executed, tmp_path):
    study, archive = study_of("raise", unless=str(tmp_path / "mended")), tmp_path / "archive"
    with pytest.warns(fsdask.FsdaskWarning, match="1 trials failed"):
        fsdask.run(study, archive, client)
    shown = fsdask_command("status", archive).stdout
    assert "cells: 10 done, 0 pending, 2 failed" in shown
    assert "1 × raise on 'd': ValueError: no row 0" in shown
    rows = json.loads(fsdask_command("status", archive, "--format", "json").stdout)
    assert [(row["algorithm"], row["failed"]) for row in rows] == [("f_statistic", 0), ("raise", 2)]

    (tmp_path / "mended").touch()
    executed.take()
    with pytest.warns(fsdask.FsdaskWarning, match="--retry-failed"):
        fsdask.run(study, archive, client)
    assert executed.take() == {}
    fsdask.run(study, archive, client, retry_failed=True)
    assert len(executed.take()["select"]) == 1
    assert (stored(archive)["status"] == 2).all()


def test_a_crash_that_does_not_recur_fails_nothing(client, tmp_path):
    def killed_once(X, y, marker):
        if not os.path.exists(marker):
            open(marker, "w").close()
            os.kill(os.getpid(), signal.SIGKILL)
        return X.std(axis=0)

    algorithm = {"selector": killed_once, "params": {"marker": str(tmp_path / "marker")}}
    fsdask.run(small_study(algorithms={"a": algorithm}), tmp_path / "archive", client)
    assert (tmp_path / "marker").exists()
    assert (stored(tmp_path / "archive")["status"] == 2).all()


def test_losing_all_workers_for_a_while_fails_no_trial(client, tmp_path):
    study = small_study(algorithms=["svm_rfe"], resampling={"repeats": 30})
    # With no failures allowed, Dask blames every task that was on a dying worker.
    with cluster_of(2, allowed_failures=0) as fragile, ThreadPoolExecutor() as pool:
        scheduler = fragile.cluster.scheduler
        running = pool.submit(fsdask.run, study, tmp_path / "shaken", fragile)
        wait_for(
            lambda: any(
                task.state == "memory" and "cell" in str(task)
                for task in [*scheduler.tasks.values()]
            )
        )
        for pid in fragile.run(os.getpid).values():
            os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not scheduler.workers)
        assert not running.done()
        running.result(timeout=200)
        assert any(name.startswith("trial") for name in scheduler.task_prefixes)  # it was retried
    fsdask.run(study, tmp_path / "calm", client, fuse=True)
    assert_same_results(tmp_path / "calm", tmp_path / "shaken")


def test_a_worker_that_dies_as_it_is_probed_stops_no_run(tmp_path):
    def doom(dask_worker):
        dask_worker.handlers["plugin-add"] = lambda **_: os.kill(os.getpid(), signal.SIGKILL)

    with cluster_of(2) as own:
        own.run(doom, workers=[doomed := min(own.nthreads())])
        fsdask.run(small_study(), tmp_path, own)
        assert doomed not in own.nthreads()
    assert (stored(tmp_path)["status"] == 2).all()


def test_the_local_cluster_gets_back_a_worker_that_is_slow_to_restart():
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "10ms"}),
        local_cluster(1) as own,
    ):
        [first] = own.run(os.getpid).values()
        os.kill(first, signal.SIGKILL)
        wait_for(lambda: not own.nthreads())
        assert own.submit(os.getpid).result(timeout=40) != first
