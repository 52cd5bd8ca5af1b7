"""What users wait for, as ratios to the first release and to R, in one run.

usage: benchmark_waiting.py [PART ...]

The parts are selections, studies, commands and paper. By default, all are run. The two releases
take turns, each in fresh processes, and the least time of each counts. A first call, which
compiles, is not timed. The releases must select the same features. R's glmnet, praznik and stabs
are timed if Rscript is on the path and has them.
"""

import argparse
import compileall
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from released import CHECKOUT, COMMIT, call, environments
from threadpoolctl import threadpool_limits

import fsdask

K = 50
# Each selector's number of timed calls, and what R runs in its place.
SELECTORS = {
    "lasso": (5, "glmnet::glmnet(X, y, dfmax = 49)"),
    "cmim": (5, "praznik::CMIM(frame, factor(y), 50, threads = 1)"),
    "jmi": (5, "praznik::JMI(frame, factor(y), 50, threads = 1)"),
    "stability_selection": (
        1,
        "stabs::stabsel(X, y, fitfun = stabs::glmnet.lasso, cutoff = 0.75, PFER = 1, "
        "assumption = 'none', papply = lapply)",
    ),
    "dense_groups": (1, None),
    "nca": (1, None),
}
R_SCRIPT = """
table <- matrix(readBin("split.bin", "double", %(size)d), %(n)d, byrow = TRUE)
y <- table[, 1]
X <- table[, -1]
frame <- as.data.frame(X)
invisible(%(code)s)
cat(min(replicate(%(calls)d, system.time(%(code)s)[["elapsed"]])))
"""
EIGHT_SIZES = [4, 6, 8, 10, 20, 30, 40, 50]
PAPER = (CHECKOUT / "experiments/paper.toml").read_text()


def study(dataset: str, selector: str, sizes: list[int], repeats: int = 10, extra: str = "") -> str:
    return (
        f'datasets = ["{dataset}"]\nalgorithms = ["{selector}"]\nk = {sizes}\n{extra}\n'
        f'classifiers = ["svm"]\nresampling = {{ repeats = {repeats}, folds = 3 }}\n'
    )


SMALLEST = study("wine", "f_statistic", [2], repeats=2)
STUDIES = {
    "100 permutations of f_statistic": study(
        "leukemia", "f_statistic", [10, 20, 50], extra="permutations = 100"
    ),
    "20 permutations of information_gain": study(
        "leukemia", "information_gain", [10, 20, 50], extra="permutations = 20"
    ),
    "lasso at one size": study("lung", "lasso", [K]),
    "lasso at eight sizes": study("lung", "lasso", EIGHT_SIZES),
    "The smallest study": SMALLEST,
}

# What the libraries take with no fsdask at all.
FOR_SCALE = {
    "Importing xarray and Zarr, for one array": "import xarray, zarr; xarray.Variable('x', [0])",
    "Starting and closing a Dask cluster": (
        "from distributed import LocalCluster; "
        "LocalCluster(n_workers=2, host='127.0.0.1', dashboard_address='127.0.0.1:0', "
        "scheduler_kwargs={'dashboard': False}).close()"
    ),
}


def split_of_lung() -> tuple[Any, Any]:
    lung = fsdask.load_dataset("lung")
    train = np.arange(lung.n_samples) % 3 > 0
    return np.ascontiguousarray(lung.X[train]), lung.y[train]


def timed_selection(name: str, n_calls: int) -> tuple[float, list[int]]:
    X, y = split_of_lung()
    times = []
    with threadpool_limits(1):
        fsdask.select(name, X[:, :500], y, k=K)
        for _ in range(n_calls):
            started = time.perf_counter()
            features = fsdask.select(name, X, y, k=K).features
            times.append(time.perf_counter() - started)
    return min(times), features.tolist()


class Bench:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._environments = environments(scratch)
        for each in self._environments.values():  # as installing would
            compileall.compile_dir(Path(each["PYTHONPATH"], "fsdask"), quiet=1)

    def selections(self) -> None:
        X, y = split_of_lung()
        np.column_stack([y, X]).tofile(self._scratch / "split.bin")
        for name, (n_calls, in_r) in SELECTORS.items():
            (old, expected), (new, features) = (
                call(each, timed_selection, self._scratch, name=name, n_calls=n_calls)
                for each in self._environments.values()
            )
            if features != expected:
                sys.exit(f"{name} selects other features than it did in {COMMIT}.")
            line = _line(name, old, new)
            peer = self._in_r(in_r, X.shape, n_calls) if in_r else None
            if in_r and peer:
                line += f"{peer:>9.3f}{peer / new:>7.1f}×  {in_r.partition(':')[0]}"
            print(line, flush=True)

    def studies(self) -> None:
        times = {name: self._run(name, text, fuse=True) for name, text in STUDIES.items()}
        old, new = times["lasso at eight sizes"] / times["lasso at one size"]
        print(f"Eight sizes take {new:.2f} times as long as one. It was {old:.2f}.")
        many = STUDIES["100 permutations of f_statistic"].replace("= 100", "= 1000")
        self._run("1,000 permutations of f_statistic", many, fuse=True, turns=1)

    def commands(self) -> None:
        (self._scratch / "study.toml").write_text(SMALLEST)
        for version in self._environments:
            self._fsdask(version, "run", "study.toml", "--archive", f"small-{version}")
        for command in ("stability", "status"):
            self._compare(command, partial(self._query, command), turns=5)
        for name, code in FOR_SCALE.items():
            least = min(self._python("now", "-c", code) for _ in range(5))
            print(f"{name:<47}{least:>9.3f}", flush=True)

    def paper(self) -> None:
        quick = PAPER.replace("[algorithms.kmeans_groups]", "")
        self._run("The paper's study", PAPER, fuse=False, turns=1)
        longer = quick.replace("repeats = 10", "repeats = 100")
        self._run("Without K-means, at 100 repeats", longer, fuse=True, turns=1)

    def _query(self, command: str, version: str) -> float:
        options = ["--measure", "nogueira"] if command == "stability" else []
        return self._fsdask(version, command, f"small-{version}", *options)

    def _run(self, name: str, text: str, fuse: bool, turns: int = 3) -> Any:
        if turns == 1:  # a small study first, to compile
            small = re.sub(r"(repeats|permutations) = \d+", r"\1 = 1", text)
            for version in self._environments:
                self._study(small, fuse, version)
        return self._compare(name, partial(self._study, text, fuse), turns)

    def _study(self, text: str, fuse: bool, version: str) -> float:
        shutil.rmtree(self._scratch / "archive", ignore_errors=True)
        (self._scratch / "study.toml").write_text(text)
        options = ["--archive", "archive", "--workers", "2", *(["--fuse"] if fuse else [])]
        return self._fsdask(version, "run", "study.toml", *options)

    def _compare(self, name: str, seconds: Callable[[str], float], turns: int) -> Any:
        times = [[seconds(version) for version in self._environments] for _ in range(turns)]
        least = np.min(times, axis=0)
        print(_line(name, *least), flush=True)
        return least

    def _fsdask(self, version: str, *arguments: str) -> float:
        return self._python(version, "-m", "fsdask", *arguments)

    def _python(self, version: str, *arguments: str) -> float:
        started = time.perf_counter()
        subprocess.run(
            [sys.executable, *arguments],
            cwd=self._scratch,
            env=self._environments[version],
            check=True,
            capture_output=True,
        )
        return time.perf_counter() - started

    def _in_r(self, code: str, shape: tuple[int, int], n_calls: int) -> float | None:
        if not shutil.which("Rscript"):
            return None
        n, p = shape
        script = R_SCRIPT % {"size": n * (p + 1), "n": n, "code": code, "calls": n_calls}
        (self._scratch / "peer.R").write_text(script)
        done = subprocess.run(["Rscript", "peer.R"], cwd=self._scratch, capture_output=True)
        return None if done.returncode else float(done.stdout)


def _line(name: str, old: float, new: float) -> str:
    return f"{name:<38}{old:>9.3f}{new:>9.3f}{old / new:>7.1f}×"


def main() -> None:
    parts = ["selections", "studies", "commands", "paper"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    chosen = parser.parse_args().parts or parts
    if not set(chosen) <= set(parts):
        parser.error(f"the parts are {', '.join(parts)}")
    print(f"{'Seconds':<38}{COMMIT:>9}{'now':>9}{'':>8}{'R':>9}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        for part in chosen:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
