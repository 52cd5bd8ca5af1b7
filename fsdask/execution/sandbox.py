"""A child process for steps that may crash, hang or eat memory, so that the worker survives.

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
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any

import psutil

from fsdask.datasets import Dataset

_PR_SET_PDEATHSIG = 1
_WATCH_SECONDS = 0.05
_IDLE_SECONDS = 120.0  # a shared cluster outlives the run
_START = (
    "import sys; sys.path[:] = sys.argv[1:]; from fsdask.execution.sandbox import serve; serve()"
)


class Stopped(Exception):
    """A step was stopped, for the reason given."""


class Crashed(Stopped):
    """The process ended by itself."""


class TimedOut(Stopped):
    pass


class Sandbox:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the client
        )
        self._replies: SimpleQueue[bytes | None] = SimpleQueue()
        self._data_key = ""
        threading.Thread(
            target=_relay, args=(self._process.stdout, self._replies), daemon=True
        ).start()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def hold(self, data_key: str, data: Dataset) -> None:
        """Hand over the data for later calls. It returns once the process is ready for them."""
        if data_key != self._data_key:
            self._exchange(data, float("inf"), None)
            self._data_key = data_key

    def call(self, step: Any, inputs: tuple[Any, ...], seconds: float, memory: int | None) -> Any:
        """step(data, *inputs), within so many seconds and bytes."""
        return self._exchange((step, inputs), seconds, memory)

    def close(self) -> None:
        with suppress(psutil.Error):
            for child in psutil.Process(self._process.pid).children(recursive=True):
                child.kill()
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()

    def _exchange(self, message: Any, seconds: float, memory: int | None) -> Any:
        deadline = time.monotonic() + seconds
        with suppress(BrokenPipeError):  # then it has ended, which shows below
            _send(self._process.stdin, message)
        try:
            while True:
                with suppress(Empty):
                    if (reply := self._replies.get(timeout=_WATCH_SECONDS)) is not None:
                        return pickle.loads(reply)
                self._check(deadline, memory)
        except BaseException:
            self.close()
            raise

    def _check(self, deadline: float, memory: int | None) -> None:
        if (status := self._process.poll()) is not None:
            if status >= 0:
                raise Crashed(f"its process crashed with exit status {status}")
            name = signal.Signals(-status).name
            hint = ", which often means that memory ran out" if name == "SIGKILL" else ""
            raise Crashed(f"its process crashed with {name}{hint}")
        if time.monotonic() > deadline:
            raise TimedOut
        with suppress(psutil.Error):
            if memory and psutil.Process(self._process.pid).memory_info().rss > memory:
                raise Stopped(f"it ran out of memory; a worker's limit is {memory / 1e9:.2g} GB")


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
    """The child's side."""
    # A batch system signals every process of a job. This one ends when the worker does, since
    # ending first would look like a crash.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform == "linux":  # the listener below cannot end a step that holds the GIL
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a selector prints is no part of a reply
    import fsdask.execution.tasks  # noqa: F401  (before any step's clock starts)

    requests: SimpleQueue[bytes | None] = SimpleQueue()

    def listen() -> None:
        _relay(incoming, requests)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    data = None
    with suppress(Empty, BrokenPipeError):
        while (request := requests.get(timeout=_IDLE_SECONDS)) is not None:
            if isinstance(message := pickle.loads(request), Dataset):
                data, reply = message, None
            else:
                reply = message[0](data, *message[1])
                sys.stdout.flush()
            _send(outgoing, reply)
    os._exit(0)
