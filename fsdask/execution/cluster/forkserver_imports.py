"""The imports that the fork server does once, so that no local worker has to."""

import gc


def _import_all() -> None:
    import distributed.nanny  # noqa: F401
    import numpy as np

    import fsdask.execution.scheduling.graph  # noqa: F401
    from fsdask.kernels.scaling import extremes

    extremes(np.zeros((1, 1)))  # the first call of any kernel sets Numba up


gc.disable()  # imports make little garbage, and looking for it slows them
try:
    _import_all()
finally:
    gc.enable()
gc.freeze()  # so that collections in a worker neither scan these objects nor copy their pages
