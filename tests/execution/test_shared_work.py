"""Sharing work between sizes, and sampling each algorithm early, change no result."""

import numpy as np
import pytest
from sklearn.feature_selection import f_classif
from support import assert_same_results, signal_data, small_study, training_of

import fsdask
from fsdask.execution.progress.time_left import Done, TimeLeft, samples_first
from fsdask.execution.scheduling.remaining_work import remaining_work
from fsdask.plan import blocks_of, remaining_trials
from fsdask.records import Records


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ["lasso", "elastic_net"])
def test_a_size_does_not_depend_on_those_that_shared_its_path(name, classes):
    X, y = signal_data(p=200, classes=classes)
    training = training_of(np.hstack([X, X[:, :20]]), y)
    algorithm = small_study(algorithms=[name]).algorithms[name].algorithm
    shared = algorithm.prepare(training, seed=0)
    for k in (20, 1, 500, 3, 12, 20):
        assert shared(k).features.tolist() == algorithm.select(training, k, 0).features.tolist()


def test_fused_sizes_equal_a_task_for_each(client, tmp_path):
    study = small_study(algorithms=["lasso", "forward"], k=[1, 2, 4], resampling={"repeats": 1})
    for fuse in (False, True):
        fsdask.run(study, tmp_path / str(fuse), client, fuse=fuse)
    assert_same_results(tmp_path / "False", tmp_path / "True")


@pytest.fixture
def blocks():
    datasets = {"a": signal_data(), "b": signal_data(1)}
    return blocks_of(small_study(datasets=datasets, algorithms=["f_statistic", "relieff"]))


def test_every_algorithm_is_sampled_first_and_every_trial_comes_once(blocks):
    def trials_of(block):
        return remaining_trials(block, Records((), nested=True))

    def keys(trials):
        return sorted((each.block.key, each.position.split.key) for each in trials)

    trials = list(samples_first(blocks, trials_of))
    assert [each.block.label for each in trials[:6]] == ["f_statistic"] * 3 + ["relieff"] * 3
    assert keys(trials) == keys(each for block in blocks for each in trials_of(block))


def test_there_is_no_estimate_until_all_are_timed_and_compiling_does_not_count(blocks):
    time_left = TimeLeft(remaining_work(blocks, None).workloads)
    quick, slow = blocks[:2]
    for seconds in (20.0, 1.0, 1.0):
        time_left.note(quick, Done(1, 1, 2, seconds, seconds))
    assert time_left.seconds_left(22.0) is None
    for seconds in (300.0, 300.0):  # each of two workers compiles
        time_left.note(slow, Done(1, 1, 2, seconds, seconds))
    assert time_left.seconds_left(622.0) is None
    time_left.note(slow, Done(1, 1, 2, 100.0, 100.0))
    # Each algorithm has 14 trials.
    assert time_left.seconds_left(722.0) == pytest.approx(11 * 1 + 11 * 100, rel=0.01)


@pytest.mark.parametrize("fuse", [False, True])
def test_permutations_share_one_copy_of_the_values(client, executed, tmp_path, fuse):
    X, y = signal_data()
    study = small_study(datasets={"d": (X, y)}, permutations=3, resampling={"repeats": 1})
    results = fsdask.run(study, tmp_path, client, fuse=fuse)
    assert executed.take()["data"] == [("d",)]
    permuted = results.to_xarray("d", permuted=True).sel(algorithm="f_statistic", k=2)
    for labels, reference in zip(permuted["y"].values, permuted["reference"].values, strict=True):
        assert reference[:2].tolist() == np.argsort(-f_classif(X, labels)[0])[:2].tolist()
