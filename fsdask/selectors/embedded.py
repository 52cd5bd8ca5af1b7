"""Selectors that read a fitted model."""

from typing import Annotated

import numpy as np
from pydantic import Field
from sklearn.svm import SVC

from fsdask.arrays import Integers, Labels, Matrix
from fsdask.kernels.scaling import unit_range
from fsdask.parameters import Count, Positive
from fsdask.selectors.base import selector


@selector(family="embedded", output="ranking", cite="Guyon, Weston, Barnhill and Vapnik 2002")
def svm_rfe(
    X: Matrix,
    y: Labels,
    *,
    C: Positive = 1.0,
    halve_until: Count = 100,
    tolerance: Annotated[float, Field(ge=1e-10, le=0.1)] = 1e-6,
) -> Integers:
    """Drops the features with the least squared weight in a linear SVM, again and again."""
    scaled = unit_range(X, like=X)
    # Centring changes no weight, and libsvm keeps its dot products in single precision.
    scaled -= scaled.mean(axis=0)
    ranking = np.arange(X.shape[1])
    remaining = len(ranking)
    while remaining > 1:
        alive = np.sort(ranking[:remaining])
        model = SVC(kernel="linear", C=C, tol=tolerance).fit(scaled[:, alive], y)
        ranking[:remaining] = alive[np.argsort(-(model.coef_**2).sum(axis=0), kind="stable")]
        remaining -= max(1, min(remaining // 2, remaining - halve_until))
    return ranking
