"""Running a task's steps in a sandbox, where a crash, a hang or a glut of memory is a result."""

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
from fsdask.execution.scheduling.tasks import Fused, MeasureEffects, Score, Select
from fsdask.records import SelectionRecord
from fsdask.study.trial_data import TrialData

_of_thread = threading.local()


class Guarded:
    def __init__(self, task: Select | Score | Fused, data_key: str, timeout: float | None) -> None:
        self._task, self._data_key, self._timeout = task, data_key, timeout

    def __call__(self, data: TrialData, *made: SelectionRecord) -> Any:
        worker = get_worker()
        state = worker.state.tasks[worker.get_current_task()]

        def check_wanted() -> None:
            # Dask lets a task run on after its client has gone. This ends it without an error.
            if state.state == "cancelled":
                raise Reschedule

        memory = worker.memory_manager.memory_limit
        guard = Guard(self._data_key, data, self._timeout, memory, check_wanted)
        return self._task.run(guard) if isinstance(self._task, Fused) else guard(self._task, *made)


class Guard:
    """Takes the steps of one trial, which share its time."""

    def __init__(
        self,
        data_key: str,
        data: TrialData,
        timeout: float | None,
        memory: int | None,
        check_wanted: Callable[[], None] = lambda: None,
    ) -> None:
        self._check_wanted = check_wanted
        self._data_key, self._data, self._memory = data_key, data, memory
        self._timeout = timeout or float("inf")
        self.seconds = 0.0  # spent in steps

    def __call__(self, step: Select | Score | MeasureEffects, *made: SelectionRecord) -> Any:
        if not isinstance(step, Score):
            return self._take(step, ())
        return [record for each in step.by_classifier() for record in self._take(each, made)]

    def _take(self, step: Any, made: tuple[SelectionRecord, ...]) -> Any:
        try:
            try:
                return self._attempt(step, made)
            except Crashed:  # once may be someone else's doing
                return self._attempt(step, made)
        except BusError as reason:
            raise machine_fault(str(reason)) from None
        except TimedOut:
            return step.failed(f"it passed the timeout of {self._timeout:g} seconds", *made)
        except Stopped as reason:
            return step.failed(str(reason), *made)

    def _attempt(self, step: Any, made: tuple[SelectionRecord, ...]) -> Any:
        if self.seconds >= self._timeout:
            raise TimedOut
        sandbox = self._ready_sandbox()
        started = time.monotonic()
        try:
            return sandbox.call(
                step, made, self._timeout - self.seconds, self._memory, self._check_wanted
            )
        finally:
            self.seconds += time.monotonic() - started

    def _ready_sandbox(self) -> ChildProcess:
        """This thread's sandbox. Failing to start one is no fault of the step."""
        for _ in range(5):
            if not hasattr(_of_thread, "sandbox") or not _of_thread.sandbox.alive:
                _of_thread.sandbox = ChildProcess()
            try:
                _of_thread.sandbox.hold(self._data_key, self._data)
            except Crashed as error:
                reason = error
            else:
                return _of_thread.sandbox
        raise machine_fault(f"a process for guarded steps would not start: {reason}")
