"""A small process between a worker and its child process, which ends all that a plug-in starts.

Neither of those two can do it: each may be killed, and a step may hold Python's global lock.
This module must stay quick to import.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil

SIGNALLED = 128  # as in a shell, this plus its number is the exit status for death by a signal

_PR_SET_CHILD_SUBREAPER = 36
_WATCH_SECONDS = 0.1
_TIDYING_SECONDS = 2.0
_PATIENCE_SECONDS = 10.0  # a process that waits for a dead disk cannot be killed


def supervise(worker_pid: int, command: list[str]) -> int:
    """Run a command until it or the worker ends, then end its processes. Give its exit status."""
    # A batch system signals every process of a job. This one and its child, which inherits the
    # setting, end when the worker does, since ending first would look like a crash.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform == "linux":  # adopt orphans, so that even a daemon stays a descendant
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    child = subprocess.Popen(command)

    def follow_worker() -> None:
        while os.getppid() == worker_pid:
            time.sleep(_WATCH_SECONDS)
        child.kill()

    threading.Thread(target=follow_worker, daemon=True).start()
    status = _wait_for(child)
    end_followers(os.getpid())
    return status if status >= 0 else SIGNALLED - status


def end_followers(leader_pid: int) -> None:
    """Kill a process's descendants, and the other members of its process group."""
    started = time.monotonic()
    # One pass is not enough, since a process may start another meanwhile.
    while time.monotonic() - started < _PATIENCE_SECONDS:
        followers = _followers(leader_pid)
        if not followers:
            return
        may_tidy = time.monotonic() - started < _TIDYING_SECONDS
        for process in followers:
            with suppress(psutil.Error):
                if not (may_tidy and _is_resource_tracker(process)):
                    process.kill()
        time.sleep(0.01)


def _wait_for(child: subprocess.Popen[bytes]) -> int:
    if sys.platform == "linux":
        with suppress(ChildProcessError):  # killing the child may have collected it
            while True:
                pid, status = os.wait()  # adopted processes would otherwise pile up as zombies
                if pid == child.pid:
                    child.returncode = os.waitstatus_to_exitcode(status)
                    break
    return child.wait()


def _followers(leader_pid: int) -> list[psutil.Process]:
    found = set()
    with suppress(psutil.Error):
        found.update(psutil.Process(leader_pid).children(recursive=True))
    if sys.platform != "win32":
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if pid != leader_pid and os.getpgid(pid) == leader_pid:
                    found.add(psutil.Process(pid))
    alive = []
    for process in found:
        with suppress(psutil.Error):
            if process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive


def _is_resource_tracker(process: psutil.Process) -> bool:
    """That of joblib or multiprocessing frees shared memory once the rest are gone, and ends."""
    return any(".resource_tracker import main" in word for word in process.cmdline())
