"""`history`, what `status` says of live runs, and runs that have nothing to do."""

import json
import socket
from datetime import UTC, datetime, timedelta

import pytest
from support import background, files_in, fsdask_command, signal_data, small_study, wait_for

import fsdask
from fsdask.archive.log import appender
from fsdask.archive.log.activity import Activity
from fsdask.archive.log.state import LogState
from fsdask.archive.maintenance.history import read_history, runs_of
from fsdask.archive.storage.locations import open_storage
from fsdask.report.text import history
from fsdask.report.text.status import liveness

HANGING_RUN = """
import sys, time
from fsdask.archive.log.appender import LogAppender
from fsdask.archive.log.state import LogState
from fsdask.archive.storage.locations import open_storage

appender = LogAppender(LogState.open(open_storage(sys.argv[1])))
appender.begin({"study": {}, "cells_to_compute": 5000, "shard": [2, 8]})
appender.note_progress(done_cells=100, seconds_left=None)
appender.note_progress(done_cells=1200, seconds_left=600)
appender.append(dict)
print("ready", flush=True)
time.sleep(600)
"""


def by_variance(X, y):
    return X.var(axis=0)


def test_history_tells_of_every_run(client, tmp_path):
    archive, start = tmp_path / "a", datetime.now(UTC).replace(microsecond=0)
    fsdask.run(small_study(algorithms=["relieff", by_variance]), archive, client, fuse=True)
    changed = small_study(algorithms={"relieff": {"params": {"neighbors": 2}}})
    fsdask.run(changed, archive, client, replace="relieff")
    assert fsdask_command("drop", archive, "by_variance").returncode == 0
    fsdask.compact(archive)
    fsdask.merge(archive, tmp_path / "merged")

    runs = fsdask.open_results(tmp_path / "merged").runs()
    assert runs["kind"].tolist() == ["run", "run", "drop", "compact", "merge"]
    assert runs["replaced"].tolist() == [[], ["relieff"], ["by_variance"], [], []]
    assert runs["cells"].tolist()[:2] == runs["cells_to_compute"].tolist()[:2] == [24, 12]
    assert set(runs["outcome"]) == {"finished"}
    assert set(runs["host"]) == {socket.gethostname()}
    assert runs.loc[3, "command"] == f"fsdask drop {archive} by_variance"
    assert runs.loc[1, "versions"]["fsdask"] == fsdask.__version__
    assert [list(each) for each in runs["plugins"][:2]] == [["by_variance"], []]
    assert runs["started"].between(start, runs["last_write"]).all()

    rows = json.loads(fsdask_command("history", archive, "--format", "json").stdout)
    assert [(row["run"], row["replaced"]) for row in rows[:2]] == [(1, []), (2, ["relieff"])]
    assert "2. run, finished, 12 of 12 cells computed" in history.as_text(runs)
    assert history.long_table(runs, nested=False)["replaced"][1] == "relieff"


def test_status_tells_a_live_run_from_a_killed_one(client, tmp_path):
    fsdask.run(small_study(), tmp_path, client, fuse=True)
    with background("-c", HANGING_RUN, tmp_path) as process:
        assert process.stdout.readline() == "ready\n"
        line = fsdask_command("status", tmp_path).stdout.splitlines()[-1]
    assert line.startswith(f"alive: shard 2/8 on {socket.gethostname()}, last write ")
    assert " s ago, 1,200 of 5,000 cells, " in line
    assert line.endswith(" cells/s, about 10 min left")
    runs = read_history(open_storage(tmp_path))
    assert runs["outcome"].tolist() == ["finished", "killed"]
    assert liveness(runs_of(LogState.of_archive(open_storage(tmp_path)))).startswith(
        "No run is alive."
    )


@pytest.mark.parametrize(("silent", "is_alive"), [(100, True), (140, False)])
def test_a_run_on_another_host_is_alive_until_it_falls_silent(silent, is_alive):
    time = (datetime.now(UTC) - timedelta(seconds=silent)).isoformat()
    process = {"host": "elsewhere", "pid": 1, "heartbeat": 30}
    assert Activity(0, 0, time, time, process).is_alive() == is_alive


@pytest.mark.parametrize(
    ("error", "outcome"), [(KeyboardInterrupt, "interrupted"), (OSError, "failed")]
)
def test_a_quiet_run_shows_that_it_lives_and_why_it_stopped(tmp_path, monkeypatch, error, outcome):
    monkeypatch.setattr(appender, "HEARTBEAT_SECONDS", 0.2)
    log = LogState.open(open_storage(tmp_path))

    def run():
        with appender.LogAppender(log, n_writers=0) as own:
            own.begin({})
            wait_for(lambda: log.length > 2)
            raise error

    with pytest.raises(error):
        run()
    assert read_history(log.storage)["outcome"].tolist() == [outcome]
    assert log.content_length == 1  # so results.zarr does not lag behind a heartbeat


def test_a_run_with_nothing_to_do_writes_nothing(client, bucket, link):
    fsdask.run(small_study(algorithms=["random", by_variance], permutations=1), bucket, client)
    fsdask.run(small_study(algorithms=["random"], k=[3]), bucket, client)
    link.take()
    for study in (
        small_study(algorithms=["random", by_variance], permutations=1),
        small_study(algorithms=["random"], k=[2, 3], classifiers=[], resampling={"repeats": 1}),
    ):
        fsdask.run(study, bucket, client)
        assert link.take_counts().keys() == {"GET"}


def test_a_run_that_only_names_the_positive_class_has_something_to_do(client, tmp_path):
    X, y = signal_data()
    fsdask.run(small_study(), tmp_path, client, fuse=True)
    before = files_in(tmp_path)
    fsdask.run(small_study(datasets={"d": {"data": X, "y": y, "positive": 0}}), tmp_path, client)
    assert files_in(tmp_path) != before
    assert LogState.open(open_storage(tmp_path)).positives == {"d": "0"}
