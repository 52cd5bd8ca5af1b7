"""Keeping numerical libraries to one thread while a task runs."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


@cache
def _pools(api: str) -> ThreadpoolController:
    # Libraries that load later are out of reach, unless the environment limits them already.
    if any(os.environ.get(f"{name}_NUM_THREADS") != "1" for name in ("OMP", "MKL", "OPENBLAS")):
        import sklearn.cluster  # noqa: F401  (it loads SciPy's BLAS, and OpenMP)
    return ThreadpoolController().select(user_api=api)


_blas_lock = threading.Lock()
_blas_limits: list[Any] = []  # one per running task


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep libraries to one thread, since the order of a parallel sum can change a result.

    OpenMP's limit is per thread. BLAS has one per process, which the last task out restores.
    """
    with _blas_lock:
        _blas_limits.append(None if _blas_limits else _pools("blas").limit(limits=1))
    try:
        with _pools("openmp").limit(limits=1):
            yield
    finally:
        with _blas_lock:
            limit = _blas_limits.pop()
            if limit:
                limit.restore_original_limits()
