"""The baselines against which the other methods are judged: chance, and no features at all."""

from typing import Any

import numpy as np

from fsdask.arrays import Integers, Labels
from fsdask.selectors.base import selector

COVARIATES_ONLY = "covariates_only"


@selector(family="baseline", output="ranking", supervised=False, sparse=True, blind=True)
def random(X: Any, y: Labels, *, rng: np.random.Generator) -> Integers:
    """Puts the features in a new random order on every split. It shows what chance gives."""
    return rng.permutation(X.shape[1])


@selector(
    family="baseline",
    output="subset",
    chooses_own_size=True,
    supervised=False,
    sparse=True,
    blind=True,
)
def covariates_only(X: Any, y: Labels) -> Integers:
    """Selects nothing, so that models get the covariates alone.

    A study runs it on every dataset that has covariates, without being asked.
    """
    return np.arange(0)
