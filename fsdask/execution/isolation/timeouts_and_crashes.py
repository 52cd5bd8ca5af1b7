"""Running steps in a child process, and recording a crash or a timeout as a failed trial."""

import threading
import time
from collections.abc import Callable
from typing import Any

from distributed import Reschedule, get_worker

from fsdask.errors import machine_fault
from fsdask.execution.isolation.child_process import (
    BusError,
    ChildProcess,
    Crashed,
    Stopped,
    TimedOut,
)
from fsdask.execution.scheduling.tasks import Fused, Score, TrialStep
from fsdask.records import SelectionRecord
from fsdask.study.trial_data import TrialData

_per_thread = threading.local()


class Guarded:
    """A task whose steps run in a child process of the worker."""

    def __init__(self, task: TrialStep | Fused, data_key: str, timeout: float | None) -> None:
        self._task = task
        self._data_key = data_key
        self._timeout = timeout

    def __call__(self, data: TrialData, *inputs: SelectionRecord) -> Any:
        worker = get_worker()
        state = worker.state.tasks[worker.get_current_task()]

        def check_wanted() -> None:
            # Dask lets a task run on after its client has gone. This ends it without an error.
            if state.state == "cancelled":
                raise Reschedule

        memory = worker.memory_manager.memory_limit
        guard = Guard(self._data_key, data, self._timeout, memory, check_wanted)
        if isinstance(self._task, Fused):
            return self._task.run(guard)
        return guard(self._task, *inputs)


class Guard:
    """Runs the steps of one trial in a child process. They share the trial's timeout."""

    def __init__(
        self,
        data_key: str,
        data: TrialData,
        timeout: float | None,
        memory: int | None,
        check_wanted: Callable[[], None] = lambda: None,
    ) -> None:
        self._check_wanted = check_wanted
        self._data_key = data_key
        self._data = data
        self._memory = memory
        self._timeout = timeout or float("inf")
        self.seconds = 0.0  # spent in steps

    def __call__(self, step: TrialStep, *inputs: SelectionRecord) -> Any:
        if not isinstance(step, Score):
            return self._run_or_fail(step, ())
        return [
            record for each in step.by_classifier() for record in self._run_or_fail(each, inputs)
        ]

    def _run_or_fail(self, step: TrialStep, inputs: tuple[SelectionRecord, ...]) -> Any:
        try:
            try:
                return self._attempt(step, inputs)
            except Crashed:  # a single crash may have a cause outside the step
                return self._attempt(step, inputs)
        except BusError as reason:
            raise machine_fault(str(reason)) from None
        except TimedOut:
            return step.failed(f"it passed the timeout of {self._timeout:g} seconds", *inputs)
        except Stopped as reason:
            return step.failed(str(reason), *inputs)

    def _attempt(self, step: TrialStep, inputs: tuple[SelectionRecord, ...]) -> Any:
        if self.seconds >= self._timeout:
            raise TimedOut
        child = self._ready_child()
        started = time.monotonic()
        try:
            return child.call(
                step, inputs, self._timeout - self.seconds, self._memory, self._check_wanted
            )
        finally:
            self.seconds += time.monotonic() - started

    def _ready_child(self) -> ChildProcess:
        """This thread's child process. Failing to start one is no fault of the step."""
        for _ in range(5):
            if not hasattr(_per_thread, "child") or not _per_thread.child.alive:
                _per_thread.child = ChildProcess()
            try:
                _per_thread.child.hold(self._data_key, self._data)
            except Crashed as error:
                reason = error
            else:
                return _per_thread.child
        raise machine_fault(f"a process for guarded steps would not start: {reason}")
