"""Running a study: find the work that is left, compute it on a cluster, and store the results.

Both `fsdask.run` and the command `fsdask run` go through `run_study`.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from os import PathLike

from distributed import Client

from fsdask.archive.end_of_run import publish_and_end
from fsdask.archive.published.publisher import Publisher
from fsdask.archive.storage.folder import Storage
from fsdask.archive.storage.locations import open_storage
from fsdask.archive.writer import Writer
from fsdask.errors import FsdaskError, RunError, listed
from fsdask.execution.cluster.cluster_file import ClusterFile
from fsdask.execution.cluster.connect import existing_cluster, local_cluster
from fsdask.execution.compute import Computation
from fsdask.execution.progress.display import Progress
from fsdask.execution.scheduling.remaining_work import RemainingWork, remaining_work
from fsdask.plan import blocks_of
from fsdask.study import Study

Connect = Callable[[], AbstractContextManager[Client]]


def run_study(
    study: Study,
    archive: str | PathLike[str],
    *,
    client: Client | None = None,
    scheduler: str | None = None,
    cluster: str | PathLike[str] | None = None,
    workers: int | None = None,
    start_method: str | None = None,
    fuse: bool,
    replace: Sequence[str],
    retry_failed: bool,
    progress: bool,
    warn: Callable[[str], None],
) -> RemainingWork:
    """Compute what the archive lacks, and return the study's failures.

    It runs on the `client`, the `scheduler` at that address, or the cluster in the file `cluster`.
    With none of them, it starts a local cluster of `workers` processes by `start_method`.
    """
    storage = open_storage(archive)
    connect: Connect
    if client is not None:
        connect = partial(_left_open, client)
    elif scheduler:
        connect = existing_cluster(scheduler)
    elif cluster is not None:
        connect = ClusterFile.read(cluster).connect
    else:
        connect = partial(local_cluster, workers, start_method)
    job = _Job(
        study=study,
        storage=storage,
        connect=connect,
        progress=Progress(progress),
        warn=warn,
        fuse=fuse,
        replace=replace,
        retry_failed=retry_failed,
    )
    try:
        return job.run()
    except (OSError, RunError) as error:
        raise RunError(
            f"the run stopped: {str(error).rstrip('.')}. Once the cause is put right, the same "
            "command continues from what has been stored."
        ) from error


def _left_open(client: Client) -> AbstractContextManager[Client]:
    """The user's client, which is theirs to close."""
    return nullcontext(client)


@dataclass(frozen=True, kw_only=True)
class _Job:
    study: Study
    storage: Storage
    connect: Connect  # called only if there is work
    progress: Progress
    warn: Callable[[str], None]
    fuse: bool
    replace: Sequence[str]
    retry_failed: bool

    def run(self) -> RemainingWork:
        writer = Writer(self.storage, self.study, self.replace)
        for notice in [*self.study.notices, *writer.notices()]:
            self.warn(notice)
        left = remaining_work(blocks_of(self.study), writer, self.retry_failed)
        self.progress.say(f"{self.study.n_cells:,} cells, {left.cells:,} to compute.")

        damaged = writer.begin()
        if damaged:
            names = listed(part.path for part in damaged)
            self.warn(f"what these damaged or missing parts held will be made again: {names}.")
        publisher = Publisher(self.storage)
        publisher.resume()
        publisher.publish()  # now, so that no new result ever stands beside a replaced one
        try:
            if left.workloads:
                with self.connect() as client:
                    computation = Computation(
                        writer=writer,
                        publisher=publisher,
                        progress=self.progress,
                        warn=self.warn,
                        fuse=self.fuse,
                        retry_failed=self.retry_failed,
                    )
                    left = computation.complete(client, left)
        except BaseException:
            with suppress(OSError, FsdaskError):  # it must not hide why the run stopped
                publisher.publish()
            raise
        publish_and_end(writer.appender, publisher)
        writer.check_labels()
        return left
