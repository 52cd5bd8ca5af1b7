"""Getting a client, for as long as a run needs one."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec

from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from fsdask.errors import RunError, StudyError

LOOPBACK = "127.0.0.1"


@contextmanager
def local_cluster(workers: int | None) -> Iterator[Client]:
    """One single-threaded worker process per core, listening on loopback only."""
    with (
        main_not_imported_by_workers(),
        LocalCluster(
            n_workers=workers or CPU_COUNT,
            threads_per_worker=1,
            processes=True,
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@contextmanager
def existing_cluster(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except OSError as error:
        raise RunError(
            f"no Dask scheduler answers at {address}. Check the address, and that it is running."
        ) from error
    except ValueError as error:
        raise StudyError(
            f"{address!r} is not a scheduler's address ({error}). Write it like tcp://HOST:8786."
        ) from None
    with client:
        yield client


@contextmanager
def main_not_imported_by_workers() -> Iterator[None]:
    """Let a script call `run` without an `if __name__ == "__main__"` guard.

    A spawned process runs the parent's script again, unless its module spec is named "__main__".
    Workers have no use for the script, since functions defined there travel by value.
    """
    main = sys.modules["__main__"]
    original = getattr(main, "__spec__", None)
    main.__spec__ = ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = original
