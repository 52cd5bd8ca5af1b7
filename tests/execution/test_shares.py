"""A study's trials are dealt to shards evenly, each to one."""

from collections import Counter

import pytest
from support import signal_data, small_study

from fsdask.execution.scheduling.remaining_work import remaining_work
from fsdask.plan import Shard, blocks_of, remaining_trials
from fsdask.records import Records


@pytest.fixture(scope="module")
def blocks():
    """With effects, permutations, two labels for one algorithm, and datasets that share splits."""
    X, y = signal_data()
    study = small_study(
        datasets={
            "plain": (X, y),
            "longer": {"data": X, "y": y, "resampling": {"repeats": 3}},
            "scaled": {"data": X, "y": y, "preprocess": ["standardise"]},
        },
        algorithms={"a": "f_statistic", "same": "f_statistic", "b": "relieff"},
        permutations=2,
    )
    return blocks_of(study)


def trials_of(blocks):
    return [
        (block.key, trial.position.split.key, trial.measures_effects)
        for block in blocks
        for trial in remaining_trials(block, Records((), True))
    ]


@pytest.mark.parametrize("count", [1, 2, 3, 7, 16, 500])
def test_each_trial_belongs_to_one_shard(blocks, count):
    whole = trials_of(blocks)
    assert len(set(whole)) == len(whole)
    assert sum(measures_effects for *_, measures_effects in whole) == 1
    shares = [trials_of(Shard(index, count).share_of(blocks)) for index in range(count)]
    assert shares == [whole[index::count] for index in range(count)]
    for block in blocks:
        sizes = [Counter(key for key, *_ in share)[block.key] for share in shares]
        assert max(sizes) - min(sizes) <= 1


def test_the_cells_of_the_shares_add_up(blocks):
    shares = [remaining_work(blocks, None, shard=Shard(index, 4)) for index in range(4)]
    assert [each.total_cells for each in shares] == [each.cells for each in shares]
    # Two algorithms and two k, on 9 and 6 splits, under the true labels and two permutations.
    assert sum(each.cells for each in shares) == 2 * 2 * (9 + 6) * 3
