"""Killing writers and workers at random moments. As a script: python tests/kills.py KILLS SEED"""

import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import s3
from distributed import Client, Status
from support import assert_same_results, cluster_of, signal_data, small_study, stored

import fsdask
from fsdask.archive.storage.locations import open_storage
from fsdask.execution import result_recorder

KMEANS = {"selector": "kmeans_groups", "params": {"clusters": 6, "restarts": 2}}
LATEST_KILL_SECONDS = {"disk": 2.5, "s3": 7.0}  # about as long as an undisturbed run takes


def study(writer):
    """Two studies that share some work, and order their labels differently."""
    first, second, third = ({name: signal_data(seed)} for seed, name in enumerate("abc"))
    if writer == 0:
        algorithms = {"f_statistic": {}, "kmeans": KMEANS}
        return small_study(
            datasets=first | second, algorithms=algorithms, resampling={"repeats": 5}
        )
    algorithms = ["relieff", "f_statistic"]
    return small_study(datasets=third | second, algorithms=algorithms, k=[3, 5, 7])


def write(writer, archive, address, environment):
    os.environ.update(environment)
    # Always storing or publishing, so that a kill is likely to land in the middle of it.
    result_recorder.FLUSH_SECONDS = 0.1
    result_recorder.PUBLISH_SECONDS = 0.05
    result_recorder.PUBLISH_SHARE = 10
    with Client(address) as client:
        fsdask.run(study(writer), archive, client, progress=False)


def assert_no_wrong_value(archive, truth):
    storage = open_storage(archive)
    if storage.read("log/00000000.json") is None:
        return  # killed before it wrote anything
    with warnings.catch_warnings(action="ignore", category=fsdask.FsdaskWarning):
        results = fsdask.open_results(archive)
        for name in ("accuracy", "sim_m_id", "sim_m_v"):
            ours, true = results.summary(name), truth.summary(name)
            true = true.sel({dim: ours[dim].values for dim in ours.dims})
            whole = ((ours["n_splits"] == true["n_splits"]) & (true["n_splits"] > 0)).values
            np.testing.assert_allclose(ours[name].values[whole], true[name].values[whole])
    if storage.read("results.zarr/zarr.json") is None:
        return
    for dataset in [None, *stored(archive)["dataset"].values]:
        try:
            ours = stored(archive, dataset).drop_vars(["seconds", "status"], errors="ignore")
        except (KeyError, FileNotFoundError):
            continue  # its group is not published yet
        true = truth.to_xarray(dataset).sel({dim: ours[dim].values for dim in ours.indexes})
        true = true.isel({dim: slice(n) for dim, n in ours.sizes.items()})  # `member` grows
        for name, values in ours.data_vars.items():
            present = (values.notnull() & (values != -1)).values
            np.testing.assert_array_equal(values.values[present], true[name].values[present], name)


def torment(client, new_archive, medium, writers, kills, seed, folder):
    """Make archives under fire until so many kills have landed. Return them by victim."""
    for writer in range(writers):
        truth = fsdask.run(study(writer), folder, client, progress=False)
    context = multiprocessing.get_context("forkserver")  # so that a writer starts at once
    context.set_forkserver_preload(["fsdask.runner", "fsdask.archive.storage.object_store"])
    chance, landed, running = random.Random(seed), Counter(), {}

    def start(writer):
        environment = {name: value for name, value in os.environ.items() if name[:4] == "AWS_"}
        arguments = writer, archive, client.scheduler.address, environment
        running[writer] = context.Process(target=write, args=arguments, daemon=True)
        running[writer].start()

    try:
        while landed.total() < kills:
            archive = new_archive()
            for writer in range(writers):
                start(writer)
            while landed.total() < kills:
                time.sleep(chance.uniform(0, LATEST_KILL_SECONDS[medium]))
                if not (alive := [each for each in running if running[each].is_alive()]):
                    break
                victim = chance.choice(alive) if chance.random() < 0.75 else None
                if victim is None:
                    # A nanny gives up on a worker that dies as it starts.
                    nannies = client.cluster.workers.values()
                    pids = [each.pid for each in nannies if each.process.status == Status.running]
                    with suppress(ProcessLookupError, IndexError):
                        os.kill(chance.choice(pids), signal.SIGKILL)
                        landed["worker"] += 1
                else:
                    running[victim].kill()
                    running[victim].join()
                    landed["client"] += 1
                assert_no_wrong_value(archive, truth)
                if victim is not None:
                    start(victim)
            for process in running.values():
                process.join(240)
                assert process.exitcode == 0
            assert_same_results(folder, archive)
            assert fsdask.verify(archive) == []
    finally:
        for process in running.values():
            process.kill()
    return landed


def main(kills, seed):
    with tempfile.TemporaryDirectory() as top, s3.server() as endpoint, cluster_of(2) as client:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            del os.environ[name]
        os.environ.update(s3.environment(endpoint))
        media = {"disk": lambda: tempfile.mkdtemp(dir=top), "s3": s3.new_bucket}
        for medium, new_archive in media.items():
            for writers in (1, 2):
                truth = Path(top, f"{medium}{writers}")
                landed = torment(client, new_archive, medium, writers, kills // 4, seed, truth)
                print(
                    f"{medium}, {writers} writers: no wrong value after {dict(landed)}", flush=True
                )
                seed += 1


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
