"""Single selections on one thread: against peers, across sizes, and every filter on Lung.

usage: benchmark_selectors.py [peers] [cores] [scaling] [tall] [filters] [--baseline SCRIPT]

The peers are the functions of the baseline script, which needs `pip install fast-select`.
"""

import argparse
import runpy
import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import minmax_scale, scale
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import fsdask
from fsdask.kernels.kmeans.lloyd import lloyd
from fsdask.kernels.scaling import unit_points
from fsdask.models import MODELS, Model
from fsdask.selectors import SELECTORS

BASELINE = Path(__file__).resolve().parents[2] / "shared/tools/baseline.py"
FIVE = ["f_statistic", "relieff", "mrmr", "svm_rfe", "kmeans_groups"]
K = 50


def fastest(*calls: Callable[[], Any]) -> list[float]:
    """The least seconds of each call. They take turns, for at most 7 rounds or 5 seconds."""
    times: list[list[float]] = []
    while len(times) < 7 and sum(map(sum, times)) < 5:
        times.append([])
        for call in calls:
            started = time.perf_counter()
            call()
            times[-1].append(time.perf_counter() - started)
    return np.min(times, axis=0).tolist()


def peak_megabytes(call: Callable[[], Any]) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def lung_split() -> tuple[Any, Any]:
    dataset = fsdask.Study(datasets=["lung"], algorithms=["random"]).datasets["lung"]
    rows = dataset.splits[0][0].train
    return dataset.data.X[rows], dataset.data.y[rows]


def synthetic(n: int, p: int) -> tuple[Any, Any]:
    """Ten hidden factors under noise. The first one depends on the class."""
    rng, y = np.random.default_rng(0), np.arange(n) % 2
    factors = rng.normal(size=(n, 10)) + np.outer(y, np.eye(10)[0])
    return factors[:, np.arange(p) % 10] + 2 * rng.normal(size=(n, p)), y


def ours(name: str, X: Any, y: Any, **params: Any) -> Callable[[], Any]:
    """The call, with its kernels compiled and its libraries imported."""
    fsdask.select(name, X[:40, :60].copy(), y[:40], k=2, **params)
    return partial(fsdask.select, name, X, y, k=K, **params)


def side_by_side(X: Any, y: Any, baseline: Path, names: list[str] = FIVE) -> None:
    peers = runpy.run_path(str(baseline))
    peers["relieff"](X[:40, :60], y[:40])  # it compiles too
    # K-means is quickest in single precision, and with a tolerance that ours does not allow itself.
    model = KMeans(K, n_init=50, init="random", random_state=0)
    peers["kmeans_groups"] = lambda X, y: model.fit(scale(X).T.astype(np.float32))
    for name in names:
        own, peer = fastest(ours(name, X, y), partial(peers[name], X, y))
        print(f"  {name:14} {1e3 * own:9.1f} ms, peer {1e3 * peer:9.1f} ms: {peer / own:5.1f}×")


def peers(baseline: Path) -> None:
    X, y = lung_split()
    print(f"A split of Lung, {X.shape[0]} × {X.shape[1]:,}")
    side_by_side(X, y, baseline)
    seconds = seconds_per_iteration(X)
    left = unit_points(X).astype(np.float32)
    square = np.ones((2000, 2000), dtype=np.float32)
    thin, large = fastest(lambda: left @ left[:K].T, lambda: square @ square)
    work = 2 * left.size * K / 1e9
    print(
        f"  K-means does the work of {work / seconds:.0f} GFLOP/s. Single-precision BLAS reaches "
        f"{work / thin:.0f} on that product, and {2 * 2000**3 / 1e9 / large:.0f} on a large square."
    )


def seconds_per_iteration(X: Any) -> float:
    points = unit_points(X)
    singles, rng = points.astype(np.float32), np.random.default_rng(0)
    starts = [rng.choice(len(points), K, replace=False) for _ in range(3)]
    iterations = sum(lloyd(points, singles, each)[2] for each in starts)
    return fastest(lambda: [lloyd(points, singles, each) for each in starts])[0] / iterations


def cores(_: Path) -> None:
    """The most that a second worker could give: K-means alone, then on both cores, in turns."""
    points = unit_points(lung_split()[0])
    copies = [(points.copy(), points.astype(np.float32)) for _ in range(2)]

    def seconds(data: tuple[Any, Any]) -> float:
        rng, started = np.random.default_rng(0), time.perf_counter()
        for _ in range(12):
            lloyd(*data, rng.choice(len(points), K, replace=False))
        return time.perf_counter() - started

    seconds(copies[0])
    with ThreadPoolExecutor(2) as pool:  # kernels release the interpreter's lock
        turns = [(seconds(copies[0]), np.mean([*pool.map(seconds, copies)])) for _ in range(40)]
    alone, together = np.array(turns).sum(axis=0)
    print(f"Two cores do {2 * alone / together:.2f}× the K-means of one.")


def scaling(_: Path) -> None:
    print("120 × 100,000 against 120 × 10,000")
    sizes = [synthetic(120, p) for p in (10_000, 100_000)]
    for name in FIVE:
        params = {"restarts": 1} if name == "kmeans_groups" else {}
        calls = [ours(name, X, y, **params) for X, y in sizes]
        small, large = (seconds_per_iteration(X) for X, _ in sizes) if params else fastest(*calls)
        less, more = map(peak_megabytes, calls)
        print(f"  {name:14} time {large / small:4.1f}×, memory {more / less:4.1f}×")


def tall(baseline: Path) -> None:
    print("5,000 × 200")
    X, y = synthetic(5000, 200)
    side_by_side(X, y, baseline)
    classifiers(X, y)
    print("The same with ten classes far apart, where libsvm has few support vectors")
    rng, y = np.random.default_rng(0), np.arange(5000) % 10
    X = rng.normal(size=X.shape) + rng.normal(size=(10, 200))[y]
    side_by_side(X, y, baseline, ["svm_rfe"])
    classifiers(X, y)


def classifiers(X: Any, y: Any) -> None:
    train, test = X[:3333, :K].copy(), X[3333:, :K].copy()
    classes = [str(code) for code in np.unique(y)]
    for name, model in (("svm", SVC(kernel="linear", tol=1e-6)), ("1nn", KNeighborsClassifier(1))):

        def theirs(model: Any = model) -> None:
            model.fit(minmax_scale(train), y[:3333]).predict(minmax_scale(test))

        ours = partial(Model(MODELS[name], {}).predict, train, y[:3333], test, classes)
        own, peer = fastest(ours, theirs)
        print(f"  {name:14} {1e3 * own:9.1f} ms, peer {1e3 * peer:9.1f} ms: {peer / own:5.1f}×")


def filters(_: Path) -> None:
    X, y = lung_split()
    print(f"Filters on a split of Lung, where p × p numbers take {X.shape[1] ** 2 / 125e3:.0f} MB")
    for each in SELECTORS.values():
        if "filter" in each.family or "unsupervised" in each.family:
            call = ours(each.name, X, y)
            print(f"  {each.name:24} {fastest(call)[0]:6.3f} s {peak_megabytes(call):5.0f} MB")


PARTS = {part.__name__: part for part in (peers, cores, scaling, tall, filters)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--baseline", type=Path, default=BASELINE)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        for part in arguments.parts or PARTS:
            PARTS[part](arguments.baseline)
