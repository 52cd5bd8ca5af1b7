"""`plan --estimate`: the processor time and storage still needed, from timing a few trials."""

import math
import timeit
import zlib
from collections import defaultdict
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fsdask.archive.writer import Writer
from fsdask.arrays import is_sparse
from fsdask.execution.isolation.timeouts_and_crashes import Guard
from fsdask.execution.scheduling.remaining_work import Workload, stored_for
from fsdask.execution.scheduling.tasks import Fused
from fsdask.plan import Block, remaining_trials
from fsdask.records import Record

LONGEST_SAMPLE_SECONDS = 60.0
_SECONDS_PER_TASK = 0.003  # what Dask spends on one, in the client, scheduler and worker
_COPIES = 2  # in the parts, and in results.zarr


@dataclass
class CostEstimate:
    seconds: float = 0.0
    seconds_fused: float = 0.0
    n_bytes: float = 0.0
    failures: tuple[str, ...] = ()  # of the trials that were timed


def estimate(workloads: list[Workload], writer: Writer | None) -> CostEstimate:
    """Time each algorithm on its smallest and largest data, and interpolate by size."""
    total = CostEstimate()
    by_algorithm = defaultdict(list)
    for each in sorted(workloads, key=lambda each: each.block.n_values):
        by_algorithm[each.block.algorithm_key].append(each)
    for own in by_algorithm.values():
        ends = {each.block.n_values: each.block for each in (own[0], own[-1])}
        samples = [_sample(block, writer, total) for block in ends.values()]
        for each in own:
            seconds, n_bytes = (
                math.exp(np.interp(math.log(each.block.n_values), np.log([*ends]), np.log(values)))
                for values in zip(*samples, strict=True)
            )
            fused = each.trials * (seconds + _SECONDS_PER_TASK)
            unfused = each.trials * seconds + (each.selections + each.cells) * _SECONDS_PER_TASK
            total.seconds += fused if each.block.timeout else unfused
            total.seconds_fused += fused
            total.n_bytes += _COPIES * each.trials * n_bytes
    matrices = [each.block.data.dataset.X for each in workloads]
    for X in {id(X): X for X in matrices}.values():  # permuted data shares its matrix
        total.n_bytes += _COPIES * _compressed_size(X.data if is_sparse(X) else X)
    return total


def _sample(block: Block, writer: Writer | None, total: CostEstimate) -> tuple[float, float]:
    """The seconds and bytes of the block's last remaining trial."""
    *_, trial = remaining_trials(block, stored_for(block, writer))
    limit = min(block.timeout or math.inf, LONGEST_SAMPLE_SECONDS)
    guard = Guard(block.data_key, block.data, limit, None)
    records: list[Record] = Fused(trial).run(guard)
    errors = [record.error for record in records if record.error]
    if errors:
        total.failures += (f"{block.label} on {trial.position.dataset}: {errors[0]}",)
        return guard.seconds, 1.0
    # Talking to the child process takes longer than a quick trial, which is now known to be safe.
    seconds = guard.seconds
    if seconds < 5:
        seconds = min(seconds, *timeit.repeat(lambda: Fused(trial)(block.data), number=1, repeat=2))
    arrays = defaultdict(list)
    for record in records:
        for field in fields(record):
            value = getattr(record, field.name)
            if isinstance(value, np.ndarray):
                arrays[field.name].append(value)
    return seconds, 1.0 + sum(_compressed_size(np.concatenate(each)) for each in arrays.values())


def _compressed_size(values: NDArray[Any]) -> float:
    """The compressed size, going by the first megabyte."""
    start = values.ravel()[: 2**17].tobytes()
    return len(zlib.compress(start)) * values.nbytes / max(1, len(start))
