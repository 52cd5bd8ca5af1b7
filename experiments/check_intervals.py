"""How often the 95% intervals cover their target, by simulation."""

import argparse
import tempfile
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.model_selection import RepeatedStratifiedKFold

import fsdask


def resampled_again_and_again(
    archive: str, times: int, algorithms: Sequence[str], **options: Any
) -> fsdask.Results:
    """One dataset under many independent draws of 10 × 3-fold, each with a label of its own."""
    y = np.arange(48) % 2
    X = np.random.default_rng(0).normal(size=(48, 120)) + np.outer(y, np.arange(120) < 12) * 0.8
    datasets = {}
    for draw in range(times):
        splits = RepeatedStratifiedKFold(n_splits=3, n_repeats=10, random_state=draw).split(X, y)
        resampling = {"scheme": "custom", "splits": list(splits), "folds": 3}
        datasets[str(draw)] = {"data": X, "y": y, "resampling": resampling}
    study = fsdask.Study(datasets=datasets, algorithms=algorithms, k=[10], classifiers=["1nn"])
    return fsdask.run(study, archive, fuse=True, **options)


def coverage(answer: xr.Dataset, name: str) -> xr.DataArray:
    """The target is the mean of all the other draws."""
    others = (answer[name].sum("dataset") - answer[name]) / (answer.sizes["dataset"] - 1)
    covered = (answer["lower"] <= others) & (others <= answer["upper"])
    return covered.mean("dataset").squeeze(drop=True)


def nogueira_coverage(runs: int, times: int) -> float:
    """Independent runs, each taking 20 of 100 features with chance 0.9 and the rest with 0.025."""
    chance, rng = np.repeat([0.9, 0.025], [20, 80]), np.random.default_rng(runs)
    truth = 1 - np.mean(chance * (1 - chance)) / (chance.mean() * (1 - chance.mean()))
    estimates = [fsdask.nogueira_estimate(rng.random((runs, 100)) < chance) for _ in range(times)]
    return float(np.mean([each.lower <= truth <= each.upper for each in estimates]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=200)
    times = parser.parse_args().times
    with tempfile.TemporaryDirectory() as archive:
        results = resampled_again_and_again(archive, times, ["random", "f_statistic", "mrmr"])
        rows = {}
        for name in ("sim_id", "jaccard", "nogueira", "novovicova", "sim_m_v", "accuracy"):
            paired = coverage(results.difference(name, "f_statistic", "mrmr"), "difference")
            rows[name] = coverage(results.summary(name), name).to_series().to_dict()
            rows[name]["f_statistic less mrmr"] = paired.item()
    print(f"Jackknife intervals, {times} draws of 10 × 3-fold")
    print(pd.DataFrame(rows).T.to_string(float_format="{:.1%}".format))
    for runs in (10, 30, 100):
        print(f"Nogueira's interval, {runs} independent runs: {nogueira_coverage(runs, 2000):.1%}")


if __name__ == "__main__":
    main()
