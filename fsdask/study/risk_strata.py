"""Strata of samples to which the covariates give about the same chance of each class.

Within such a stratum, the class says nothing of the covariates (Rosenbaum 1984). So shuffling
labels there keeps their link with the covariates, and with any feature that echoes those.

Archives rely on the shuffles, so the same data must give the same strata in every release.
"""

import numpy as np

from fsdask.arrays import Integers, Labels, Matrix
from fsdask.preprocessing.covariates import with_squares

_WIDTH = 1.5  # of a stratum, before it narrows with the number of samples


def risk_strata(covariates: Matrix, y: Labels, batch: Integers) -> Integers:
    """A code for each row, given its encoded covariates.

    The chances come from a logistic regression. It has terms for the batches too, or a batch that
    goes with the class could hide what a covariate does within each batch.
    """
    from sklearn.linear_model import LogisticRegression

    y = np.unique(y, return_inverse=True)[1]
    covariates = covariates[:, np.ptp(covariates, axis=0) > 0]
    if not covariates.size or not y.any():
        return np.zeros(len(y), dtype=np.int64)
    terms, _ = with_squares(covariates, covariates)
    batches = np.eye(batch.max() + 1)[batch]
    model = LogisticRegression(solver="newton-cg", tol=1e-10, max_iter=1000)
    model.fit(np.hstack([terms, batches]), y)
    mean_batch = np.broadcast_to(batches.mean(axis=0), batches.shape)
    chances = model.predict_proba(np.hstack([terms, mean_batch]))
    # On this scale a step matters equally at any chance, so a rare class gets narrow strata.
    angles = np.arcsin(np.sqrt(chances[:, 1:]))
    # More samples show a smaller imbalance, while more classes leave fewer in each stratum.
    width = _WIDTH * len(y) ** (-1 / chances.shape[1])
    return np.unique(np.floor(angles / width), axis=0, return_inverse=True)[1].ravel()
