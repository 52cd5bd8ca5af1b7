"""Watching a cluster's workers: how many there are, and that they have the client's software."""

import inspect
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from distributed import Client, WorkerPlugin
from distributed.comm.core import CommClosedError

from fsdask.errors import StudyError
from fsdask.execution.cluster import version_check

installed_here = cache(version_check.installed)

_POLL_SECONDS = 2.0
_PATIENCE_SECONDS = 10.0


class Workers:
    def __init__(self, client: Client, say: Callable[[str], None]) -> None:
        self._client, self._say = client, say
        self._topic = f"fsdask-{uuid.uuid4().hex}"
        self._threads, self._polled, self._seen = 0, -float("inf"), time.monotonic()
        found = list(client.run_on_scheduler(_FromProbe("installed")))
        if found != installed_here():
            raise _mismatch(["the scheduler"], found)
        plugin = _FromProbe(f"Probe({self._topic!r}, {installed_here()!r})")
        # Dask raises this if a worker dies meanwhile. The others still get the probe.
        with suppress(CommClosedError):
            client.register_plugin(plugin, name=self._topic)

    def threads(self) -> int:
        """How many there are in all, as of a moment ago."""
        if (now := time.monotonic()) - self._polled > _POLL_SECONDS:
            self.check()
            self._threads, self._polled = sum(self._client.nthreads().values()), now
            if self._threads:
                self._seen = now
            elif now - self._seen > _PATIENCE_SECONDS:
                self._say("The cluster has no workers. Waiting for some.")
                self._seen = float("inf")
        return self._threads

    def check(self) -> None:
        if reports := dict(message for _, message in self._client.get_events(self._topic)):
            found = next(iter(reports.values()))
            raise _mismatch([f"worker {at}" for at in reports if reports[at] == found], found)

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(Exception):  # the probe is harmless, and the cluster may be going down
                self._client.unregister_worker_plugin(self._topic)


class _FromProbe(WorkerPlugin):
    """It arrives as the value of an expression in `probe`, which the receiver compiles itself."""

    def __init__(self, expression: str) -> None:
        self._expression = expression

    def __reduce__(self) -> tuple[Any, ...]:
        namespace = {"__name__": "fsdask_probe", "source": inspect.getsource(version_check)}
        return eval, (f"exec(source, globals()) or {self._expression}", namespace)


def _mismatch(processes: list[str], found: list[str]) -> StudyError:
    others = f" (like {len(processes) - 1} more)" if len(processes) > 1 else ""
    pairs = zip(found, installed_here(), strict=True)
    theirs, ours = next((theirs, ours) for theirs, ours in pairs if theirs != ours)
    return StudyError(
        f"{processes[0]}{others} has {theirs}, but this client has {ours}. Install the same "
        "Python and fsdask on the client, the scheduler and every worker, and restart them."
    )
