import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fsdask.resampling import SCHEMES, Resampling

class_sizes = st.lists(st.integers(5, 20), min_size=2, max_size=4)


def kfold(y, groups=None, seed=0, repeat=0, **params):
    return Resampling(SCHEMES["kfold"], params, seed).draw(y, groups, repeat)


def rows(splits):
    return [split.test.tolist() for split in splits]


@given(class_sizes, st.integers(2, 5), st.integers())
def test_folds_partition_the_rows_and_share_each_class_evenly(sizes, folds, seed):
    y = np.random.default_rng(0).permutation(np.repeat(range(len(sizes)), sizes))
    splits = kfold(y, seed=seed, folds=folds)
    assert sorted(np.concatenate(rows(splits))) == list(range(len(y)))
    assert all(sorted([*split.train, *split.test]) == list(range(len(y))) for split in splits)
    counts = np.array([np.bincount(y[split.test]) for split in splits])
    assert np.ptp(counts, axis=0).max() <= 1
    assert np.ptp(counts.sum(axis=1)) <= 1


@given(class_sizes, st.integers(2, 5), st.integers(), st.booleans())
def test_no_group_straddles_a_split(sizes, folds, seed, stratify):
    class_of_group = np.repeat(range(len(sizes)), sizes)
    groups = np.repeat(range(sum(sizes)), np.random.default_rng(0).integers(1, 5, sum(sizes)))
    y = class_of_group[groups]
    splits = kfold(y, groups, seed, folds=folds, stratify=stratify)
    assert sorted(np.concatenate(rows(splits))) == list(range(len(y)))
    for split in splits:
        assert len(split.test)
        assert not set(groups[split.train]) & set(groups[split.test])
    if stratify:
        counts = np.array([np.bincount(y[split.test], minlength=len(sizes)) for split in splits])
        assert counts.min() > 0
        assert np.ptp(counts, axis=0).max() <= 4  # the largest group


def test_splits_follow_the_seed_and_repeat_but_not_the_names_of_classes():
    y = np.repeat([0, 1, 2], [7, 8, 10])
    assert rows(kfold(y)) == rows(kfold(2 - y))
    assert rows(kfold(y)) != rows(kfold(y, seed=1))
    assert rows(kfold(y)) != rows(kfold(y, repeat=1))


def test_two_rows_share_a_fold_as_often_as_chance_has_it():
    y = np.repeat([0, 1], 6)
    together = np.zeros((12, 12))
    for repeat in range(600):
        for test in rows(kfold(y, repeat=repeat)):
            together[np.ix_(test, test)] += 1 / 600
    expected = np.where(np.equal.outer(y, y), 1 / 5, 1 / 3)
    np.fill_diagonal(expected, 1)
    np.testing.assert_allclose(together, expected, atol=0.07)
