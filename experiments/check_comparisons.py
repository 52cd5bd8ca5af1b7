"""How often `compare` calls one of two equivalent algorithms better, and finds a real difference.

A dataset has blocks of features, and each "algorithm" takes the top F statistics of one block.
Blocks that are drawn alike make equivalent algorithms. A few blocks have more signal.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fsdask.analysis.comparison.significance import conservative_t_test, corrected_t_test
from fsdask.arrays import Floats, Integers, Labels
from fsdask.metrics import METRICS, Tested
from fsdask.models import MODELS, Model
from fsdask.resampling import SCHEMES, Resampling, Split
from fsdask.selectors.filters.univariate import f_statistic

ALPHA = 0.05
N_EQUIVALENT, N_BETTER = 20, 5  # blocks in a dataset
N_SHIFTED = 5  # features in a block that differ between classes


@dataclass(frozen=True)
class Scenario:
    rows: int = 60
    shares: tuple[float, ...] = (0.5, 0.5)  # of the classes
    group_size: int = 1  # rows of one subject, which share half their variance
    block_size: int = 50
    correlation: float = 0.0  # between the features of a block
    shift: float = 0.5  # between classes, in standard deviations
    better_shift: float = 1.1
    sizes: tuple[int, ...] = (10,)
    classifier: str = "svm"
    metric: str = "accuracy"
    folds: int = 10
    fraction: float | None = None  # if given, `subsample` takes the place of `kfold`
    repeats: int = 10
    missing: float = 0.0  # the chance that an algorithm lacks a split

    @property
    def n_units(self) -> int:
        return self.rows // self.group_size


def draw_data(scenario: Scenario, rng: np.random.Generator) -> tuple[Floats, Labels, Integers]:
    """Values by (row, block, feature), with each row's class and group."""
    groups = np.arange(scenario.rows) // scenario.group_size
    y = np.searchsorted(np.cumsum(scenario.shares), (groups + 0.5) / scenario.n_units)
    shifts = np.repeat([scenario.shift, scenario.better_shift], [N_EQUIVALENT, N_BETTER])
    shape = (len(shifts), scenario.block_size)
    of_row = rng.normal(size=(scenario.rows, *shape))
    of_group = rng.normal(size=(scenario.n_units, *shape))[groups]
    common = rng.normal(size=(scenario.rows, len(shifts), 1))
    X = np.sqrt((1 - scenario.correlation) / 2) * (of_row + of_group)
    X += np.sqrt(scenario.correlation) * common
    X[:, :, :N_SHIFTED] += np.outer(y, shifts)[:, :, np.newaxis]
    return X, y, groups


def draw_splits(scenario: Scenario, y: Labels, groups: Integers, seed: int) -> list[Split]:
    if scenario.fraction is None:
        resampling = Resampling(SCHEMES["kfold"], {"folds": scenario.folds}, seed)
    else:
        resampling = Resampling(SCHEMES["subsample"], {"fraction": scenario.fraction}, seed)
    grouping = groups if scenario.group_size > 1 else None
    repeats = (resampling.draw(y, grouping, repeat) for repeat in range(scenario.repeats))
    return [split for splits in repeats for split in splits]


def score_blocks(scenario: Scenario, X: Floats, y: Labels, split: Split) -> Floats:
    """Each block's metric on one split, averaged over the sizes."""
    y_train = y[split.train]
    weights = f_statistic(X[split.train].reshape(len(y_train), -1), y_train).reshape(X.shape[1:])
    best_first = np.argsort(-weights, axis=1)[:, : max(scenario.sizes)]
    ranked = np.take_along_axis(X, best_first[np.newaxis], axis=2).swapaxes(0, 1)
    model = Model(MODELS[scenario.classifier], {})
    classes = [str(code) for code in range(len(scenario.shares))]
    by_size = []
    for k in scenario.sizes:
        sides = zip(ranked[:, split.train, :k], ranked[:, split.test, :k], strict=True)
        outcomes = [model.predict(train, y_train, test, classes) for train, test in sides]
        predictions, scores = map(np.array, zip(*outcomes, strict=True))
        tested = Tested(y[split.test], predictions, scores, len(scenario.shares))
        by_size.append(METRICS[scenario.metric].compute(tested))
    return np.mean(by_size, axis=0)


def simulate(scenario: Scenario, n_datasets: int) -> tuple[Floats, float]:
    """The metric by (dataset, block, split), and the number of test rows over training rows."""
    values, n_test, n_train = [], 0, 0
    for seed in range(n_datasets):
        rng = np.random.default_rng([seed, *repr(scenario).encode()])
        X, y, groups = draw_data(scenario, rng)
        splits = draw_splits(scenario, y, groups, seed)
        scores = np.column_stack([score_blocks(scenario, X, y, split) for split in splits])
        values.append(np.where(rng.random(scores.shape) < scenario.missing, np.nan, scores))
        n_test += sum(len(split.test) for split in splits)
        n_train += sum(len(split.train) for split in splits)
    return np.array(values), n_test / n_train


def paired(values: Floats) -> tuple[Floats, Floats]:
    """Differences by (dataset, pair, split): of equivalent blocks, and of better less worse."""
    equivalent, better = values[:, :N_EQUIVALENT], values[:, N_EQUIVALENT:]
    first, second = np.triu_indices(N_EQUIVALENT, 1)
    real = better[:, :, np.newaxis] - equivalent[:, np.newaxis]
    return equivalent[:, first] - equivalent[:, second], np.concatenate(real.swapaxes(0, 1), axis=1)


def rates(values: Floats, test_over_train: float, n_units: int) -> dict[str, Floats]:
    """The share of pairs that are significant, by dataset."""
    null, real = paired(values)
    null_p, real_p = (corrected_t_test(each, test_over_train).p_value for each in (null, real))
    conservative_null_p, conservative_real_p = (
        conservative_t_test(each, test_over_train, n_units).p_value for each in (null, real)
    )
    # The level at which the corrected test is wrong 5% of the time. Only a simulation knows it.
    recalibrated = np.quantile(np.nan_to_num(null_p, nan=1), ALPHA)
    ahead = np.nansum(real, axis=-1) > 0
    significant = {
        "false, corrected": null_p <= ALPHA,
        "false, conservative": conservative_null_p <= ALPHA,
        "power, corrected": ahead & (real_p <= ALPHA),
        "power, recalibrated": ahead & (real_p < recalibrated),
        "power, conservative": ahead & (conservative_real_p <= ALPHA),
    }
    return {name: each.mean(axis=1) for name, each in significant.items()}


def with_error(by_dataset: Floats) -> str:
    """Pairs share blocks, so the standard error comes from the datasets, which are independent."""
    se = by_dataset.std(ddof=1) / np.sqrt(len(by_dataset))
    return f"{100 * by_dataset.mean():.1f} ± {100 * se:.1f}"


DESIGNS = {f"{folds} folds": Scenario(folds=folds) for folds in range(2, 11)} | {
    f"subsample {fraction}": Scenario(fraction=fraction, repeats=50)
    for fraction in (0.3, 0.5, 0.7, 0.8, 0.9)
}
NO_SIGNAL = Scenario(shift=0, better_shift=0.8)
VARIATIONS = {
    "no signal": NO_SIGNAL,
    "strong signal": Scenario(shift=1.3, better_shift=2.2),
    "30 rows": Scenario(rows=30, shift=0.3, better_shift=1.3),
    "200 rows": Scenario(rows=200, shift=0.2, better_shift=0.55, repeats=5),
    "1 repeat": replace(NO_SIGNAL, repeats=1),
    "100 repeats": replace(NO_SIGNAL, rows=40, better_shift=1, sizes=(5,), repeats=100),
    "1nn": Scenario(classifier="1nn", better_shift=1.3, sizes=(5,)),
    "500 features": Scenario(block_size=500, better_shift=1.3, sizes=(20,)),
    "correlated features": Scenario(correlation=0.5),
    "four sizes": replace(NO_SIGNAL, sizes=(5, 10, 20, 40)),
    "four sizes, 1nn": Scenario(classifier="1nn", shift=0.8, better_shift=1.4, sizes=(1, 2, 4, 8)),
    "three classes": Scenario(shares=(1 / 3,) * 3, shift=0.3, better_shift=0.7),
    "48 against 12": Scenario(shares=(0.8, 0.2), better_shift=1.4),
    "48 against 12, balanced": Scenario(
        shares=(0.8, 0.2), better_shift=1.4, metric="balanced_accuracy"
    ),
    "AUC": replace(NO_SIGNAL, metric="auc_ovr"),
    "20 groups of 3": Scenario(group_size=3, better_shift=1.3),
    "30% of splits missing": replace(NO_SIGNAL, missing=0.3),
    "20 folds": replace(NO_SIGNAL, folds=20, repeats=5),
}


def scenarios() -> dict[str, Scenario]:
    """The variations have 10 folds, where errors are most common. A few get other designs too."""
    named = DESIGNS | VARIATIONS
    for name in ("no signal", "strong signal", "30 rows", "1 repeat", "1nn", "500 features"):
        scenario = VARIATIONS[name]
        for folds in (3, 5):
            named[f"{name}, {folds} folds"] = replace(scenario, folds=folds)
        repeats = 5 * scenario.repeats
        named[f"{name}, subsample 0.8"] = replace(scenario, fraction=0.8, repeats=repeats)
    return named


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, default=40)
    n_datasets = parser.parse_args().datasets
    rows = {}
    for name, scenario in scenarios().items():
        shares = rates(*simulate(scenario, n_datasets), scenario.n_units)
        rows[name] = {column: with_error(each) for column, each in shares.items()}
    print(f"Significant pairs at {ALPHA}, in percent ± one standard error, {n_datasets} datasets")
    print(pd.DataFrame(rows).T.to_string())


if __name__ == "__main__":
    main()
