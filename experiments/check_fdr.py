"""How often a feature list at an estimated false discovery rate of 10% is wrong.

    python experiments/check_fdr.py [DATASETS]

It runs a study's trials in this process, since a cluster would only add overhead.
"""

import sys

import numpy as np

import fsdask
from fsdask.analysis.features.fdr import LEVEL, false_discovery_rates
from fsdask.arrays import Floats, Integers, Labels, Matrix
from fsdask.plan import Block, blocks_of
from fsdask.trial import select_on_split

N_SAMPLES, N_FEATURES, BLOCK, CORRELATION = 60, 2000, 10, 0.8
N_SHIFTED, SHIFT, K, PERMUTATIONS = 20, 1.5, 50, 20


def simulated(seed: int, n_shifted: int) -> tuple[Matrix, Labels, Integers]:
    """Features in correlated blocks, and which of them, anywhere, are shifted in one class."""
    rng = np.random.default_rng([seed, n_shifted])
    y = np.arange(N_SAMPLES) % 2
    common = rng.normal(size=(N_SAMPLES, N_FEATURES // BLOCK)).repeat(BLOCK, axis=1)
    X = np.sqrt(CORRELATION) * common + np.sqrt(1 - CORRELATION) * rng.normal(size=common.shape)
    shifted = rng.choice(N_FEATURES, n_shifted, replace=False)
    X[:, shifted] += SHIFT * y[:, np.newaxis]
    return X, y, shifted


def study_of(X: Matrix, y: Labels, seed: int) -> fsdask.Study:
    return fsdask.Study(
        datasets={"simulated": (X, y)},
        algorithms=["f_statistic"],
        k=K,
        classifiers=[],
        permutations=PERMUTATIONS,
        seed=seed,
    )


def frequencies(block: Block) -> Floats:
    splits = [each.split for each in block.positions if each.repeat is not None]
    chosen = [select_on_split(block.data, s, block.algorithm, K, False).top(K) for s in splits]
    return np.bincount(np.concatenate(chosen), minlength=N_FEATURES) / len(splits)


def rates(study: fsdask.Study) -> Floats:
    observed, *permuted = map(frequencies, blocks_of(study))
    return false_discovery_rates(observed, permuted)


def counts(n_datasets: int, n_shifted: int) -> tuple[Integers, Integers]:
    """For each dataset, how many features are listed, and how many of those are shifted."""
    listed, true = [], []
    for seed in range(n_datasets):
        X, y, shifted = simulated(seed, n_shifted)
        found = rates(study_of(X, y, seed)) <= LEVEL
        listed.append(found.sum())
        true.append(found[shifted].sum())
    return np.array(listed), np.array(true)


def main(n_datasets: int) -> None:
    listed, true = counts(n_datasets, N_SHIFTED)
    for name, shares in (
        ("false features in the list", (listed - true) / np.maximum(listed, 1)),
        ("shifted features found", true / N_SHIFTED),
        ("empty lists, with none shifted", counts(n_datasets, 0)[0] == 0),
    ):
        error = shares.std(ddof=1) / np.sqrt(n_datasets)
        print(f"{name}: {shares.mean():.1%} (standard error {error:.1%})")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50)
