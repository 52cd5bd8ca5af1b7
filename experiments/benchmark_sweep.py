"""How a run scales: a sweep of 1,000,000 cells against one a tenth the size. Linux only.

Each dataset adds 25 grid points × 100 splits × 8 sizes = 20,000 cheap cells. The runs use two
local workers, so the client and the scheduler share one process, which is the one measured.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import xarray as xr

import fsdask

CELLS_PER_DATASET = 25 * 100 * 8
STUDY = f"""
classifiers = ["1nn"]
resampling = {{ repeats = 25, folds = 4 }}
algorithms.relieff.grid.neighbors = {list(range(1, 26))}
"""


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def write_study(folder: Path, n_datasets: int) -> Path:
    folder.mkdir()
    text = STUDY
    for index in range(n_datasets):
        kind = np.arange(24) % 2
        values = np.random.default_rng(index).normal(size=(24, 60))
        values[:, :5] += kind[:, np.newaxis]
        table = pd.DataFrame(values, [f"s{row}" for row in range(24)]).add_prefix("g")
        table.assign(kind=kind).to_csv(folder / f"d{index}.csv")
        text += f'datasets.d{index} = {{ path = "d{index}.csv", target = "kind" }}\n'
    (folder / "study.toml").write_text(text)
    return folder


def run(folder: Path, fuse: bool) -> Cost:
    """The whole command, start-up included."""
    command = [sys.executable, "-m", "fsdask", "run", str(folder / "study.toml")]
    command += ["--archive", str(folder / "archive"), "--workers", "2", *["--fuse"] * fuse]
    cost, started = Cost(0, 0, 0), time.perf_counter()
    with (folder / "log").open("w") as log, subprocess.Popen(command, stderr=log) as process:
        watched = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(psutil.Error):
                cost.peak_bytes = max(cost.peak_bytes, watched.memory_info().rss)
                cost.cpu_seconds = sum(watched.cpu_times()[:2])
            time.sleep(0.1)
    if process.returncode:
        sys.exit((folder / "log").read_text())
    cost.seconds = time.perf_counter() - started
    return cost


def sweep(top: Path, n_datasets: int, fuse: bool) -> tuple[Path, Cost]:
    folder = write_study(top / f"{n_datasets}-{fuse}", n_datasets)
    cost, cells = run(folder, fuse), n_datasets * CELLS_PER_DATASET
    print(
        f"{cells:>9,} cells, {'fused' if fuse else 'unfused':7}: {cost.seconds:6.1f} s, "
        f"{1e3 * cost.seconds / cells:.3f} ms a cell; client and scheduler "
        f"{1e3 * cost.cpu_seconds / cells:.3f} CPU ms a cell, {cost.peak_bytes / 1e6:.0f} MB",
        flush=True,
    )
    return folder, cost


def timed(name: str, action: Callable[[], object]) -> None:
    before, started = psutil.Process().io_counters().read_chars, time.perf_counter()
    action()
    seconds = time.perf_counter() - started
    read = psutil.Process().io_counters().read_chars - before
    print(f"{name}: {seconds:.2f} s, {read / 1e6:.2f} MB read", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, default=50, help="in the largest sweep")
    largest = parser.parse_args().datasets
    tenth = max(2, largest // 10)
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        small_folder, small = sweep(top, tenth, fuse=True)
        folder, large = sweep(top, largest, fuse=True)
        ratio = (large.seconds / largest) / (small.seconds / tenth)
        print(f"time per cell, large over small: {ratio:.2f}")
        rerun = run(folder, fuse=True)
        print(f"rerun: {rerun.seconds:.1f} s, {rerun.seconds / large.seconds:.1%} of the first")

        archive = folder / "archive"
        sizes = [path.stat().st_size for path in archive.rglob("*") if path.is_file()]
        print(f"archive: {len(sizes):,} files, {sum(sizes) / 1e6:.0f} MB")
        fsdask.open_results(small_folder / "archive").stability("sim_id", k=4)  # for the imports
        timed("xarray.open_zarr", lambda: xr.open_zarr(archive / "results.zarr", chunks=None))
        timed("fsdask.open_results", lambda: fsdask.open_results(archive))
        results = fsdask.open_results(archive)
        timed("sim_id of one dataset", lambda: results.stability("sim_id", dataset="d1"))
        timed("sim_id of all", lambda: results.stability("sim_id"))
        print(f"cells done: {int((results.to_xarray()['status'] == 2).sum()):,}", flush=True)

        sweep(top, 1, fuse=False)
        sweep(top, tenth, fuse=False)


if __name__ == "__main__":
    main()
