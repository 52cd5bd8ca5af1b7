"""Whole commands on two workers, side by side with the baseline script. Linux only.

usage: benchmark_speed.py [start] [paper] [workers] [quick] [long] [sparse] [selectors]
                          [--baseline SCRIPT]

The baseline needs `pip install fast-select`. With no part named, all run, for about an hour.
Every run starts from an empty archive.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tomllib
from contextlib import suppress
from pathlib import Path
from select import select
from typing import NamedTuple

import numpy as np
import psutil
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

HERE = Path(__file__).resolve().parent
PAPER = (HERE / "paper.toml").read_text()
WITHOUT_KMEANS = PAPER.replace("[algorithms.kmeans_groups]\n", "")
FSDASK = [sys.executable, "-m", "fsdask"]


class Cost(NamedTuple):
    seconds: float
    worker_megabytes: float


def measured(*command: object, **environment: str) -> Cost:
    """With the highest peak memory of any process that the command starts."""
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as log:
        process = psutil.Popen(
            [*map(str, command)], stdout=log, stderr=log, env=os.environ | environment
        )
        ended = os.pidfd_open(process.pid)
        while not select([ended], [], [], 1.0)[0]:
            with suppress(psutil.Error, OSError, IndexError):
                for child in process.children(recursive=True):
                    status = Path(f"/proc/{child.pid}/status").read_text()
                    peak = max(peak, int(status.split("VmHWM:")[1].split()[0]))
        seconds = time.perf_counter() - started
        os.close(ended)
        if process.wait():
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read().decode()}")
    return Cost(seconds, peak * 1024 / 1e6)


def ours(study: str, *options: object, **environment: str) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "study.toml")).write_text(study)
        command = [*FSDASK, "run", path, "--archive", Path(folder, "archive"), *options]
        return measured(*command, **environment)


def against_baseline(title: str, study: str, baseline: Path, *options: str) -> Cost:
    keys = tomllib.loads(study)
    own = ours(study, "--workers", 2, *options)
    names = (",".join(keys[section]) for section in ("datasets", "algorithms"))
    theirs = measured(sys.executable, baseline, *names, keys["resampling"]["repeats"]).seconds
    print(
        f"{title}: {own.seconds:.1f} s, baseline {theirs:.1f} s: {theirs / own.seconds:.1f}×. "
        f"A worker peaked at {own.worker_megabytes:.0f} MB.",
        flush=True,
    )
    return own


def start(_: Path) -> None:
    """Help, and what compiling adds to a first run. It leaves the usual cache warm."""
    print(f"fsdask --help: {min(measured(*FSDASK, '--help').seconds for _ in range(5)):.2f} s")
    small = 'datasets = ["planted_groups"]\nalgorithms = ' + str(
        [*tomllib.loads(PAPER)["algorithms"]]
    )
    ours(small, "--workers", 2, "--fuse")
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = (
            ours(small, "--workers", 2, "--fuse", NUMBA_CACHE_DIR=cache) for _ in range(2)
        )
    print(f"A small study: {cold.seconds:.1f} s cold, then {warm.seconds:.1f} s")


def paper(baseline: Path) -> None:
    against_baseline("The paper's study", PAPER, baseline)


def workers(_: Path) -> None:
    """One worker and two take turns, since a shared machine's speed drifts."""
    pairs = []
    for _turn in range(3):
        one, two = (ours(PAPER, "--workers", count).seconds for count in (1, 2))
        print(f"One worker {one:.1f} s, two {two:.1f} s: {one / two:.2f}×", flush=True)
        pairs.append((one, two))
    one, two = np.sum(pairs, axis=0)
    print(f"In all, two workers are {one / two:.2f}× as fast as one.")


def quick(baseline: Path) -> None:
    against_baseline("Without K-means", WITHOUT_KMEANS, baseline, "--fuse")


def long(baseline: Path) -> None:
    study = WITHOUT_KMEANS.replace("repeats = 10", "repeats = 100")
    against_baseline("Without K-means, 100 repeats", study, baseline, "--fuse")


def sparse_data(_: Path) -> None:
    X = sparse.random_array((20_000, 50_000), density=0.005, format="csr", rng=0)
    with tempfile.TemporaryDirectory() as folder:
        dump_svmlight_file(X, np.arange(20_000) % 2, path := str(Path(folder, "data.svmlight")))
        study = f'algorithms = ["f_statistic"]\nresampling.repeats = 1\ndatasets.d.path = "{path}"'
        cost = ours(study, "--workers", 2)
    print(f"Sparse, 20,000 × 50,000: a worker peaked at {cost.worker_megabytes:.0f} MB.")


def selectors(baseline: Path) -> None:
    script = HERE / "benchmark_selectors.py"
    subprocess.run([sys.executable, script, "--baseline", baseline], check=True)


PARTS = {
    "start": start,
    "paper": paper,
    "workers": workers,
    "quick": quick,
    "long": long,
    "sparse": sparse_data,
    "selectors": selectors,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument(
        "--baseline", type=Path, default=HERE.parents[1] / "shared/tools/baseline.py"
    )
    arguments = parser.parse_args()
    for part in arguments.parts or PARTS:
        PARTS[part](arguments.baseline)
        sys.stdout.flush()
