"""Telling the scheduler of all the work that is left, so that an adaptive cluster grows to suit.

The scheduler is sent only the next few seconds of a study, and would never ask for more workers.
"""

import math
import uuid
from contextlib import suppress
from typing import NamedTuple

import dask
from dask.utils import parse_timedelta
from distributed import Client, Scheduler, SchedulerPlugin

_NAME = "fsdask_backlog"  # of the plugin, and of its handler


class Backlog:
    """One run's account on the scheduler. It ends with `close`, or when the client is lost."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._run = uuid.uuid4().hex
        client.run_on_scheduler(_open_account, self._run, client.id)

    def report(self, seconds: float, trials: int) -> None:
        """Say how long one thread would need for what is left, and how many could share it."""
        self._send(seconds=seconds, trials=trials)

    def close(self) -> None:
        with suppress(Exception):  # if the connection is lost, the scheduler closes the account
            self._send(ended=True)

    def _send(self, **message: float) -> None:
        if self._client.status == "running":
            handler = getattr(self._client.scheduler, _NAME)
            self._client.sync(handler, run=self._run, **message)


class _Account(NamedTuple):
    client: str
    seconds: float = 0.0
    trials: int = 0


def _open_account(run: str, client: str, dask_scheduler: Scheduler) -> None:
    plugin = dask_scheduler.plugins.get(_NAME)
    if not isinstance(plugin, _Backlogs):
        plugin = _Backlogs(dask_scheduler)
    plugin.accounts[run] = _Account(client)


class _Backlogs(SchedulerPlugin):
    """Raises the scheduler's `adaptive_target` while any run has an account, then removes itself.

    Dask has no hook for this. `Adaptive` calls the handler, and the HTTP routes call the method.
    """

    def __init__(self, scheduler: Scheduler) -> None:
        self.accounts: dict[str, _Account] = {}  # by run
        self._scheduler = scheduler
        self._own_target = scheduler.adaptive_target
        self._own_handler = scheduler.handlers["adaptive_target"]
        self._was_overridden = "adaptive_target" in vars(scheduler)
        vars(scheduler)["adaptive_target"] = self.adaptive_target
        scheduler.handlers["adaptive_target"] = self.adaptive_target
        scheduler.handlers[_NAME] = self.update
        scheduler.add_plugin(self, name=_NAME)

    def adaptive_target(self, target_duration: float | None = None) -> int:
        """By Dask's own rule: enough threads to finish in `target_duration`, if there are tasks."""
        configured = dask.config.get("distributed.adaptive.target-duration")
        duration = parse_timedelta(configured if target_duration is None else target_duration)
        threads = sum(min(each.seconds / duration, each.trials) for each in self.accounts.values())
        workers = self._scheduler.workers
        threads_per_worker = self._scheduler.total_nthreads / len(workers) if workers else 1
        return max(self._own_target(target_duration), math.ceil(threads / threads_per_worker))

    def update(self, run: str, seconds: float = 0.0, trials: int = 0, ended: bool = False) -> None:
        if ended:
            self._close(run)
        elif run in self.accounts:
            self.accounts[run] = self.accounts[run]._replace(seconds=seconds, trials=trials)

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        for run, account in list(self.accounts.items()):
            if account.client == client:
                self._close(run)

    def _close(self, run: str) -> None:
        self.accounts.pop(run, None)
        if self.accounts:
            return
        scheduler = self._scheduler
        scheduler.remove_plugin(_NAME)
        del scheduler.handlers[_NAME]
        scheduler.handlers["adaptive_target"] = self._own_handler
        del vars(scheduler)["adaptive_target"]
        if self._was_overridden:
            vars(scheduler)["adaptive_target"] = self._own_target
