"""Starting a local cluster or connecting to a scheduler, and closing it after the run."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, Security
from distributed.comm.addressing import get_address_host_port

from fsdask.errors import RunError, StudyError
from fsdask.execution.cluster.dashboard import serve_on_demand
from fsdask.execution.cluster.forkserver import WORKER_ENVIRONMENT
from fsdask.execution.cluster.interrupts import held_back

LOOPBACK = "127.0.0.1"
# A local cluster closes a worker for good if it is down 15 seconds after dying, even if that is
# because it has died again. A few deaths in a row would leave a run with no workers at all.
NEVER_GIVE_UP_A_WORKER = {"distributed.deploy.lost-worker-timeout": "1000 days"}
# The scheduler shares its cores with the workers, so all of them watch themselves less often.
LESS_MONITORING: dict[str, Any] = {
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "2s",
    "distributed.worker.profile.enabled": False,
    "distributed.worker.memory.monitor-interval": "250ms",
}


def local_cluster(workers: int | None, method: str | None = None) -> AbstractContextManager[Client]:
    """One single-threaded worker process per core, listening on loopback only."""
    settings = LESS_MONITORING | {"distributed.nanny.pre-spawn-environ": WORKER_ENVIRONMENT}
    if method:
        settings["distributed.worker.multiprocessing-method"] = method

    def start(stack: ExitStack) -> Any:
        stack.enter_context(dask.config.set(settings))
        cluster: Any = LocalCluster(
            n_workers=workers or CPU_COUNT,
            threads_per_worker=1,
            processes=True,
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            silence_logs=logging.CRITICAL,
            scheduler_kwargs={"dashboard": False},
        )
        stack.enter_context(cluster)
        serve_on_demand(cluster.scheduler)
        return cluster

    return own_cluster(start)


@contextmanager
def own_cluster(start: Callable[[ExitStack], Any]) -> Iterator[Client]:
    """A client of the cluster that `start` enters on the stack. Both are closed afterwards."""
    stack = ExitStack()
    try:
        with held_back():
            stack.enter_context(_main_not_imported_by_workers())
            try:
                cluster = start(stack)
                client = stack.enter_context(Client(cluster, set_as_default=False))
            except RuntimeError as error:
                raise RunError(f"the cluster did not start ({error})") from error
            if isinstance(cluster, LocalCluster):
                stack.enter_context(dask.config.set(NEVER_GIVE_UP_A_WORKER))
        yield client
    finally:
        with held_back():
            stack.close()


def existing_cluster(address: str) -> Callable[[], AbstractContextManager[Client]]:
    """Check an address now, and return a way to connect to it later."""
    try:
        get_address_host_port(address)
    except ValueError:
        raise StudyError(
            f"{address!r} is not a scheduler's address. Write it like tcp://HOST:8786."
        ) from None
    if address.startswith("tls://") and not Security().get_connection_args("client")["ssl_context"]:
        raise StudyError(f"{address} needs certificates. Set Dask's distributed.comm.tls settings.")

    @contextmanager
    def connect() -> Iterator[Client]:
        try:
            client = Client(address, timeout=10, set_as_default=False)
        except OSError as error:
            cause = str(error.__cause__ or "") or "no answer"
            raise RunError(f"cannot reach a Dask scheduler at {address} ({cause})") from error
        try:
            yield client
        finally:
            # Closing a client that is trying to reconnect logs a traceback that says nothing new.
            disabled = logging.root.manager.disable
            logging.disable(logging.ERROR)
            try:
                client.close()
            finally:
                logging.disable(disabled)

    return connect


@contextmanager
def _main_not_imported_by_workers() -> Iterator[None]:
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
