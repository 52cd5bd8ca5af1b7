"""A study can be copied and pickled, and the copy asks for the same work."""

import copy
import pickle

import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MinMaxScaler
from support import assert_same_results, signal_data, small_study

import fsdask
from fsdask.archive.log.label_bindings import bindings_of
from fsdask.plan import blocks_of


def varied_study():
    X, y = signal_data(p=8)
    schemes = {
        "noise": {"scheme": "noise", "folds": 2},
        "one out": {"scheme": "leave_one_out"},
        "custom": {"scheme": "custom", "splits": [(range(20), range(20, 30))]},
    }
    datasets = {label: {"data": X, "y": y, "resampling": each} for label, each in schemes.items()}
    datasets["scaled"] = {"data": X, "y": y, "preprocess": ["standardise", MinMaxScaler()]}
    return small_study(
        datasets=datasets,
        algorithms={
            "local function": {"selector": lambda X, y, power=2: X.std(axis=0) ** power},
            "estimator": {"selector": SelectKBest()},
            "chain": {"params": {"steps": [{"selector": "relieff", "k": 4}, "forward"]}},
        },
        classifiers={"svm": {}, "own": {"classifier": LogisticRegression()}},
        permutations=1,
    )


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda study: pickle.loads(pickle.dumps(study))]
)
def test_a_copy_is_recorded_as_the_original_is(duplicate):
    study = varied_study()
    twin = duplicate(duplicate(study))
    assert bindings_of(twin) == bindings_of(study)
    assert (twin.n_cells, twin.notices, repr(twin)) == (study.n_cells, study.notices, repr(study))


def test_a_pickled_study_gives_the_same_results(client, tmp_path):
    study = small_study(algorithms={"relieff": {}, "own": {"selector": lambda X, y: X.std(axis=0)}})
    fsdask.run(study, tmp_path / "original", client, fuse=True)
    fsdask.run(pickle.loads(pickle.dumps(study)), tmp_path / "copy", client, fuse=True)
    assert_same_results(tmp_path / "copy", tmp_path / "original")


def test_annotations_that_a_study_does_not_use_are_not_in_what_workers_get():
    X, y = signal_data(p=5)
    frame = pd.DataFrame(X).assign(address="1 Private Road", site=["north"] * 15 + ["south"] * 15)
    data = fsdask.load_dataset(frame, y, batch="site", drop=["address"])
    assert b"Private Road" in pickle.dumps(data)
    [block] = blocks_of(small_study(datasets={"d": data}))
    assert b"Private Road" not in pickle.dumps(block.data)
    assert b"north" in pickle.dumps(block.data)
