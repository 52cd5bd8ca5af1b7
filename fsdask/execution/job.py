"""One run, from a study to a current archive."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass

from distributed import Client

from fsdask.archive.publisher import Publisher
from fsdask.archive.storage import Storage
from fsdask.archive.writer import Writer
from fsdask.errors import RunError
from fsdask.execution.forecast import Forecast, Workload
from fsdask.execution.progress import Progress
from fsdask.execution.recorder import Recorder
from fsdask.execution.window import run_trials
from fsdask.plan import Block, blocks_of, remaining_trials, stored_failures
from fsdask.records import SelectionRecord
from fsdask.study import Study

Connect = Callable[[], AbstractContextManager[Client]]


@dataclass(frozen=True)
class Outcome:
    failures: Counter[tuple[str, str]]  # the study's failed trials, by algorithm and reason

    def describe_failures(self) -> str:
        lines = [f"  {n} × {label}: {why}" for (label, why), n in self.failures.most_common(10)]
        if len(self.failures) > len(lines):
            lines.append(f"  and {len(self.failures) - len(lines)} more reasons")
        return "\n".join([f"{self.failures.total()} trials failed:", *lines])


def execute(
    study: Study,
    storage: Storage,
    connect: Connect,
    *,
    fuse: bool,
    progress: Progress,
    warn: Callable[[str], None],
) -> Outcome:
    """Compute what the archive lacks. `connect` is called only if that is anything."""
    try:
        writer = Writer(storage, study)
        for notice in study.notices:
            warn(notice)
        failures: Counter[tuple[str, str]] = Counter()
        workloads = _survey(blocks_of(study), writer, failures)
        if workloads and (changed := writer.changed_libraries()):
            warn(f"the archive was last written with other versions: {'; '.join(changed)}.")
        to_do = sum(each.cells for each in workloads)
        progress.say(f"{study.n_cells:,} cells, {to_do:,} to compute.")

        writer.begin()
        with closing(Recorder(writer, Publisher(storage))) as recorder:
            if workloads:
                with connect() as client:
                    _compute(client, workloads, writer, recorder, fuse, progress)
        writer.end("finished")
        for block in (each.block for each in workloads):
            failures.update(
                (block.label, why) for why in stored_failures(block, writer.stored(block))
            )
    except OSError as error:
        raise RunError(
            f"the run stopped: {error}. Finished work is stored in {storage.location}; "
            "once the cause is put right, run the same study again to continue."
        ) from error
    return Outcome(failures)


def _survey(
    blocks: list[Block], writer: Writer, failures: Counter[tuple[str, str]]
) -> list[Workload]:
    """The blocks with work left. The failures of the others are counted."""
    workloads = []
    for block in blocks:
        stored = writer.stored(block)
        if trials := list(remaining_trials(block, stored)):
            selections = sum(len(trial.depths) for trial in trials)
            workloads.append(Workload(block, selections, sum(len(trial.cells) for trial in trials)))
        else:
            failures.update((block.label, why) for why in stored_failures(block, stored))
    return workloads


def _compute(
    client: Client,
    workloads: list[Workload],
    writer: Writer,
    recorder: Recorder,
    fuse: bool,
    progress: Progress,
) -> None:
    if client.dashboard_link:
        progress.say(f"Dashboard: {client.dashboard_link}")
    blocks = [each.block for each in workloads]
    trials = (trial for block in blocks for trial in remaining_trials(block, writer.stored(block)))
    forecast, advised = Forecast(workloads), fuse
    with progress, closing(run_trials(client, trials, fuse)) as batches:
        for arrivals in batches:
            recorder.record(arrivals)
            for arrival in arrivals:
                for record in arrival.records:
                    if isinstance(record, SelectionRecord):
                        seconds = 0.0 if math.isnan(record.seconds) else record.seconds
                        forecast.selected(arrival.trial.block, seconds)
                if arrival.completes_trial:
                    forecast.completed(arrival.trial)
            if not advised and arrivals and forecast.overhead_dominates:
                advised = True
                progress.say("These selections are quick, so --fuse (fuse=True) would save time.")
            progress.update(forecast)
        progress.update(forecast, final=True)
