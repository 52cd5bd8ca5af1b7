"""Running a study: find the work that is left, compute it on a cluster, and store the results.

Both `fsdask.run` and the command `fsdask run` go through `run_study`.
"""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from os import PathLike

from distributed import Client

from fsdask.archive.end_of_run import needs_publishing, publish_and_end, resumed_publisher
from fsdask.archive.published.publisher import Publisher
from fsdask.archive.shards import claim_publishing, is_turn_to_publish, note_publishing
from fsdask.archive.storage.folder import Storage
from fsdask.archive.storage.locations import open_storage
from fsdask.archive.writer import Writer
from fsdask.errors import FsdaskError, RunError, listed
from fsdask.execution.cluster.cluster_file import ClusterFile
from fsdask.execution.cluster.connect import existing_cluster, local_cluster
from fsdask.execution.compute import Computation
from fsdask.execution.progress.display import Progress
from fsdask.execution.scheduling.remaining_work import RemainingWork, remaining_work
from fsdask.plan import WHOLE, Block, Shard, blocks_of
from fsdask.study import Study
from fsdask.study.data_warnings import DataWarnings, in_brief, inspect_datasets

Connect = Callable[[], AbstractContextManager[Client]]

_OBJECTS_PER_COLLECTION = 20_000


def run_study(
    study: Study,
    archive: str | PathLike[str],
    *,
    client: Client | None = None,
    scheduler: str | None = None,
    cluster: str | PathLike[str] | None = None,
    workers: int | None = None,
    start_method: str | None = None,
    shard: Shard = WHOLE,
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
        shard=shard,
        fuse=fuse,
        replace=replace,
        retry_failed=retry_failed,
    )
    try:
        with (
            _old_objects_frozen(),
            _fewer_collections(),
            _waiting_out_outages(storage, job.progress.say),
        ):
            return job.run()
    except (OSError, RunError) as error:
        raise RunError(
            f"the run stopped: {str(error).rstrip('.')}. Once the cause is put right, the same "
            "command continues from what has been stored."
        ) from error


def _left_open(client: Client) -> AbstractContextManager[Client]:
    """The user's client, which is theirs to close."""
    return nullcontext(client)


@contextmanager
def _old_objects_frozen() -> Iterator[None]:
    """Have the garbage collector skip the modules and the study: it holds up the scheduler."""
    if gc.get_freeze_count():  # by the caller, or by a run in another thread
        yield
        return
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


@contextmanager
def _fewer_collections() -> Iterator[None]:
    """Dask's many short-lived objects would set the garbage collector off all the time."""
    threshold = gc.get_threshold()[0]
    if not 0 < threshold < _OBJECTS_PER_COLLECTION:  # set by the caller, or by another run
        yield
        return
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(threshold)


@contextmanager
def _waiting_out_outages(storage: Storage, say: Callable[[str], None]) -> Iterator[None]:
    storage.wait_out_outages(say)
    try:
        yield
    finally:
        storage.wait_out_outages(None)


@dataclass(frozen=True, kw_only=True)
class _Job:
    study: Study
    storage: Storage
    connect: Connect  # called only if there is work
    progress: Progress
    warn: Callable[[str], None]
    shard: Shard
    fuse: bool
    replace: Sequence[str]
    retry_failed: bool

    def run(self) -> RemainingWork:
        writer = Writer(self.storage, self.study, self.replace, self.shard)
        log = writer.appender.log
        for notice in [*self.study.notices, *writer.notices()]:
            self.warn(notice)
        data_warnings = self._data_warnings(writer)
        datasets = self.study.datasets.items()
        for found in in_brief({own.source: data_warnings[label] for label, own in datasets}):
            if found["is_threat"]:
                self.warn(found["text"])
            else:
                self.progress.say(f"Note: {found['text']}")
        blocks = blocks_of(self.study)
        last_repacking = log.last_repacking
        left = remaining_work(blocks, writer, self.retry_failed, self.shard)
        self._say_what_is_left(left)
        if not left.workloads and not writer.has_news() and not self._must_publish(writer, blocks):
            return left

        # The waiting ends first, so that a run that is stopped does not wait to log that.
        with writer.appender, _waiting_out_outages(self.storage, self.progress.say):
            damaged = writer.begin(left.cells, data_warnings)
            if damaged:
                names = listed(damaged)
                self.warn(f"what these damaged or missing files held will be made again: {names}.")
            if log.last_repacking != last_repacking:  # results that were dropped may have gone
                left = remaining_work(blocks, writer, self.retry_failed, self.shard)
            if self.shard == WHOLE:
                left = self._run_whole(writer, left)
            else:
                left = self._run_shard(writer, left, blocks)
            writer.check_labels()
        return left

    def _data_warnings(self, writer: Writer) -> DataWarnings:
        stored = writer.stored_data_warnings()
        new = {label: each for label, each in self.study.datasets.items() if label not in stored}
        return stored | inspect_datasets(new)

    def _say_what_is_left(self, left: RemainingWork) -> None:
        total = f"{self.study.n_cells:,} cells"
        if self.shard != WHOLE:
            total += f", {left.total_cells:,} in shard {self.shard.index}/{self.shard.count}"
        self.progress.say(f"{total}, {left.cells:,} to compute.")

    def _must_publish(self, writer: Writer, blocks: list[Block]) -> bool:
        if not needs_publishing(writer.appender.log):
            return False
        return self.shard == WHOLE or is_turn_to_publish(writer, self.shard, blocks)

    def _run_whole(self, writer: Writer, left: RemainingWork) -> RemainingWork:
        publisher = resumed_publisher(writer.appender.log)
        if writer.has_replaced_labels():  # queries are refused until that is published
            publisher.publish()
        try:
            left = self._compute(writer, left, publisher)
        except BaseException:
            self.storage.wait_out_outages(None)
            with suppress(OSError, FsdaskError):  # it must not hide why the run stopped
                publisher.publish()
            raise
        publish_and_end(writer.appender, publisher)
        return left

    def _run_shard(self, writer: Writer, left: RemainingWork, blocks: list[Block]) -> RemainingWork:
        appender = writer.appender
        publisher = None
        if writer.has_replaced_labels():
            note_publishing(appender)
            publisher = resumed_publisher(appender.log)
            publisher.publish()
        left = self._compute(writer, left, None)
        if is_turn_to_publish(writer, self.shard, blocks) and claim_publishing(
            appender, self.shard
        ):
            publish_and_end(appender, publisher or resumed_publisher(appender.log))
        else:
            appender.end()
            self.progress.say("The last shard, or a run without --shard, updates results.zarr.")
        return left

    def _compute(
        self, writer: Writer, left: RemainingWork, publisher: Publisher | None
    ) -> RemainingWork:
        if not left.workloads:
            return left
        computation = Computation(
            writer=writer,
            publisher=publisher,
            shard=self.shard,
            progress=self.progress,
            warn=self.warn,
            fuse=self.fuse,
            retry_failed=self.retry_failed,
        )
        with self.connect() as client:
            return computation.complete(client, left)
