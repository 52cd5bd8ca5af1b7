"""Data, clusters and comparisons that several test files use."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial

import dask
import numpy as np
import pandas as pd
import xarray as xr
from distributed import Client, LocalCluster, SchedulerPlugin

import fsdask
from fsdask.archive.storage.locations import open_storage
from fsdask.execution.cluster.connect import LESS_MONITORING, NEVER_GIVE_UP_A_WORKER
from fsdask.selectors import Algorithm
from fsdask.selectors.base import Training
from fsdask.selectors.core.resolve import find_selector


def signal_data(seed=0, n=30, p=40, classes=2):
    """Noise, with the first five columns shifted by class."""
    y = np.arange(n) % classes
    X = np.random.default_rng(seed).normal(size=(n, p))
    X[:, :5] += y[:, np.newaxis]
    return X, y


def training_of(X, y, **changes):
    """What a selector sees, for the parts that `fsdask.select` has no argument for."""
    n, p = X.shape
    n_classes = y.max() + 1 if y.dtype.kind in "iub" else 0
    parts = {
        "classes": np.array([str(code) for code in range(n_classes)], dtype=object),
        "row_ids": np.arange(n),
        "columns": np.arange(p),
        "categorical": np.full(p, False),
        "feature_names": np.array([f"x{j}" for j in range(p)], dtype=object),
    }
    return Training(X=X, y=y, **parts | changes)


def selection_by(selector, training, k, seed=0, **params):
    return Algorithm.checked(find_selector(selector), params).select(training, k, seed)


def small_study(**changes):
    keys = {
        "datasets": {"d": signal_data()},
        "algorithms": ["f_statistic"],
        "k": [2, 5],
        "resampling": {"repeats": 2},
    }
    return fsdask.Study(**keys | changes)


@contextmanager
def cluster_of(workers, threads=1, allowed_failures=3, **options):
    # With Dask's own monitoring, an idle cluster takes an eighth of a core.
    with dask.config.set(LESS_MONITORING | NEVER_GIVE_UP_A_WORKER):
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=threads,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False, "allowed_failures": allowed_failures},
            **options,
        )
    with (
        dask.config.set(NEVER_GIVE_UP_A_WORKER),
        cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


class TaskRecorder(SchedulerPlugin):
    def __init__(self):
        self.keys = []

    def transition(self, key, start, finish, *args, **kwargs):
        if (start, finish) == ("processing", "memory"):
            self.keys.append(key)

    def take(self):
        """The tasks since the last call, as sorted key tails by kind."""
        by_kind = {}
        for name, *rest in self.keys:
            by_kind.setdefault(name.split("-")[0], []).append(tuple(rest))
        self.keys.clear()
        return {kind: sorted(tails, key=str) for kind, tails in by_kind.items()}


def stored(archive, dataset=None):
    """What xarray alone reads from an archive: the root, or one dataset's group."""
    store = open_storage(archive).zarr_store("results.zarr", read_only=True)
    root = xr.open_zarr(store, chunks=None)
    if dataset is None:
        return root.load()
    return xr.open_zarr(store, group=root["path"].sel(dataset=dataset).item(), chunks=None).load()


def assert_same_results(archive, other):
    """Every array of `archive` equals that of `other` under the same labels, timings aside."""
    for dataset in [None, *stored(archive)["dataset"].values]:
        ours, theirs = (
            stored(each, dataset).drop_vars("seconds", errors="ignore").reset_coords(drop=True)
            for each in (archive, other)
        )
        labels = {dim: ours[dim].values for dim in ours.indexes}
        xr.testing.assert_equal(ours, theirs.sel(labels))


def assert_same_answers(expected, results):
    """Queries that between them read every kind of stored value give the same answers."""
    for name in ("accuracy", "balanced_accuracy", "nogueira", "sim_m_v", "spearman"):
        xr.testing.assert_equal(results.summary(name), expected.summary(name))
    pd.testing.assert_frame_equal(results.status().cells, expected.status().cells)
    pd.testing.assert_frame_equal(results.to_frame(), expected.to_frame())
    assert str(results.compare()) == str(expected.compare())
    root = expected.to_xarray()
    algorithm, k = root["algorithm"].values[0], root["k"].values[0]
    for dataset in root["dataset"].values:
        ours, theirs = (each.features(dataset, algorithm, k) for each in (results, expected))
        pd.testing.assert_frame_equal(ours, theirs)


def fsdask_command(*arguments, **options):
    command = [sys.executable, "-m", "fsdask", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return found


@contextmanager
def background(*arguments, **options):
    """Python with these arguments, in a process group of its own that ends with the block."""
    command = [sys.executable, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    # A shell's background jobs ignore Ctrl-C, and would pass that on.
    options["preexec_fn"] = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, start_new_session=True, **pipes | options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def damage(archive, part, at=None):
    """Flip a bit of one part, and leave the others in its pack as they are."""
    content = bytearray((archive / part.path).read_bytes())
    content[part.offset + (at or part.size // 2)] ^= 1
    (archive / part.path).write_bytes(content)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
