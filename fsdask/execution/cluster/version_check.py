"""Asking a process which Python and fsdask it has.

That process may have no fsdask, so this module is sent whole and imports nothing of fsdask's.
It is sent as source text, since one Python's bytecode crashes another.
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


class VersionCheck(WorkerPlugin):
    """Makes a worker whose software differs say so in a topic, before it runs any task."""

    def __init__(self, topic: str, expected: list[str]) -> None:
        self._topic = topic
        self._expected = expected

    async def setup(self, worker: Any) -> None:
        found = installed()
        if found != self._expected:
            await worker.scheduler.log_event(topic=self._topic, msg=[worker.address, found])
