"""A scikit-learn pipeline that release 9586deb fitted and pickled must load, transform and refit.

pipeline_9586deb.pickle was written once, by `python test_released_pipeline.py` with that release
installed, and is never regenerated. It holds what `fitted_pipelines` returned.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import fsdask

PICKLE = Path(__file__).with_name("pipeline_9586deb.pickle")

# The pickle must outlive the scikit-learn that wrote it,
# so it has no estimator of theirs but `Pipeline`.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def synthetic(signal):
    """Noise, with the columns in `signal` shifted by class."""
    y = np.arange(40) % 2
    X = np.random.RandomState(0).normal(size=(40, 12))
    X[:, signal] += 3 * y[:, np.newaxis]
    return X, y


def fitted_pipelines():
    X, y = synthetic([2, 7, 9])
    groups = {"clusters": 4, "restarts": 2}
    pipelines = {
        "weights": make_pipeline(
            fsdask.FeatureSelector("f_statistic", k=6),
            fsdask.FeatureSelector("relieff", k=3, params={"neighbors": 5}, seed=1),
        ),
        "groups": make_pipeline(fsdask.FeatureSelector("kmeans_groups", k=3, params=groups)),
    }
    return {name: (each.fit(X, y), each.transform(X)) for name, each in pipelines.items()}


@pytest.fixture
def released():
    return pickle.loads(PICKLE.read_bytes())


@pytest.mark.parametrize("name", ["weights", "groups"])
def test_it_transforms_and_refits_as_it_did(released, name):
    pipeline, transformed = released[name]
    X, y = synthetic([2, 7, 9])
    before = pipeline[-1].selection_
    assert isinstance(before, fsdask.Selection)
    np.testing.assert_array_equal(pipeline.transform(X), transformed)
    np.testing.assert_array_equal(clone(pipeline).fit_transform(X, y), transformed)
    np.testing.assert_array_equal(pipeline.fit(X, y)[-1].selection_.features, before.features)


def test_it_refits_on_other_data(released):
    pipeline, _ = released["weights"]
    assert pipeline.get_feature_names_out().tolist() == ["x2", "x7", "x9"]
    pipeline.fit(*synthetic([0, 4, 11]))
    assert pipeline.get_feature_names_out().tolist() == ["x0", "x4", "x11"]


if __name__ == "__main__":
    with PICKLE.open("xb") as file:
        pickle.dump(fitted_pipelines(), file)
