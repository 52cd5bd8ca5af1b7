"""A scheduler or worker on another Python is refused, and is never sent bytecode."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from deploy.processes import free_ports
from distributed import Client
from support import background, cluster_of, small_study, stored, wait_for

import fsdask

# It claims a later Python, and dies of any function that comes by value, as a real one may.
OTHER_PYTHON = """
import collections, os, sys, cloudpickle, distributed.cli.dask_scheduler
import distributed.cli.dask_worker, dask.__main__, fsdask.execution.scheduling.graph

cloudpickle.cloudpickle._make_function = lambda *_: os._exit(9)
Version = collections.namedtuple("Version", "major minor micro releaselevel serial")
sys.version_info = Version(3, 99, 0, "final", 0)
dask.__main__.main()
"""
LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
BOTH = f"has Python 3.99, but this client has Python 3.{sys.version_info.minor}. Install"

pytestmark = pytest.mark.filterwarnings("ignore::distributed.versions.VersionMismatchWarning")


def study():
    return small_study(algorithms={"own": {"selector": lambda X, y: X.std(axis=0)}})


def test_a_scheduler_on_another_python_is_refused_and_lives(tmp_path):
    [port] = free_ports(1)
    with (
        background("-c", OTHER_PYTHON, "scheduler", f"--port={port}", *LOOPBACK) as scheduler,
        Client(f"tcp://127.0.0.1:{port}", timeout=90, set_as_default=False) as client,
    ):
        with pytest.raises(fsdask.StudyError, match=f"the scheduler {BOTH}"):
            fsdask.run(study(), tmp_path, client)
        assert scheduler.poll() is None


@pytest.mark.parametrize("late", [False, True])
def test_a_worker_on_another_python_is_refused_and_lives(tmp_path, late):
    with ThreadPoolExecutor() as pool, cluster_of(0) as client:

        def start():
            return pool.submit(fsdask.run, study(), tmp_path, client)

        running = start() if late else None
        wait_for(lambda: client.cluster.scheduler.tasks or not late)
        arguments = ["worker", client.scheduler.address, "--no-nanny", *LOOPBACK]
        with background("-c", OTHER_PYTHON, *arguments) as worker:
            if not late:
                client.wait_for_workers(1, timeout=90)
            with pytest.raises(fsdask.StudyError, match=rf"worker tcp://127.0.0.1:\d+ {BOTH}"):
                (running or start()).result(timeout=90)
            assert worker.poll() is None
    assert (stored(tmp_path)["status"] == 1).all()
