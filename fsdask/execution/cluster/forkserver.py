"""Starting local workers quickly, by forking them from a process that has done their imports.

It imports on an idle core while the client reads its study. This module must stay quick to import.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import forkserver

import psutil

from fsdask.execution.cluster.interrupts import held_back

WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Under Dask's own setting, every array of a trial is fetched from the system page by page.
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
}


@contextmanager
def start_forkserver() -> Iterator[str]:
    """Start the fork server, and give the method by which a local cluster should start workers.

    A program has only one fork server, so this is for the command line, and not for a library call.
    """
    if sys.platform != "linux":  # elsewhere, forking after NumPy is imported is not safe
        yield "spawn"
        return
    same_modules = {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONSAFEPATH": "1"}
    forkserver.set_forkserver_preload(["fsdask.execution.cluster.forkserver_imports"])
    started: set[psutil.Process] = set()
    try:
        with held_back(), _environment(WORKER_ENVIRONMENT | same_modules):
            before = set(psutil.Process().children())
            forkserver.ensure_running()
            started = set(psutil.Process().children()) - before
        yield "forkserver"
    finally:
        for server in started:  # if there was no work, it may still be importing
            with suppress(psutil.Error):
                server.kill()


@contextmanager
def _environment(changes: dict[str, str]) -> Iterator[None]:
    original = dict(os.environ)
    os.environ.update(changes)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(original)
