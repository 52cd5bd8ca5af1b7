"""Selection by chance, against which the other methods are judged."""

from typing import Any

import numpy as np

from fsdask.arrays import Integers, Labels
from fsdask.selectors.base import selector


@selector(family="baseline", output="ranking", supervised=False, sparse=True, blind=True)
def random(X: Any, y: Labels, *, rng: np.random.Generator) -> Integers:
    """Puts the features in a new random order on every split. It shows what chance gives."""
    return rng.permutation(X.shape[1])
