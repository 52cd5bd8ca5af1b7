"""Measure whether batch correction creates accuracy on noise whose class is confounded with batch.

    python experiments/check_batches.py [DATASETS]

Each dataset has 60 samples in two batches, 500 features, and two classes of equal size. No feature
depends on the class, except through the batch. So any accuracy above 0.5 is false.
"""

import sys

import numpy as np

import fsdask
from fsdask.arrays import Floats, Integers, Labels, Matrix
from fsdask.trial import score_cell, select_on_split

N_SAMPLES, N_FEATURES, K = 60, 500, 10
AGREEMENTS = (0.5, 0.7, 0.9, 1.0)  # the share of each batch that is of its commoner class
EFFECTS = ("none", "means", "means and variances", "a few large means")
CORRECTIONS: dict[str, list[str]] = {
    "none": [],
    "center_by_batch": ["center_by_batch"],
    "combat": ["combat"],
}


def confounded_noise(seed: int, agreement: float, effect: str) -> tuple[Matrix, Labels, Integers]:
    """Values, classes and batches."""
    rng = np.random.default_rng(seed)
    half = N_SAMPLES // 2
    batch = np.repeat([0, 1], half)
    y = np.where(np.arange(N_SAMPLES) % half < round(agreement * half), batch, 1 - batch)
    X = rng.normal(size=(N_SAMPLES, N_FEATURES))
    shifts = rng.normal(size=(2, N_FEATURES))
    if effect == "means and variances":
        X *= rng.lognormal(sigma=0.3, size=(2, N_FEATURES))[batch]
    if effect == "a few large means":
        shifts *= 3 * (np.arange(N_FEATURES) < N_FEATURES // 50)
    return X if effect == "none" else X + shifts[batch], y, batch


def corrected_keeping_labels(X: Matrix, y: Labels, batch: Integers) -> Matrix:
    """The whole file, less the batch's term of a linear model that also has the class."""
    design = np.column_stack([np.ones(len(y)), y, batch])
    return X - np.outer(batch, np.linalg.lstsq(design, X, rcond=None)[0][2])


def accuracies(X: Matrix, y: Labels, batch: Integers, steps: list[str], seed: int) -> Floats:
    """Of svm and 1nn on the best features by F, over one 3-fold cross-validation."""
    study = fsdask.Study(
        datasets={"d": {"data": X, "y": y, "batch": batch, "preprocess": steps}},
        algorithms=["f_statistic"],
        k=K,
        resampling={"repeats": 1},
        seed=seed,
    )
    dataset, algorithm = study.datasets["d"], study.algorithms["f_statistic"].algorithm
    models = {label: each.model for label, each in study.classifiers.items()}
    by_fold = []
    for split in dataset.splits[0]:
        selection = select_on_split(dataset.trial_data, split, algorithm, K, False)
        records = score_cell(dataset.trial_data, split, selection, K, models)
        by_fold.append([each.accuracy for each in records])
    return np.mean(by_fold, axis=0)


def main(n_datasets: int) -> None:
    names = [*CORRECTIONS, "whole file, keeping labels"]
    print("batch effect | agreement | " + " | ".join(names) + " | greatest standard error")
    for effect in EFFECTS:
        for agreement in AGREEMENTS:
            found = np.full((n_datasets, len(names), 2), np.nan)
            for seed in range(n_datasets):
                X, y, batch = confounded_noise(seed, agreement, effect)
                for at, steps in enumerate(CORRECTIONS.values()):
                    found[seed, at] = accuracies(X, y, batch, steps, seed)
                if agreement < 1:  # or else no model can tell the two terms apart
                    leaked = corrected_keeping_labels(X, y, batch)
                    found[seed, -1] = accuracies(leaked, y, batch, [], seed)
            cells = [f"svm {svm:.2f}, 1nn {nearest:.2f}" for svm, nearest in found.mean(axis=0)]
            error = np.nanmax(found.std(axis=0, ddof=1)) / np.sqrt(n_datasets)
            print(" | ".join([effect, str(agreement), *cells, f"{error:.3f}"]), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
