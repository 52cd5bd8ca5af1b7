"""Computing trials on a cluster, and handing their results to the archive."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from distributed import Client

from fsdask.archive.published.publisher import Publisher
from fsdask.archive.writer import Writer
from fsdask.errors import RunError
from fsdask.execution.cluster.backlog import Backlog
from fsdask.execution.cluster.library_warning import VersionWatch
from fsdask.execution.cluster.worker_watch import WorkerWatch
from fsdask.execution.progress.display import Progress
from fsdask.execution.progress.time_left import TimeLeft, samples_first
from fsdask.execution.result_recorder import Recorder
from fsdask.execution.scheduling.remaining_work import RemainingWork, remaining_work, stored_for
from fsdask.execution.scheduling.submitter import Submitter
from fsdask.plan import WHOLE, Block, Shard, Trial, remaining_trials

# A second round is needed when a lost worker's selection comes out differently the next time.
_MOST_ROUNDS = 3
_POLL_SECONDS = 0.1
_REPORT_SECONDS = 0.5
_STALLED_SECONDS = 60.0  # of waiting for the archive, after which idle workers may be given up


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
        first = left
        if client.dashboard_link:
            self.progress.say(f"Dashboard: {client.dashboard_link}")
        versions = VersionWatch(writer.versions_used(), self.warn)
        with closing(WorkerWatch(client, self.progress.say)) as workers:
            for round_ in range(_MOST_ROUNDS):
                blocks = [each.block for each in left.workloads]
                failures = left.failures
                retrying = self.retry_failed and round_ == 0
                trials = samples_first(blocks, partial(self._trials_left, retrying=retrying))
                time_left = TimeLeft(left.workloads)
                with (
                    closing(Recorder(writer, self.publisher, self.shard.count)) as recorder,
                    closing(Submitter(client, workers, trials, time_left, self.fuse)) as submitter,
                    closing(Backlog(client)) as backlog,
                    self.progress,
                ):
                    reporter = _Reporter(self, time_left, backlog, first.cells - left.cells)
                    _keep_busy(submitter, recorder, reporter, versions)
                    self.progress.update(time_left, final=True)
                unsure = [
                    each.block
                    for each in left.workloads
                    if each.has_failures or each.block.key in submitter.irregular
                ]
                left = remaining_work(unsure, writer)  # they are cut down to the shard already
                left.failures += failures
                left.total_cells = first.total_cells
                if not left.workloads:
                    return left
        raise RunError("what it stores cannot be read back; check the disk with 'fsdask verify'")

    def _trials_left(self, block: Block, retrying: bool) -> Iterator[Trial]:
        return remaining_trials(block, stored_for(block, self.writer, not retrying))


class _Reporter:
    """Tells the user, the archive and the scheduler how far a round has come."""

    def __init__(
        self, computation: Computation, time_left: TimeLeft, backlog: Backlog, done_before: int
    ) -> None:
        self._progress = computation.progress
        self._appender = computation.writer.appender
        self._time_left = time_left
        self._backlog = backlog
        self._done_before = done_before  # cells, in earlier rounds
        self._fuse_advised = computation.fuse or time_left.has_timeout
        self._started = self._reported_at = self._had_room_at = time.monotonic()
        self.seconds_left: float | None = None

    def report(self, has_room: bool) -> None:
        now, time_left = time.monotonic(), self._time_left
        if has_room:
            self._had_room_at = now
        if now - self._reported_at >= _REPORT_SECONDS or not time_left.trials_left:
            self._reported_at = now
            self.seconds_left = time_left.seconds_left(now - self._started)
            is_stalled = now - self._had_room_at > _STALLED_SECONDS
            seconds_of_work = 0.0 if is_stalled else time_left.seconds_of_work()
            self._backlog.report(seconds_of_work, time_left.trials_left)
            if not self._fuse_advised and time_left.overhead_dominates:
                self._fuse_advised = True
                self._progress.say("These selections are quick, so --fuse would save time.")
        done_cells = self._done_before + time_left.done_cells
        self._appender.note_progress(done_cells=done_cells, seconds_left=self.seconds_left)
        self._progress.update(time_left)


def _keep_busy(
    submitter: Submitter, recorder: Recorder, reporter: _Reporter, versions: VersionWatch
) -> None:
    """While the recorder is full, nothing is submitted, and results wait on the workers."""
    started = time.monotonic()
    while True:
        # A small study, or the first timings of a large one, should not wait for a whole poll.
        patience = min(_POLL_SECONDS, 0.005 + (time.monotonic() - started) / 20)
        room = recorder.room(patience=_POLL_SECONDS)
        if room and not submitter.top_up():
            return
        arrivals = submitter.collect(room, patience) if room else []
        for arrival in arrivals:
            versions.see(arrival.versions)
        try:
            reporter.report(has_room=bool(room))  # first, for the entry that lists these results
        finally:
            recorder.record(arrivals)
        recorder.seconds_left = reporter.seconds_left
