"""Comparing a study with an archive, to count what is left to do and what has failed."""

from collections import Counter
from dataclasses import dataclass, field

from fsdask.archive.stored_work import stored_work
from fsdask.archive.writer import Writer
from fsdask.plan import WHOLE, Block, Shard, remaining_trials, stored_failures
from fsdask.records import Records


@dataclass
class Workload:
    """What is left of one block."""

    block: Block  # cut down to the shard's trials
    trials: int
    selections: int
    cells: int
    has_failures: bool = False  # among its stored trials


@dataclass
class RemainingWork:
    workloads: list[Workload] = field(default_factory=list)
    failures: Counter[tuple[str, str]] = field(default_factory=Counter)  # by algorithm and reason
    total_cells: int = 0  # in the shard's share, stored or not; equal cells count once

    @property
    def cells(self) -> int:
        return sum(each.cells for each in self.workloads)

    def describe_failures(self) -> str:
        lines = [f"  {n} × {label}: {why}" for (label, why), n in self.failures.most_common(10)]
        if len(self.failures) > len(lines):
            lines.append(f"  and {len(self.failures) - len(lines)} more reasons")
        heading = f"{self.failures.total()} trials failed. --retry-failed tries them again."
        return "\n".join([heading, *lines])


def stored_for(block: Block, writer: Writer | None, failures: bool = True) -> Records:
    """What an archive, if there is one, holds of a block."""
    return stored_work(writer.appender.log, block, failures) if writer else Records((), True)


def remaining_work(
    blocks: list[Block], writer: Writer | None, retry_failed: bool = False, shard: Shard = WHOLE
) -> RemainingWork:
    """What is left of a shard's share of the blocks, which for a shard must be all the study's.

    With no writer, there is no archive yet. Failures count only in blocks with no work left.
    """
    found = RemainingWork()
    for block in shard.share_of(blocks):
        found.total_cells += block.n_cells
        stored = stored_for(block, writer, failures=not retry_failed)
        left = Workload(block, trials=0, selections=0, cells=0, has_failures=stored.any_failed)
        for trial in remaining_trials(block, stored):
            left.trials += 1
            left.selections += len(trial.depths)
            left.cells += len(trial.cells)
        if left.trials:
            found.workloads.append(left)
        else:
            found.failures.update((block.label, why) for why in stored_failures(block, stored))
    return found
