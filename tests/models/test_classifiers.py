import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from support import signal_data

import fsdask
from fsdask.models import MODELS, Model, find_model


def named(name, **params):
    return Model(MODELS[name], params)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (named("svm"), SVC(kernel="linear", tol=1e-6)),
        (named("svm", C=20.0), SVC(kernel="linear", C=20, tol=1e-6)),
        (named("1nn"), KNeighborsClassifier(1)),
        (named("knn"), KNeighborsClassifier(5)),
        (named("naive_bayes"), GaussianNB()),
        (named("logistic"), make_pipeline(StandardScaler(), LogisticRegression(tol=1e-8))),
    ],
)
def test_predictions_equal_scikit_learns(ours, theirs, classes):
    X, y = signal_data(n=400, p=8, classes=classes)
    X *= np.logspace(-2, 3, 8)
    expected = make_pipeline(MinMaxScaler(), theirs).fit(X[:60], y[:60]).predict(X[60:])
    predictions, scores = ours.predict(X[:60], y[:60], X[60:], "abcd"[:classes])
    assert_array_equal(predictions, expected)
    assert np.mean(scores.argmax(axis=1) == expected) > 0.95  # tied votes aside


@pytest.mark.parametrize("name", [c.name for c in MODELS.values() if not c.clusters])
def test_scores_stay_aligned_when_a_class_is_not_trained_on(name):
    X = np.array([[0.0], [0.1], [0.2], [0.8], [0.9], [1.0]])
    predictions, scores = named(name).predict(X, np.repeat([0, 2], 3), X[[0, 5]], "abc")
    assert predictions.tolist() == [0, 2]
    assert np.isnan(scores[:, 1]).all()
    assert np.nanargmax(scores, axis=1).tolist() == [0, 2]


def test_equally_near_rows_all_vote():
    X, y = np.array([[0.0], [2.0], [2.0]]), np.array([0, 1, 1])
    predictions, scores = named("1nn").predict(X, y, np.array([[1.0]]), "ab")
    assert predictions.tolist() == [1]
    assert_allclose(scores, [[1 / 3, 2 / 3]])


def test_a_random_forest_learns_what_no_line_can_and_follows_its_seed():
    X = np.random.default_rng(0).uniform(-1, 1, size=(400, 2))
    y = (X[:, 0] * X[:, 1] > 0).astype(int)
    forest = named("random_forest", trees=20)
    first, same, other = (
        forest.predict(X[:300], y[:300], X[300:], "ab", seed) for seed in (0, 0, 1)
    )
    assert np.mean(first[0] == y[300:]) > 0.9
    assert_array_equal(first[1], same[1])
    assert (first[1] != other[1]).any()


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), LogisticRegression(class_weight={1: 1e6})),
        DummyClassifier(strategy="constant", constant=1),
    ],
)
def test_an_estimators_settings_name_classes_not_codes(model):
    X, y = signal_data(p=1)
    own = Model(find_model(model, None), {})
    assert own.predict(X, y, X, ["1", "2"])[0].tolist() == [0] * 30
    with pytest.raises(fsdask.StudyError, match="unknown class '1'"):
        own.predict(X, y, X, ["ill", "well"])


def test_a_fitted_estimator_is_refused():
    with pytest.raises(fsdask.StudyError, match="already fitted"):
        find_model(FrozenEstimator(LogisticRegression().fit(*signal_data())), None)
