"""Trials as Dask delayed nodes: data, then a selection, then one node per cell."""

import pickle
import uuid
from typing import Any

import dask
from dask.delayed import Delayed, delayed
from distributed import Client, Future

from fsdask.execution.tasks import Fused, Score, Select
from fsdask.plan import Block, Trial
from fsdask.seeds import digest


class Graph:
    """Builds nodes with keys such as ("cell-TOKEN", "colon", "relieff", repeat, fold, k)."""

    def __init__(self, client: Client, fuse: bool) -> None:
        self._client = client
        self._fuse = fuse
        self._run = uuid.uuid4().hex  # keeps apart runs that share a cluster
        self._held: dict[str, Future[Any]] = {}

    def nodes(self, trial: Trial) -> list[Delayed]:
        """The nodes whose results are the trial's records."""
        block, place = trial.block, trial.place
        where = ("reference",) if place.repeat is None else (place.repeat, place.fold)
        # Dask spreads a group of tasks evenly only if the group has few dependencies.
        token = digest(self._run, block.data_key, block.algorithm_key)
        data = self._data(block, place.dataset)

        def node(kind: str, task: Any, inputs: list[Any], *size: int) -> Delayed:
            key = (f"{kind}-{token}", place.dataset, block.label, *where, *size)
            return delayed(task, name=kind, traverse=False)(*inputs, dask_key_name=key)

        selects = {
            depth: Select(place.split, block.algorithm, depth, block.keep_rankings)
            for depth in trial.depths
        }
        scores = {
            cell.k: (Score(place.split, cell.k, cell.classifiers, None), cell.selection)
            if isinstance(cell.selection, int)
            else (Score(place.split, cell.k, cell.classifiers, cell.selection), None)
            for cell in trial.cells
        }
        # Dask learns a duration for each first word of a key, and selectors differ widely.
        method = "".join(filter(str.isalpha, block.algorithm.selector.name))
        if self._fuse:
            return [node(f"trial-{method}", Fused(selects, list(scores.values())), [data])]
        made = {d: node(f"select-{method}", select, [data], d) for d, select in selects.items()}
        cells = [
            node("cell", score, [data] if depth is None else [data, made[depth]], k)
            for k, (score, depth) in scores.items()
        ]
        return [*made.values(), *cells]

    def _data(self, block: Block, label: str) -> Future[Any]:
        """A task that holds the data. Unlike scattered data, it outlives the worker it is on.

        Only the latest is kept here; the cluster drops the others once their trials are done.
        """
        if block.data_key not in self._held:
            key = (f"data-{digest(self._run, block.data_key)}", label)
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
                future = self._client.submit(pickle.loads, pickle.dumps(block.data), key=key)
            self._held = {block.data_key: future}
        return self._held[block.data_key]
