"""Putting off Ctrl-C until a cluster has finished starting or closing."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker
from typing import Any

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def held_back() -> Iterator[None]:
    """Put off a first SIGINT or SIGTERM until the block ends. A second is not put off.

    A terminal sends Ctrl-C to every process of a command. Threads and processes started in the
    block inherit a mask that keeps it from them, so the client alone decides how the run ends.
    """
    if threading.current_thread() is not threading.main_thread() or sys.platform == "win32":
        yield
        return
    received: list[int] = []
    handlers: dict[int, Any] = {number: signal.getsignal(number) for number in _SIGNALS}

    def restore() -> None:
        for number, handler in handlers.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def hold(number: int, _: object) -> None:
        received.append(number)
        restore()

    for number in _SIGNALS:
        signal.signal(number, hold)
    resource_tracker.ensure_running()  # started later, it would lift the mask
    unmasked = threading.Event()  # a signal needs some thread to receive it
    threading.Thread(target=unmasked.wait, daemon=True).start()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        unmasked.set()
        restore()
        for pending in received:  # if the block failed, the signal is the likely cause
            signal.raise_signal(pending)
