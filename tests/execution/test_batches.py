"""Quick fused trials share tasks, and that changes no result."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import assert_same_results, cluster_of, signal_data, small_study, stored, wait_for

import fsdask
from fsdask.archive.log.state import LogState
from fsdask.archive.storage.locations import open_storage
from fsdask.execution.progress.time_left import Done, TimeLeft
from fsdask.execution.scheduling import batches
from fsdask.execution.scheduling.batches import Batcher, aim_seconds, bytes_per_trial
from fsdask.execution.scheduling.graph import Graph
from fsdask.execution.scheduling.remaining_work import remaining_work
from fsdask.execution.scheduling.tasks import Fused
from fsdask.plan import blocks_of, remaining_trials
from fsdask.record_columns import encode_records
from fsdask.records import Records

TRIALS = 2 * (50 * 3 + 1)


def long_study():
    return small_study(algorithms=["relieff"], resampling={"repeats": 50}, datasets=two_datasets())


def two_datasets():
    return {"narrow": signal_data(p=40), "wide": signal_data(p=160)}


@pytest.fixture(scope="module")
def unfused(client, tmp_path_factory):
    fsdask.run(long_study(), archive := tmp_path_factory.mktemp("unfused"), client)
    return archive


@pytest.fixture
def all_count_as_quick(monkeypatch, executed):  # after that fixture, which allows no batches
    monkeypatch.setattr(batches, "_SHORTEST_SECONDS", 1e6)
    monkeypatch.setattr(batches, "_LONGEST_SECONDS", 1e6)
    monkeypatch.setattr(batches, "_MOST_TRIALS", 32)


@pytest.mark.usefixtures("all_count_as_quick")
def test_batches_give_the_results_of_a_task_per_cell(client, unfused, executed, tmp_path):
    fsdask.run(long_study(), tmp_path, client, fuse=True)
    assert len(executed.take()["trial"]) < TRIALS / 3
    assert_same_results(tmp_path, unfused)


@pytest.mark.usefixtures("all_count_as_quick")
def test_a_slow_batch_hands_back_its_other_trials(client, unfused, executed, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "_patience", lambda _: -1)
    fsdask.run(long_study(), tmp_path, client, fuse=True)
    keys = executed.take()["trial"]
    assert len(keys) == len(set(keys)) == TRIALS
    assert_same_results(tmp_path, unfused)


@pytest.mark.usefixtures("all_count_as_quick")
def test_only_the_trial_that_crashes_fails_in_its_batch(client, tmp_path):
    study = small_study(resampling={"repeats": 40})
    doomed = set(study.datasets["d"].splits[35][1].train.tolist())

    def crashes_on_one(X, y, row_ids):
        if set(row_ids.tolist()) == doomed:
            os.kill(os.getpid(), signal.SIGKILL)
        return X.std(axis=0)

    study = small_study(algorithms={"a": crashes_on_one}, resampling={"repeats": 40})
    with pytest.warns(fsdask.FsdaskWarning, match="1 trials failed"):
        fsdask.run(study, tmp_path, client, fuse=True)
    status = stored(tmp_path)["status"].squeeze()
    assert (status[35, 1] == 3).all()
    assert (status == 2).sum() == status.size - 2


@pytest.mark.usefixtures("all_count_as_quick")
def test_a_batch_whose_worker_dies_is_done_again(unfused, tmp_path, monkeypatch):
    """With no failures allowed, Dask gives up on every task that was on the worker."""
    nodes, hung = Graph.nodes, []

    def first_batch_hangs(graph, trials, *arguments):
        made = nodes(graph, trials, *arguments)
        if len(trials) > 1 and not hung:
            hung.append(trials)
            made[0].dask[made[0].key].func = lambda _: (mark.touch(), signal.pause())
        return made

    mark = tmp_path / "hanging"
    monkeypatch.setattr(Graph, "nodes", first_batch_hangs)
    with cluster_of(1, allowed_failures=0) as fragile, ThreadPoolExecutor() as pool:
        running = pool.submit(fsdask.run, long_study(), tmp_path / "shaken", fragile, fuse=True)
        wait_for(mark.exists)
        [pid] = fragile.run(os.getpid).values()
        os.kill(pid, signal.SIGKILL)
        running.result(timeout=200)
    assert_same_results(tmp_path / "shaken", unfused)


def batch_sizes(study, seconds_per_trial, aim, threads=1, n_bytes=0):
    """After two trials of the first block have been timed, unless their time is None."""
    blocks = blocks_of(study)
    time_left = TimeLeft(remaining_work(blocks, None).workloads)
    if seconds_per_trial is not None:
        seconds = 2 * seconds_per_trial
        time_left.note(blocks[0], Done(2, 2, 4, seconds, selecting_seconds=seconds))
    trials = [trial for block in blocks for trial in remaining_trials(block, Records((), True))]
    batcher = Batcher(iter(trials), time_left)
    batcher.note_results(trials[:2], 2 * n_bytes)
    made = list(iter(lambda: batcher.take(aim, threads), []))
    assert [id(trial) for batch in made for trial in batch] == [*map(id, trials)]
    return [len(batch) for batch in made]


@pytest.mark.parametrize(
    ("seconds", "sizes"),
    [(None, [1] * 26), (0.0, [13, 13]), (0.012, [8, 5, 2, 2, 2, 2, 2, 2, 1]), (0.2, [1] * 26)],
)
def test_a_batch_is_sized_by_the_latest_time_and_the_data(seconds, sizes):
    study = small_study(datasets=two_datasets(), resampling={"repeats": 4})
    assert batch_sizes(study, seconds, aim=0.1) == sizes


def test_a_timing_serves_the_other_points_of_a_grid_but_no_other_selector():
    algorithms = {"relieff": {"grid": {"neighbors": [1, 2]}}, "mrmr": {}}
    assert batch_sizes(small_study(algorithms=algorithms), 0.01, aim=1) == [7, 7] + [1] * 7


def test_tasks_are_long_while_much_is_left_and_shrink_towards_the_end():
    aims = [aim_seconds(left, threads=10) for left in (100, 40, 10, 1, 0)]
    assert aims == [5, 2, 0.5, 0.1, 0.1]


@pytest.mark.parametrize(
    ("left", "threads", "n_bytes", "seconds"),
    [
        (1e6, 10, 0, 5),
        (1e6, 150, 0, 7.5),
        (1e6, 5000, 0, 10),
        # At the end, they stay long enough for a client that spends 4 ms on each.
        (0, 500, 0, 2),
        (0, 500, 18_750, 4),  # storing the results takes half of its time
        (0, 500, 10**6, 10),  # it cannot keep up at all
    ],
)
def test_the_length_of_a_task_suits_the_cluster(left, threads, n_bytes, seconds):
    study = small_study(resampling={"repeats": 40})
    sizes = batch_sizes(study, 1 / 8, aim_seconds(left, threads), threads, n_bytes)
    assert sizes[0] == 8 * seconds


def test_large_results_lengthen_only_the_tasks_of_their_own_data():
    study = small_study(datasets=two_datasets(), resampling={"repeats": 4})
    assert batch_sizes(study, 0.012, aim=0.1, n_bytes=10**8) == [13, 2, 2, 2, 2, 2, 2, 1]


@pytest.mark.parametrize("keep_rankings", [True, False])
def test_the_results_of_a_batch_stay_small(keep_rankings):
    study = small_study(
        datasets={"d": signal_data(p=20_000)},
        resampling={"repeats": 30},
        keep_rankings=keep_rankings,
    )
    [block] = blocks_of(study)
    *_, trial = remaining_trials(block, Records((), True))
    n_bytes = sum(each.nbytes for each in encode_records(Fused(trial)(block.data)).values())
    assert n_bytes <= bytes_per_trial(block)
    assert 10 < max(batch_sizes(study, 0.0, aim=5)) <= 8 * 2**20 / n_bytes


@pytest.mark.usefixtures("all_count_as_quick")
def test_parts_that_workers_finish_give_the_same_results(client, tmp_path):
    study = small_study(datasets={"d": signal_data(p=30_000)}, resampling={"repeats": 8})
    fsdask.run(study, tmp_path / "unfused", client)
    fsdask.run(study, tmp_path / "fused", client, fuse=True)
    log = LogState.open(open_storage(tmp_path / "fused"))
    results = [part for part in log.listed if part.owner.startswith("results/")]
    assert len(results) > len({part.entry for part in results})  # the client makes one an entry
    assert_same_results(tmp_path / "fused", tmp_path / "unfused")
