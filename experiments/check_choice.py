"""How near `choose` comes to the truth, and how often intervals over patients cover it.

Each simulated dataset goes through a real study. The truth is the chosen model's figure on many
new patients, once it is fitted on all the samples.
"""

import argparse
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import fsdask
from fsdask.arrays import Floats, Labels
from fsdask.metrics import METRICS, Tested
from fsdask.models import MODELS, Model

N_FEATURES, N_SHIFTED, N_NEW = 200, 10, 5000
_SEED = 1
SIZES = [2, 5, 10, 20, 40]
METRIC_NAMES = ("auc", "balanced_accuracy")
FIXED: dict[str, Any] = {"algorithm": "f_statistic", "k": 10, "classifier": "svm"}


@dataclass(frozen=True)
class Scenario:
    shift: float  # between the classes, in standard deviations
    patients: int = 60
    share: float = 0.5  # of the positive class
    samples_each: int = 1  # which share half their variance
    folds: int = 3
    repeats: int = 10


SCENARIOS = {
    "noise": Scenario(0),
    "weak": Scenario(0.5),
    "strong": Scenario(0.9),
    "rare": Scenario(0.7, share=0.25),
    "ten_folds": Scenario(0.5, folds=10, repeats=3),
    "groups": Scenario(0.5, patients=30, samples_each=2),
    "two_repeats": Scenario(0.5, folds=5, repeats=2),
}


def draw(scenario: Scenario, patients: int, rng: np.random.Generator) -> tuple[Floats, Labels, Any]:
    groups = np.repeat(np.arange(patients), scenario.samples_each)
    y = (groups < scenario.share * patients).astype(int)
    X = rng.normal(size=(len(y), N_FEATURES)) + rng.normal(size=(patients, N_FEATURES))[groups]
    X /= np.sqrt(2)
    X[:, :N_SHIFTED] += scenario.shift * y[:, np.newaxis]
    return X, y, groups


def true_figure(
    results: fsdask.Results, label: str, cell: Any, new: fsdask.Dataset, metric: str
) -> float:
    own = results.to_xarray(label)
    reference = results.to_xarray()["reference"].sel(
        dataset=label, algorithm=cell["algorithm"], k=cell["k"]
    )
    columns = reference.to_numpy()[: cell["k"]]
    X, y = own["X"].to_numpy()[:, columns], own["y"].to_numpy()
    model = Model(MODELS[cell["classifier"]], {})
    predictions, scores = model.predict(X, y, new.X[:, columns], ["0", "1"])
    return float(METRICS[metric].compute(Tested(new.y, predictions, scores, 2)).mean())


def simulate(name: str, count: int, archive: str) -> pd.DataFrame:
    scenario = SCENARIOS[name]
    datasets = {}
    for number in range(count):
        rng = np.random.default_rng([_SEED, list(SCENARIOS).index(name), number])
        X, y, groups = draw(scenario, scenario.patients, rng)
        grouped = groups if scenario.samples_each > 1 else None
        datasets[f"{name}{number}"] = fsdask.load_dataset(X, y, groups=grouped, positive=1)
    study = fsdask.Study(
        datasets=datasets,
        algorithms=["f_statistic", "mrmr", "relieff", "random"],
        k=SIZES,
        classifiers=["svm", "1nn"],
        resampling={"repeats": scenario.repeats, "folds": scenario.folds},
        keep_rankings=False,
    )
    results = fsdask.run(study, f"{archive}/{name}", fuse=True, progress=False)
    new = fsdask.load_dataset(*draw(scenario, N_NEW, np.random.default_rng(99))[:2])
    rows = []
    for label in datasets:
        for metric in METRIC_NAMES:
            choice = results.choose(label, metric=metric)
            [cell] = choice.candidates.query("first")[list(FIXED)].to_dict("records")
            fixed = results.summary(metric, dataset=label, over="patients", **FIXED)
            truth, of_fixed = (true_figure(results, label, c, new, metric) for c in (cell, FIXED))
            if not scenario.shift:
                truth = of_fixed = 0.5
            rows.append(
                {
                    "scenario": name,
                    "metric": metric,
                    "truth": truth,
                    "naive": choice.naive,
                    "estimate": choice.estimate,
                    "lower_holds": choice.lower <= truth,
                    "upper_holds": truth <= choice.upper,
                    "width": choice.upper - choice.lower,
                    "recommends": choice.algorithm is not None,
                    "one_cell_covers": fixed["lower"].item() <= of_fixed <= fixed["upper"].item(),
                }
            )
    return pd.DataFrame(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, default=100, help="for each scenario")
    parser.add_argument("--scenarios", nargs="+", choices=list(SCENARIOS), default=list(SCENARIOS))
    parser.add_argument("--archive", default="archives/choice")
    options = parser.parse_args()
    warnings.simplefilter("ignore", fsdask.FsdaskWarning)
    for name in options.scenarios:
        found = simulate(name, options.datasets, options.archive)
        print(found.groupby(["scenario", "metric"]).mean().round(3).to_string(), flush=True)


if __name__ == "__main__":
    main()
