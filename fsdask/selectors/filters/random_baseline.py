"""Selection by chance, against which the other methods are judged."""

from typing import Any

import numpy as np

from fsdask.arrays import Integers, Labels
from fsdask.selectors.base import selector


@selector(family="baseline", output="ranking", supervised=False, sparse=True, blind=True)
def random(X: Any, y: Labels, *, rng: np.random.Generator) -> Integers:
    """A fresh random order of the features for every split."""
    return rng.permutation(X.shape[1])
