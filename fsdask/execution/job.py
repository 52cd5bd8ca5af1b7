"""Running a study: find the work that is left, compute it on a cluster, and store the results.

Both `fsdask.run` and the command `fsdask run` go through `run_study`.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from os import PathLike

from distributed import Client

from fsdask.archive.published.publisher import Publisher
from fsdask.archive.storage.folder import Storage
from fsdask.archive.storage.locations import open_storage
from fsdask.archive.writer import Writer
from fsdask.errors import FsdaskError, RunError, listed
from fsdask.execution.cluster.cluster_file import ClusterFile
from fsdask.execution.cluster.connect import existing_cluster, local_cluster
from fsdask.execution.cluster.library_warning import VersionWatch
from fsdask.execution.cluster.worker_watch import WorkerWatch
from fsdask.execution.progress.display import Progress
from fsdask.execution.progress.time_left import TimeLeft
from fsdask.execution.result_recorder import Recorder
from fsdask.execution.scheduling.remaining_work import RemainingWork, remaining_work
from fsdask.execution.scheduling.submitter import Submitter
from fsdask.plan import blocks_of, remaining_trials
from fsdask.records import SelectionRecord
from fsdask.study import Study

# A second round is needed when a lost worker's selection comes out differently the next time.
_MOST_ROUNDS = 3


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
                    left = self._complete(client, left, writer, publisher)
        except BaseException:
            with suppress(OSError, FsdaskError):  # it must not hide why the run stopped
                publisher.publish()
            raise
        publisher.finish(writer.appender)
        writer.check_labels()
        return left

    def _complete(
        self, client: Client, left: RemainingWork, writer: Writer, publisher: Publisher
    ) -> RemainingWork:
        if client.dashboard_link:
            self.progress.say(f"Dashboard: {client.dashboard_link}")
        versions = VersionWatch(writer.versions_used(), self.warn)
        with closing(WorkerWatch(client, self.progress.say)) as workers:
            for round_ in range(_MOST_ROUNDS):
                blocks = [each.block for each in left.workloads]
                failures = left.failures
                retrying = self.retry_failed and round_ == 0
                trials = (
                    trial
                    for block in blocks
                    for trial in remaining_trials(block, writer.stored(block, not retrying))
                )
                with (
                    closing(Submitter(client, workers, trials, self.fuse)) as submitter,
                    closing(Recorder(writer, publisher)) as recorder,
                ):
                    self._follow(submitter, recorder, TimeLeft(left.workloads), versions)
                left = remaining_work(blocks, writer)
                left.failures += failures
                if not left.workloads:
                    return left
        raise RunError("what it stores cannot be read back; check the disk with 'fsdask verify'")

    def _follow(
        self, submitter: Submitter, recorder: Recorder, time_left: TimeLeft, versions: VersionWatch
    ) -> None:
        fuse_advised = self.fuse or self.study.timeout is not None
        with self.progress:
            for arrivals in submitter:
                for arrival in arrivals:
                    versions.see(arrival.versions)
                recorder.record(arrivals)
                for arrival in arrivals:
                    for record in arrival.records:
                        if isinstance(record, SelectionRecord):
                            seconds = 0.0 if math.isnan(record.seconds) else record.seconds
                            time_left.selected(arrival.trial.block, seconds)
                    if arrival.completes_trial:
                        time_left.completed(arrival.trial)
                if not fuse_advised and arrivals and time_left.overhead_dominates:
                    fuse_advised = True
                    self.progress.say("These selections are quick, so --fuse would save time.")
                self.progress.update(time_left)
            self.progress.update(time_left, final=True)
