"""Computing trials on a cluster, and handing their results to the archive."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from distributed import Client

from fsdask.archive.published.publisher import Publisher
from fsdask.archive.writer import Writer
from fsdask.errors import RunError
from fsdask.execution.cluster.library_warning import VersionWatch
from fsdask.execution.cluster.worker_watch import WorkerWatch
from fsdask.execution.progress.display import Progress
from fsdask.execution.progress.time_left import TimeLeft
from fsdask.execution.result_recorder import Recorder
from fsdask.execution.scheduling.remaining_work import RemainingWork, remaining_work
from fsdask.execution.scheduling.submitter import Submitter
from fsdask.plan import WHOLE, Shard, remaining_trials
from fsdask.records import SelectionRecord

# A second round is needed when a lost worker's selection comes out differently the next time.
_MOST_ROUNDS = 3


@dataclass(frozen=True, kw_only=True)
class Computation:
    writer: Writer
    publisher: Publisher | None  # None for a shard, which publishes nothing as it goes
    shard: Shard = WHOLE
    progress: Progress
    warn: Callable[[str], None]
    fuse: bool
    retry_failed: bool

    def complete(self, client: Client, left: RemainingWork) -> RemainingWork:
        """Compute and store the work that is left of the shard. Return its failures."""
        writer = self.writer
        total_cells = left.total_cells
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
                    closing(Recorder(writer, self.publisher, self.shard.count)) as recorder,
                ):
                    self._follow(submitter, recorder, TimeLeft(left.workloads), versions)
                left = remaining_work(blocks, writer)  # they are cut down to the shard already
                left.failures += failures
                left.total_cells = total_cells
                if not left.workloads:
                    return left
        raise RunError("what it stores cannot be read back; check the disk with 'fsdask verify'")

    def _follow(
        self, submitter: Submitter, recorder: Recorder, time_left: TimeLeft, versions: VersionWatch
    ) -> None:
        fuse_advised = self.fuse or time_left.has_timeout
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
