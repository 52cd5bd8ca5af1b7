"""Asking a process which Python and fsdask it has.

The answer may be no fsdask, so this module travels whole. It goes as source text, since one
Python's bytecode crashes another. So it imports nothing of fsdask's.
"""

import hashlib
import importlib
import sys
from pathlib import Path
from typing import Any

from distributed import WorkerPlugin


def installed() -> list[str]:
    """What every process of a run must agree on. Python's bytecode goes by its minor release."""
    major, minor = sys.version_info[:2]
    return [f"Python {major}.{minor}", _fsdask()]


def _fsdask() -> str:
    """The version, with a hash of the source, since that may change under one version number."""
    try:
        package = importlib.import_module("fsdask")
    except ImportError:
        return "no fsdask"
    source = hashlib.sha256()
    for path in sorted(Path(package.__path__[0]).rglob("*.py")):
        source.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return f"fsdask {getattr(package, '__version__', '?')} ({source.hexdigest()[:8]})"


class Probe(WorkerPlugin):
    """Has each worker, now or later, report to a topic before it runs a task, if it differs."""

    def __init__(self, topic: str, expected: list[str]) -> None:
        self._topic, self._expected = topic, expected

    async def setup(self, worker: Any) -> None:
        found = installed()
        if found != self._expected:
            await worker.scheduler.log_event(topic=self._topic, msg=[worker.address, found])
