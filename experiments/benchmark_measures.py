"""Time the stability measures, compilation aside. It takes an archive of paper.toml."""

import argparse
import resource
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import fsdask
from fsdask.measures import MEASURES

ADJUSTED = ["yu", *(f"intersection_{kind}" for kind in ("count", "mean", "mbm", "greedy"))]
OF_SETS = [
    m.name for m in MEASURES.values() if m.family in ("Pairs of sets", "Collections of sets")
]


def seconds(*actions: Callable[[], object]) -> float:
    started = time.perf_counter()
    for action in actions:
        action()
    return time.perf_counter() - started


def thirty_runs(X: Any, y: Any) -> list[fsdask.Selection]:
    draws = (
        np.random.default_rng(seed).permutation(len(y))[: len(y) * 2 // 3] for seed in range(30)
    )
    return [fsdask.select("f_statistic", X[rows], y[rows], k=50) for rows in draws]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive")
    archive = parser.parse_args().archive

    data = fsdask.load_dataset("leukemia")
    runs = thirty_runs(data.X, data.y)
    fsdask.stability("yu", runs, X=data.X, draws=1)
    fsdask.stability("sim_m_su", runs[:2], X=data.X)
    took = seconds(*(partial(fsdask.stability, name, runs, X=data.X) for name in ADJUSTED))
    print(f"Leukemia, the five corrected adjusted measures at 10,000 draws: {took:.2f} s")

    fsdask.open_results(archive)  # for the imports
    started = time.perf_counter()
    results = fsdask.open_results(archive)
    for name in OF_SETS:
        results.stability(name)
    print(
        f"The whole archive, {len(OF_SETS)} measures of sets: {time.perf_counter() - started:.2f} s"
    )

    rng, y = np.random.default_rng(0), np.arange(72) % 2
    X = np.repeat(rng.normal(size=(72, 10_000)), 10, axis=1) + 0.3 * rng.normal(size=(72, 100_000))
    runs, times = thirty_runs(X, y), {}
    for measure in MEASURES.values():
        options: dict[str, Any] = {"X": X} if measure.needs_data else {}
        options |= {"k": 50} if measure.uses_k else {}
        times[measure.name] = seconds(partial(fsdask.stability, measure.name, runs, **options))
    slowest = sorted(times, key=lambda name: -times[name])[:4]
    print("100,000 features, the slowest:", ", ".join(f"{n} {times[n]:.1f} s" for n in slowest))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"Peak memory of this whole process: {peak / 1e3:.0f} MB")


if __name__ == "__main__":
    main()
