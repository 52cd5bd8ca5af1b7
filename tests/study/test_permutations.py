"""How labels are permuted, before anything runs."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chisquare
from support import signal_data, small_study

import fsdask
from fsdask.plan import blocks_of
from fsdask.study.permutations import Shuffler


def annotated(y, **annotations):
    data = fsdask.load_dataset(*signal_data(n=len(y)))
    texts = {role: np.array([*map(str, each)], object) for role, each in annotations.items()}
    return replace(data, y=np.array(y), annotations=texts)


def shuffles(data, count=40):
    return np.array([Shuffler(data).permuted(0, number).y for number in range(count)])


def test_a_seed_gives_the_same_shuffle_in_every_release():
    assert Shuffler(annotated([0] * 5 + [1] * 5)).permuted(0, 0).y.tolist() == [
        1,
        1,
        1,
        1,
        0,
        0,
        0,
        1,
        0,
        0,
    ]


def test_every_arrangement_is_as_likely_as_any_other():
    seen = Counter(map(tuple, shuffles(annotated([0, 0, 0, 1, 1]), 1000)))
    assert len(seen) == 10
    assert chisquare(list(seen.values())).pvalue > 0.01


def test_labels_stay_in_their_batch_and_unlabelled_rows_get_none():
    y, batch = np.array([0, 0, 0, 1, -1, 0, 1, 1, 1, -1]), np.repeat([0, 1], 5)
    shuffled = shuffles(annotated(y, batch=batch))
    assert ((shuffled == -1) == (y == -1)).all()
    assert ((shuffled[:, :5] == 1).sum(axis=1) == 1).all()
    assert ((shuffled[:, 5:] == 1).sum(axis=1) == 3).all()
    assert (shuffled.std(axis=0) > 0)[y >= 0].all()


def test_groups_with_one_label_move_whole_within_their_batches():
    sizes = [1, 2, 3, 2, 2, 2]
    groups, y = np.repeat(range(6), sizes), np.repeat([0, 1, 1, 0, 1, 0], sizes)
    batch = [0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 0, 1]  # the last group alone lies in both
    shuffled = shuffles(annotated(y, groups=groups, batch=batch))
    of_group = shuffled[:, np.cumsum(sizes) - 1]
    assert (of_group[:, groups] == shuffled).all()
    assert (of_group[:, :3].sum(axis=1) == 2).all()
    assert (of_group[:, 3:5].sum(axis=1) == 1).all()
    assert (of_group.std(axis=0) > 0).tolist() == [True] * 5 + [False]


def test_paired_samples_swap_within_their_group():
    shuffled = shuffles(annotated([0, 1] * 5, groups=np.repeat(range(5), 2)))
    assert (shuffled.reshape(-1, 5, 2).sum(axis=2) == 1).all()
    assert (shuffled.std(axis=0) > 0).all()


def test_each_permutation_is_stratified_anew_and_keeps_its_preprocessing():
    X, y = signal_data()
    study = small_study(
        datasets={"d": {"data": X, "y": y, "preprocess": ["impute"]}}, permutations=3
    )
    assert study.n_cells == 4 * small_study().n_cells
    true, *permuted = blocks_of(study)
    assert len({block.data_key for block in permuted} - {true.data_key}) == 3
    for block in permuted:
        assert block.data.steps
        assert (block.data.dataset.y != y).any()
        assert {block.data.dataset.y[each.split.test].sum() for each in block.positions[1:]} == {5}


def test_data_that_cannot_be_shuffled_gets_a_notice():
    X, y = signal_data()
    datasets = {"none": X, "confounded": annotated(y, batch=y)}
    study = small_study(datasets=datasets, algorithms=["random"], permutations=2)
    assert study.permuted["none"] == []
    assert "'none' has no labels to shuffle" in study.notices[0]
    assert "'confounded' follow from its batches" in study.notices[1]


@pytest.mark.parametrize(("count", "message"), [(-1, "permutations"), (10**9, "the limit is")])
def test_a_bad_count_is_refused(count, message):
    with pytest.raises(fsdask.StudyError, match=message):
        small_study(permutations=count)
