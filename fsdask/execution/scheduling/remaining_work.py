"""Comparing a study with an archive, to count what is left to do and what has failed."""

from collections import Counter
from dataclasses import dataclass, field

from fsdask.archive.writer import Writer
from fsdask.plan import Block, remaining_trials, stored_failures
from fsdask.records import Records


@dataclass
class Workload:
    """What is left of one block."""

    block: Block
    trials: int
    selections: int
    cells: int


@dataclass
class RemainingWork:
    workloads: list[Workload] = field(default_factory=list)
    failures: Counter[tuple[str, str]] = field(default_factory=Counter)  # by algorithm and reason

    @property
    def cells(self) -> int:
        return sum(each.cells for each in self.workloads)

    def describe_failures(self) -> str:
        lines = [f"  {n} × {label}: {why}" for (label, why), n in self.failures.most_common(10)]
        if len(self.failures) > len(lines):
            lines.append(f"  and {len(self.failures) - len(lines)} more reasons")
        heading = f"{self.failures.total()} trials failed. --retry-failed tries them again."
        return "\n".join([heading, *lines])


def remaining_work(
    blocks: list[Block], writer: Writer | None, retry_failed: bool = False
) -> RemainingWork:
    """With no writer, there is no archive yet. Failures count only in blocks with no work left."""
    found = RemainingWork()
    for block in blocks:
        stored = writer.stored(block, failures=not retry_failed) if writer else Records((), True)
        trials = list(remaining_trials(block, stored))
        if trials:
            selections = sum(len(trial.depths) for trial in trials)
            cells = sum(len(trial.cells) for trial in trials)
            found.workloads.append(Workload(block, len(trials), selections, cells))
        else:
            found.failures.update((block.label, why) for why in stored_failures(block, stored))
    return found
