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

_POLL_SECONDS = 1.0
_PATIENCE_SECONDS = 10.0


class WorkerWatch:
    """Creating one checks the scheduler's software, and makes each worker check its own."""

    def __init__(self, client: Client, say: Callable[[str], None]) -> None:
        self._client = client
        self._say = say
        self._topic = f"fsdask-{uuid.uuid4().hex}"
        self._threads = 0
        self._polled_at = -float("inf")
        self._had_workers_at = time.monotonic()
        found = list(client.run_on_scheduler(_SentAsSource("installed")))
        if found != installed_here():
            raise _mismatch(["the scheduler"], found)
        plugin = _SentAsSource(f"VersionCheck({self._topic!r}, {installed_here()!r})")
        # Dask raises this if a worker dies meanwhile. The others still get the plugin.
        with suppress(CommClosedError):
            client.register_plugin(plugin, name=self._topic)

    def threads(self) -> int:
        """The number of worker threads in the cluster, as of a moment ago."""
        now = time.monotonic()
        if now - self._polled_at > _POLL_SECONDS:
            self.check()
            self._threads = sum(self._client.nthreads().values())
            self._polled_at = now
            if self._threads:
                self._had_workers_at = now
            elif now - self._had_workers_at > _PATIENCE_SECONDS:
                self._say("The cluster has no workers. Waiting for some.")
                self._had_workers_at = float("inf")  # so that it is said once
        return self._threads

    def check(self) -> None:
        """Raise an error if a worker has reported another Python or fsdask."""
        reports = dict(message for _, message in self._client.get_events(self._topic))
        if reports:
            found = next(iter(reports.values()))
            raise _mismatch([f"worker {at}" for at in reports if reports[at] == found], found)

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(Exception):  # the plugin is harmless, and the cluster may be going down
                self._client.unregister_worker_plugin(self._topic)


class _SentAsSource(WorkerPlugin):
    """Unpickles as the value of an expression in `version_check`, compiled by the receiver."""

    def __init__(self, expression: str) -> None:
        self._expression = expression

    def __reduce__(self) -> tuple[Any, ...]:
        namespace = {"__name__": "fsdask_version_check", "source": inspect.getsource(version_check)}
        return eval, (f"exec(source, globals()) or {self._expression}", namespace)


def _mismatch(processes: list[str], found: list[str]) -> StudyError:
    others = f" (like {len(processes) - 1} more)" if len(processes) > 1 else ""
    pairs = zip(found, installed_here(), strict=True)
    theirs, ours = next((theirs, ours) for theirs, ours in pairs if theirs != ours)
    return StudyError(
        f"{processes[0]}{others} has {theirs}, but this client has {ours}. Install the same "
        "Python and fsdask on the client, the scheduler and every worker, and restart them."
    )
