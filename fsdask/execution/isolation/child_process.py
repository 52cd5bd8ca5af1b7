"""A child process for steps that may crash, hang or use up memory, so that the worker survives.

The worker then knows for certain which step was at fault, which it cannot once it has died itself.
"""

import ctypes
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any

import psutil

from fsdask.errors import OutOfMemory, RunError, machine_faults_raised
from fsdask.execution.isolation.supervisor import SIGNALLED, end_followers
from fsdask.study.trial_data import TrialData

_PR_SET_PDEATHSIG = 1
_WATCH_SECONDS = 0.05
_IDLE_SECONDS = 120.0  # a shared cluster outlives the run
_SERVE = "from fsdask.execution.isolation.child_process import serve; serve()"
_SUPERVISE = (
    "from fsdask.execution.isolation.supervisor import supervise; sys.exit(supervise({}, {!r}))"
)


class Stopped(Exception):
    """A step was stopped, for the reason given."""


class Crashed(Stopped):
    """The process ended by itself, or was refused memory."""


class BusError(Crashed):
    """On Linux, this is how a full or failing disk shows in a file that is mapped to memory."""


class TimedOut(Stopped):
    pass


class ChildProcess:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            _python(_SUPERVISE.format(os.getpid(), _python(_SERVE))),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the client
        )
        self._replies: SimpleQueue[bytes | None] = SimpleQueue()
        self._data_key = ""
        self._serving_pid = 0  # of the supervisor's child, which takes the steps
        threading.Thread(
            target=_relay, args=(self._process.stdout, self._replies), daemon=True
        ).start()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def hold(self, data_key: str, data: TrialData) -> None:
        """Hand over the data for later calls. It returns once the process is ready for them."""
        if data_key != self._data_key:
            self._serving_pid = self._exchange(data, float("inf"), None, lambda: None)
            self._data_key = data_key

    def call(
        self,
        step: Any,
        inputs: tuple[Any, ...],
        seconds: float,
        memory: int | None,
        check_wanted: Callable[[], None],
    ) -> Any:
        """Return step(data, *inputs). Stop it if it passes a limit, or `check_wanted` raises."""
        return self._exchange((step, inputs), seconds, memory, check_wanted)

    def close(self) -> None:
        end_followers(self._process.pid)
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()

    def _exchange(
        self, message: Any, seconds: float, memory: int | None, check_wanted: Callable[[], None]
    ) -> Any:
        deadline = time.monotonic() + seconds
        with suppress(BrokenPipeError):  # then it has ended, which shows below
            _send(self._process.stdin, message)
        try:
            while True:
                with suppress(Empty):
                    reply = self._replies.get(timeout=_WATCH_SECONDS)
                    if reply is not None:
                        return _result(pickle.loads(reply))
                self._check(deadline, memory)
                check_wanted()
        except BaseException:
            self.close()
            raise

    def _check(self, deadline: float, memory: int | None) -> None:
        status = self._process.poll()
        if status is not None:
            raise _crash(status)
        if time.monotonic() > deadline:
            raise TimedOut
        with suppress(psutil.Error):
            if memory and psutil.Process(self._serving_pid).memory_info().rss > memory:
                raise Stopped(f"it ran out of memory; a worker's limit is {memory / 1e9:.2g} GB")


def _python(code: str) -> list[str]:
    """A command that runs the code with this process's modules."""
    quiet = "-Wignore:resource_tracker"  # it would warn of tidying up after killed processes
    path = [str(each) for each in sys.path]
    return [sys.executable, quiet, "-c", f"import sys; sys.path[:] = {path!r}; {code}"]


def _result(reply: Any) -> Any:
    if isinstance(reply, OutOfMemory):
        raise Crashed(str(reply))
    if isinstance(reply, RunError):
        raise reply
    return reply


def _crash(status: int) -> Crashed:
    names = {each.value: each.name for each in signal.Signals}
    name = names.get(-status if status < 0 else status - SIGNALLED)
    if name is None:
        return Crashed(f"its process crashed with exit status {status}")
    if name == "SIGBUS" and sys.platform == "linux":
        return BusError("a process got SIGBUS, which points to a full or failing disk or /dev/shm")
    hint = ", which often means that memory ran out" if name == "SIGKILL" else ""
    return Crashed(f"its process crashed with {name}{hint}")


def _send(pipe: IO[bytes] | None, message: Any) -> None:
    assert pipe
    pickle.dump(pickle.dumps(message), pipe)
    pipe.flush()


def _relay(pipe: IO[bytes], messages: SimpleQueue[bytes | None]) -> None:
    """Move messages from a pipe to a queue, and then None."""
    with pipe, suppress(EOFError, pickle.UnpicklingError):
        while True:
            messages.put(pickle.load(pipe))
    messages.put(None)


def serve() -> None:
    """Run in the child process: answer the worker's requests until it goes or falls silent."""
    if sys.platform == "linux":  # in case the supervisor itself is killed
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a selector prints is no part of a reply
    import numba  # noqa: F401  (these come before any step's clock starts)

    import fsdask.execution.scheduling.tasks  # noqa: F401

    requests: SimpleQueue[bytes | None] = SimpleQueue()

    def listen() -> None:
        _relay(incoming, requests)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    data = None
    reply: Any
    with suppress(Empty, BrokenPipeError):
        for request in iter(lambda: requests.get(timeout=_IDLE_SECONDS), None):
            try:
                with machine_faults_raised():
                    message = pickle.loads(request)
                    if isinstance(message, TrialData):
                        data, reply = message, os.getpid()
                    else:
                        step, inputs = message
                        reply = step(data, *inputs)
            except RunError as fault:
                reply = type(fault)(str(fault))  # without its causes, which may not pickle
            with suppress(OSError):  # a log on a full disk costs no result
                sys.stdout.flush()
            _send(outgoing, reply)
    os._exit(0)
