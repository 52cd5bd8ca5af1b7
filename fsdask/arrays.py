"""Names for the kinds of array that the layers pass to each other."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Texts: TypeAlias = NDArray[np.object_]  # of str

Matrix: TypeAlias = Floats  # (n_samples, n_features)
Labels: TypeAlias = Integers  # (n_samples,) class codes
