"""Asking a process which fsdask it has. This module travels by value, as the answer may be none."""

import hashlib
import importlib
from pathlib import Path
from typing import Any

from distributed import WorkerPlugin


def installed() -> str:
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

    def __init__(self, topic: str, expected: str) -> None:
        self._topic, self._expected = topic, expected

    async def setup(self, worker: Any) -> None:
        if (found := installed()) != self._expected:
            await worker.scheduler.log_event(topic=self._topic, msg=[worker.address, found])
