"""Building the Dask graph of a trial: its data, then a selection, then a node for each cell."""

import pickle
import uuid
from typing import Any

import dask
from dask.delayed import Delayed
from dask.task_spec import Task, TaskRef
from distributed import Client, Future

from fsdask.execution.isolation.timeouts_and_crashes import Guarded
from fsdask.execution.scheduling.batches import Batch
from fsdask.execution.scheduling.serialization import PickledData, PickledTask
from fsdask.execution.scheduling.tasks import Fused, Score, Select
from fsdask.plan import Block, Trial
from fsdask.seeds import digest


class Graph:
    """Builds nodes with keys such as ("cell-TOKEN", "colon", "relieff", repeat, fold, k)."""

    def __init__(self, client: Client, fuse: bool) -> None:
        self._client = client
        self._fuse = fuse
        self.renew()

    def renew(self) -> None:
        """Give later nodes keys of their own, apart from any other run's or attempt's."""
        self._run = uuid.uuid4().hex
        self._held: dict[str, Future[Any]] = {}

    def nodes(self, trials: list[Trial], suspect: bool, expected_seconds: float) -> list[Delayed]:
        """The nodes whose results are the records of a trial, or of a fused batch of them.

        A `suspect` trial was on a worker that died, so it now runs in a child process.
        """
        block = trials[0].block
        position = trials[0].position
        where = ("reference",) if position.repeat is None else (position.repeat, position.fold)
        token = digest(self._run, block.key)
        data = self._data(block, position.dataset)
        graph: dict[Any, Task] = {}

        def node(kind: str, task: Any, inputs: list[Delayed], *k: int) -> Delayed:
            key = (f"{kind}-{token}", position.dataset, block.label, *where, *k)
            # Calling dask.delayed would cost more than a cell does, looking into its arguments.
            # A "data producer" waits on the scheduler for the first free thread. Any other task
            # goes at once to a worker that has its inputs, however long the queue there.
            arguments = data, *(TaskRef(each.key) for each in inputs)
            pickled = PickledTask(task, block)
            graph[key] = Task(key, pickled, *arguments, _data_producer=not inputs)
            return Delayed(key, graph)

        user_selects = block.algorithm.is_user_code
        user_scores = any(each.kind.is_user_code for each in block.models.values())
        user_prepares = any(each.kind.is_user_code for each in block.data.steps)

        def guarded_if_needed(task: Select | Score | Fused) -> Any:
            selects = user_selects and not isinstance(task, Score)
            scores = user_scores and not isinstance(task, Select)
            needed = suspect or block.timeout or user_prepares or selects or scores
            return Guarded(task, block.data_key, block.timeout) if needed else task

        if trials[0].measures_effects:
            return [node("effects", guarded_if_needed(Fused(trials[0])), [])]
        # Dask learns a duration for each first word of a key, and selectors differ widely.
        method = "".join(filter(str.isalpha, block.algorithm.selector.name))
        if self._fuse or suspect or block.timeout:  # a timeout covers a whole trial
            batch = Batch([guarded_if_needed(Fused(trial)) for trial in trials], expected_seconds)
            return [node(f"trial-{method}", batch, [])]
        [whole] = map(Fused, trials)
        made = {
            depth: node(f"select-{method}", guarded_if_needed(select), [], depth)
            for depth, select in whole.selects().items()
        }
        cells = []
        for score in whole.scores():
            depth = score.cell.selection
            inputs = [made[depth]] if isinstance(depth, int) else []
            cells.append(node("cell", guarded_if_needed(score), inputs, score.cell.k))
        return [*made.values(), *cells]

    def _data(self, block: Block, label: str) -> Future[Any]:
        """A task that holds the data. Unlike scattered data, it outlives the worker it is on.

        Only the latest is kept here; the cluster drops the others once their trials are done.
        Permutations share that of the true labels, and each of their tasks brings its own.
        """
        data_key, data = block.original or (block.data_key, block.data)
        if data_key not in self._held:
            key = (f"data-{digest(self._run, data_key)}", label)
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
                future = self._client.submit(PickledData, pickle.dumps(data), key=key)
            self._held = {data_key: future}
        return self._held[data_key]
