"""A slow archive holds the run up, so that results do not pile up in the client."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from archive.made_up_runs import begin
from support import assert_same_results, small_study, wait_for

import fsdask
from fsdask.archive.log.appender import LogAppender
from fsdask.archive.writer import Writer
from fsdask.execution import compute, result_recorder
from fsdask.execution.cluster.backlog import Backlog
from fsdask.execution.scheduling import batches


def test_nothing_is_submitted_while_the_archive_is_out(client, executed, tmp_path, monkeypatch):
    study = small_study(resampling={"repeats": 60})
    fsdask.run(study, tmp_path / "undisturbed", client, fuse=True)
    executed.take()
    store, report, note = Writer.store, Backlog.report, LogAppender.note_progress
    is_back, storing, backlogs, done_cells = threading.Event(), [], [], []

    def stalled(writer, results):
        storing.append(results)
        is_back.wait()
        store(writer, results)

    def reported(backlog, seconds, trials):
        backlogs.append((seconds, trials))
        report(backlog, seconds, trials)

    def noted(appender, **progress):
        done_cells.append(progress["done_cells"])
        note(appender, **progress)

    monkeypatch.setattr(Writer, "store", stalled)
    monkeypatch.setattr(Backlog, "report", reported)
    monkeypatch.setattr(LogAppender, "note_progress", noted)
    monkeypatch.setattr(result_recorder, "FLUSH_SECONDS", 1e6)  # so bytes alone start a flush
    monkeypatch.setattr(result_recorder, "FLUSH_BYTES", 5_000)
    monkeypatch.setattr(result_recorder, "MOST_HELD_BYTES", 30_000)
    monkeypatch.setattr(compute, "_STALLED_SECONDS", 0)
    monkeypatch.setattr(batches, "_MOST_TRIALS", 4)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(fsdask.run, study, tmp_path / "stalled", client, fuse=True)
        try:
            # Once it is full, it stops asking for workers.
            wait_for(lambda: storing and sum(s == 0 and n < 181 for s, n in backlogs) >= 2)
            assert len(storing) == 1
            assert 0 < done_cells[-1] < 60
            assert backlogs[-1] == backlogs[-2]
        finally:
            is_back.set()
        running.result()
    keys = executed.take()["trial"]
    assert len(keys) == len(set(keys))
    assert done_cells == sorted(done_cells)
    assert done_cells[-1] == study.n_cells
    assert_same_results(tmp_path / "stalled", tmp_path / "undisturbed")


@pytest.mark.parametrize(("seconds_left", "pause"), [(None, 10), (6, 10), (4, 15)])
def test_publishing_waits_a_little_for_a_run_that_is_about_to_end(tmp_path, seconds_left, pause):
    recorder = result_recorder.Recorder(begin(tmp_path, small_study()), None)
    recorder.close()
    recorder.seconds_left = seconds_left
    waits = []
    recorder._stop = SimpleNamespace(is_set=lambda: bool(waits), wait=waits.append)
    recorder._keep_publishing(SimpleNamespace(publish=lambda: None))
    assert sum(waits) == pause
