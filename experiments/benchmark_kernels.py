"""How near each main kernel is to this computer's limits, on one thread and a split of Lung.

usage: benchmark_kernels.py

The limits are measured in the same run: BLAS's rate on a product of square matrices, and the rate
at which it reads an array of the split's size, which may fit in the processor's cache.

Work is counted from the shapes: n samples, p features, and k picks or clusters. A kernel that
makes one pass is charged the bytes of its input. Any other is charged two operations for each term
of its sums, as a matrix product is. A kernel marked * skips work, but is charged what the plain
algorithm would do, so it can pass 100%. Times are of the processor, and the least of each counts.
"""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from benchmark_waiting import K, split_of_lung
from threadpoolctl import threadpool_limits

from fsdask.arrays import Labels, Matrix, Singles
from fsdask.kernels import sphere_search
from fsdask.kernels.discretise import discretised
from fsdask.kernels.information import entropy, mutual_information
from fsdask.kernels.kmeans.lloyd import lloyd
from fsdask.kernels.manhattan import block_sums, manhattan
from fsdask.kernels.moments import class_moments
from fsdask.kernels.mrmr import least_redundant
from fsdask.kernels.scaling import unit_points
from fsdask.kernels.screening import Screen
from fsdask.selectors.filters.univariate import f_statistic

SIDE = 1500  # of the square matrices
ROUNDS, SECONDS_A_TURN = 5, 0.05
UNITS = {"memory": "GB/s", "double": "GFLOP/s", "single": "GFLOP/s"}


class Job(NamedTuple):
    name: str
    run: Callable[[], object]
    limit: str  # a key of UNITS
    counted: str  # the formula for the work
    work: float  # bytes or operations


def limits(X: Matrix) -> Iterator[Job]:
    flat, doubles = X.ravel(), np.random.default_rng(0).random((2, SIDE, SIDE))
    singles = doubles.astype(np.float32)
    yield Job("Reading the split", lambda: flat @ flat, "memory", "8np bytes", X.nbytes)
    yield Job("BLAS, double", lambda: doubles[0] @ doubles[1], "double", f"2·{SIDE}³", 2 * SIDE**3)
    yield Job("BLAS, single", lambda: singles[0] @ singles[1], "single", f"2·{SIDE}³", 2 * SIDE**3)


def passes(X: Matrix, y: Labels) -> Iterator[Job]:
    codes = discretised(X, y, "mdl", 5)
    own = entropy(codes)
    pick = codes[mutual_information(codes, y).argmax()]
    terms, residuals = unit_points(X), (y - y.mean())[np.newaxis]
    on_values: dict[str, Callable[[], object]] = {
        "f_statistic: moments": lambda: class_moments(X, y),
        "Sorting and MDL cuts": lambda: discretised(X, y, "mdl", 5),
        "lasso: all gradients": lambda: Screen(terms, residuals),
    }
    on_codes: dict[str, Callable[[], object]] = {
        "Information gain of bins": lambda: mutual_information(codes, y, own),
        "cmim, jmi: joint entropies": lambda: entropy(codes, pick),
    }
    for name, run in on_values.items():
        yield Job(name, run, "memory", "8np bytes", X.nbytes)
    for name, run in on_codes.items():
        yield Job(name, run, "memory", "4np bytes", codes.nbytes)


def pairs_of_samples(X: Matrix) -> Iterator[Job]:
    n, p = X.shape
    categorical, weights, amounts = np.full(p, False), np.ones(p), np.tri(n, k=-1)
    runs: dict[str, Callable[[], object]] = {
        "relieff, nca: distances": lambda: manhattan(X, categorical, weights, 0, n),
        "nca: gradient": lambda: block_sums(X, categorical, 0, amounts),
    }
    for name, run in runs.items():
        yield Job(name, run, "double", "n(n − 1)p", n * (n - 1) * p)


def pairs_of_features(X: Matrix, y: Labels) -> Iterator[Job]:
    (n, p), points, merit = X.shape, unit_points(X), f_statistic(X, y)
    singles = points.astype(np.float32)
    starts = np.random.default_rng(0).choice(p, K, replace=False)
    iterations = lloyd(points, singles, starts)[2]

    def picks() -> object:
        return least_redundant(points, merit, K, True)

    def nearest() -> Singles:
        return sphere_search.least_squared_distances(singles, 6)

    reach = float(np.sqrt(nearest()[:, 1:]).mean()) ** 2

    def step() -> object:
        return list(sphere_search.neighbours(singles, singles, reach))

    def clusters() -> object:
        return lloyd(points, singles, starts)

    yield Job("mrmr: picks *", picks, "double", "2np(k − 1)", 2 * n * p * (K - 1))
    yield Job("Mean shift: bandwidth", nearest, "single", "np(p − 1)", n * p * (p - 1))
    yield Job("Mean shift: first search", step, "single", "2np²", 2 * n * p**2)
    yield Job("K-means: one start *", clusters, "single", "2npk a step", 2 * n * p * K * iterations)


def least_seconds(run: Callable[[], object]) -> float:
    times: list[float] = []
    while sum(times) < SECONDS_A_TURN:
        started = time.process_time()
        run()
        times.append(time.process_time() - started)
    return min(times)


def main() -> None:
    X, y = split_of_lung()
    with threadpool_limits(1):
        bounds = list(limits(X))
        jobs = [*bounds, *passes(X, y), *pairs_of_samples(X), *pairs_of_features(X, y)]
        # The jobs take turns, so that a slow spell of the computer does not fall on one alone.
        times = np.min([[least_seconds(job.run) for job in jobs] for _ in range(ROUNDS)], axis=0)
    rates = {job.name: job.work / seconds / 1e9 for job, seconds in zip(jobs, times, strict=True)}
    most = {job.limit: rates[job.name] for job in bounds}
    print(f"n = {X.shape[0]}, p = {X.shape[1]:,}, k = {K}")
    print(f"{'Kernel':<28}{'ms':>8}  {'Work':<13}{'Rate':>7}{'':9}Share of the limit")
    for job, seconds in zip(jobs, times, strict=True):
        rate = rates[job.name]
        speed = f"{rate:>7.1f} {UNITS[job.limit]:<8}"
        share = f"{rate / most[job.limit]:>5.0%} of {job.limit}"
        print(f"{job.name:<28}{seconds * 1e3:>8.2f}  {job.counted:<13}{speed}{share}")


if __name__ == "__main__":
    main()
