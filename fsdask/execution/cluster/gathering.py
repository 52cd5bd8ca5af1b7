"""Fetching finished results from a cluster."""

from typing import Any

from distributed import Client, Future, Scheduler
from distributed.protocol.core import dumps, loads


def gather(client: Client, futures: list[Future[Any]]) -> list[Any]:
    """As `client.gather`, but a scheduler in this process does not resend them over a socket.

    Asking the workers directly would stall for the whole connection timeout if one had died.
    """
    cluster: Any = client.cluster
    scheduler = getattr(cluster, "scheduler", None)
    if isinstance(scheduler, Scheduler) and all(each.status == "finished" for each in futures):
        answer = cluster.sync(scheduler.gather, [each.key for each in futures])
        if answer["status"] == "OK":
            packed = [answer["data"][each.key] for each in futures]  # as the workers sent them
            return list(loads(dumps(packed)))
    return list(client.gather(futures))
