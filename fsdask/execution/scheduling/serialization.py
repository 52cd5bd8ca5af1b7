"""Sending tasks, data and results through the cluster as bytes, which Dask does not unpack."""

import pickle
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fsdask.archive.parts import NewPart, incompressible_bytes, results_owner, results_part
from fsdask.arrays import Outcomes
from fsdask.execution.cluster.worker_watch import installed_here
from fsdask.execution.scheduling.batches import BatchResult
from fsdask.library_versions import library_versions
from fsdask.plan import Block
from fsdask.record_columns import Columns, decode_records, encode_records
from fsdask.records import BULKY_FIELDS
from fsdask.study.trial_data import TrialData

# Results of this size travel as a finished part, which the client stores without looking into it.
_OWN_PART_BYTES = 2**19
_asking = threading.Lock()  # or each thread of a new worker would read all of fsdask's source


class Answer(NamedTuple):
    records: Columns | NewPart
    n_trials: int  # that a batch has run; 1 for any other task
    is_complete: bool  # whether it holds whole trials, and none has failed
    seconds: float
    selecting_seconds: float
    versions: dict[str, str]  # of the libraries on the worker that computed it


class PickledData:
    """A dataset in transit. Dask may deliver a bare array unaligned, which slows NumPy down."""

    def __init__(self, pickled: bytes) -> None:
        self.data: TrialData = pickle.loads(pickled)
        self._latest = "", self.data

    def permuted(self, data_key: str, y: Outcomes) -> TrialData:
        """The data with these labels. The tasks of a permutation share it, and so its caches."""
        latest = self._latest
        if latest[0] != data_key:
            self._latest = latest = data_key, self.data.with_outcomes(y)
        return latest[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return PickledData, (pickle.dumps(self.data),)


class PickledTask:
    """A task in transit. It returns bytes too, and runs only on the client's Python and fsdask.

    Dask would otherwise unpack it on the scheduler, and send each small array as a frame of its
    own. The check is for a worker that joins late, and starts before the client hears of it.
    It comes before unpacking, since a plug-in's bytecode would crash another Python.
    """

    def __init__(self, task: Callable[..., Any], block: Block) -> None:
        permuted_y = block.data.dataset.y if block.permuted else None
        self._task = pickle.dumps((task, permuted_y))
        self._block_key = block.key
        self._expected = installed_here()

    def __dask_tokenize__(self) -> int:
        return hash(self._task)  # Dask would otherwise pickle it twice more

    def __call__(self, pickled: PickledData, *answers: bytes) -> bytes:
        with _asking:
            installed, versions = installed_here(), library_versions()
        if installed != self._expected:
            raise RuntimeError(f"a worker has {installed}, not {self._expected}")
        started = time.perf_counter()
        selections = [pickle.loads(each).records for each in answers]
        inputs = [record for each in selections for record in decode_records(each, BULKY_FIELDS)]
        task, y = pickle.loads(self._task)
        value = task(
            pickled.data if y is None else pickled.permuted(self._block_key[0], y), *inputs
        )
        is_batch = isinstance(value, BatchResult)
        if not is_batch:
            value = BatchResult(value if isinstance(value, list) else [value], 1)
        records: Columns | NewPart
        records = columns = encode_records(value.records)
        if is_batch and incompressible_bytes(columns) >= _OWN_PART_BYTES:
            records = results_part(results_owner(*self._block_key), columns)
        answer = Answer(
            records=records,
            n_trials=value.n_trials,
            is_complete=is_batch and not any(each.error for each in value.records),
            seconds=time.perf_counter() - started,
            selecting_seconds=float(np.nansum(columns.get("selections.seconds", 0))),
            versions=versions,
        )
        return pickle.dumps(answer)
