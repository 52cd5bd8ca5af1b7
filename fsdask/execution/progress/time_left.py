"""Estimating how much of a run is left. It goes by time, as selectors differ a thousandfold."""

from collections import defaultdict
from dataclasses import replace

from fsdask.execution.scheduling.remaining_work import Workload
from fsdask.plan import Block, Trial

_SECONDS_PER_CELL = 0.004  # scoring and bookkeeping, roughly


class TimeLeft:
    """Assumes that an algorithm's time grows with the size of the data, at its latest rate."""

    def __init__(self, workloads: list[Workload]) -> None:
        self.total_cells = sum(each.cells for each in workloads)
        self.done_cells = 0
        self.has_timeout = any(each.block.timeout for each in workloads)
        self._left = {each.block.key: replace(each) for each in workloads}
        self._selecting = 0.0  # seconds so far
        self._timed: defaultdict[tuple[str, str], list[float]] = defaultdict(lambda: [0.0, 0.0])
        self._rates: dict[str, float] = {}  # seconds per value of data, by algorithm

    def selected(self, block: Block, seconds: float) -> None:
        self._selecting += seconds
        self._left[block.key].selections -= 1
        timed = self._timed[block.key]
        timed[0] += seconds
        timed[1] += block.n_values
        self._rates[block.algorithm_key] = timed[0] / timed[1]

    def completed(self, trial: Trial) -> None:
        self.done_cells += len(trial.cells)

    @property
    def fraction_done(self) -> float | None:
        """The share of the run's time that has passed, or None until a result has arrived."""
        if not self._rates and not self.done_cells:
            return None
        spent = self._selecting + self.done_cells * _SECONDS_PER_CELL
        total = self._selecting + self._selecting_left() + self.total_cells * _SECONDS_PER_CELL
        return min(1.0, spent / total) if spent else None

    @property
    def overhead_dominates(self) -> bool:
        """Whether many cells remain, and a task for each costs more than all the selecting."""
        cells = self.total_cells - self.done_cells
        waiting = [each.block for each in self._left.values() if each.selections]
        timed = all(block.algorithm_key in self._rates for block in waiting)
        return cells >= 5000 and timed and self._selecting_left() < cells * _SECONDS_PER_CELL

    def _selecting_left(self) -> float:
        usual = sum(self._rates.values()) / len(self._rates) if self._rates else 0.0
        return sum(
            max(0, each.selections) * each.block.n_values * self._rates.get(algorithm, usual)
            for (_, algorithm), each in self._left.items()
        )
