"""The scheduler asks for workers by all the work that is left, and is left as it was found."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Client
from support import cluster_of, small_study, wait_for

import fsdask
from fsdask.execution.cluster.backlog import Backlog
from fsdask.execution.progress.time_left import TimeLeft
from fsdask.execution.scheduling.submitter import Submitter


@pytest.fixture(scope="module")
def idle():
    """One worker with two threads."""
    with cluster_of(1, threads=2, processes=False, protocol="tcp") as client:
        yield client


def target(client, **options):
    """As `Adaptive` asks for it."""
    return client.sync(client.scheduler.adaptive_target, **options)


def fittings(client):
    scheduler = client.cluster.scheduler
    return dict(scheduler.handlers), set(scheduler.plugins), "adaptive_target" in vars(scheduler)


def test_the_target_is_the_workers_that_would_finish_all_runs_in_time(idle):
    before = fittings(idle)
    first, second = Backlog(idle), Backlog(idle)
    assert target(idle) == 0
    first.report(seconds=300, trials=6000)
    assert target(idle) == idle.cluster.scheduler.adaptive_target() == 300 / 5 / 2
    assert target(idle, target_duration="30s") == 300 / 30 / 2
    second.report(seconds=36_000, trials=10)  # no more threads than trials
    assert target(idle) == 30 + 10 / 2
    first.close()
    assert target(idle) == 10 / 2
    second.close()
    assert target(idle) == 0
    assert fittings(idle) == before


def test_a_lost_client_leaves_no_backlog(idle):
    before = fittings(idle)
    with Client(idle.scheduler.address, set_as_default=False) as other:
        Backlog(other).report(seconds=300, trials=6000)
        assert target(idle) == 30
    wait_for(lambda: fittings(idle) == before)
    assert target(idle) == 0


@pytest.mark.parametrize("fuse", [False, True])
def test_a_run_reports_trials_that_it_has_not_submitted(idle, tmp_path, monkeypatch, fuse):
    """Each trial counts as an hour. The run is held early on, and then ends with an error."""
    note, collect, seen = TimeLeft.note, Submitter.collect, threading.Event()

    def as_an_hour(time_left, block, done):
        hours = 3600.0 * done.trials
        note(time_left, block, done._replace(seconds=hours, selecting_seconds=hours))

    def only_the_first(submitter, *arguments, **options):
        if seen.is_set():
            raise OSError("the disk is full")
        has_finished_some = submitter._time_left.trials_left < 601
        return collect(submitter, 0 if has_finished_some else 1, patience=0.01)

    monkeypatch.setattr(TimeLeft, "note", as_an_hour)
    monkeypatch.setattr(Submitter, "collect", only_the_first)
    before = fittings(idle)
    study = small_study(resampling={"repeats": 200})
    with ThreadPoolExecutor() as pool:
        running = pool.submit(fsdask.run, study, tmp_path, idle, fuse=fuse)
        try:
            wait_for(lambda: target(idle) == 600 / 2)
            assert len(idle.cluster.scheduler.tasks) < 50
        finally:
            seen.set()
        with pytest.raises(fsdask.RunError, match="the disk is full"):
            running.result()
    assert fittings(idle) == before
    wait_for(lambda: target(idle) == 0)
