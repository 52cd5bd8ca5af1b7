"""The imports that the fork server does once, so that no local worker has to."""

import gc

import distributed.nanny  # noqa: F401
import numpy as np

import fsdask.execution.scheduling.graph  # noqa: F401
from fsdask.kernels.scaling import extremes

extremes(np.zeros((1, 1)))  # the first call of any kernel sets Numba up
gc.freeze()  # so that collections in a worker neither scan these objects nor copy their pages
