"""Searches against brute force and scikit-learn, and criteria against their definitions."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import scale
from support import selection_by, signal_data, small_study, training_of

import fsdask
from fsdask.models import Model, find_model
from fsdask.selectors.wrappers import criteria

SEPARATION = {"criterion": "mahalanobis"}


def correlated_data(seed, p=9, n=40):
    X, y = signal_data(seed, n=n, p=p, classes=3)
    return X @ np.random.default_rng(seed).normal(size=(p, p)), y


def separation(X, y, subset):
    Z = scale(X)[:, list(subset)]
    means = np.array([Z[y == code].mean(axis=0) for code in range(y.max() + 1)])[y]
    within, between = (np.atleast_2d(np.cov(each.T, ddof=0)) for each in (Z - means, means))
    return np.trace(np.linalg.inv(within + 1e-3 * np.eye(len(subset))) @ between)


def best_subset(X, y, k):
    return set(max(combinations(range(X.shape[1]), k), key=lambda each: separation(X, y, each)))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("k", [1, 3, 6])
def test_exact_searches_equal_brute_force(seed, k):
    X, y = correlated_data(seed)
    expected = best_subset(X, y, k)
    assert set(fsdask.select("branch_and_bound", X, y, k=k).features) == expected
    assert set(fsdask.select("exhaustive", X, y, k=k, **SEPARATION).features) == expected
    assert set(fsdask.select("beam", X, y, k=k, width=126, **SEPARATION).features) == expected


@pytest.mark.parametrize("seed", range(3))
def test_branch_and_bound_reaches_the_best_consistency(seed):
    X, y = correlated_data(seed)
    X = np.sign(X)

    def consistency(subset):
        patterns = [row.tobytes() for row in X[:, list(subset)]]
        same = (y[[each == pattern for each in patterns]] for pattern in set(patterns))
        return sum(np.bincount(labels).max() for labels in same)

    params = {"criterion": "consistency", "discretise": "categories"}
    chosen = fsdask.select("branch_and_bound", X, y, k=3, **params).features
    assert consistency(chosen) == max(map(consistency, combinations(range(9), 3)))


def test_branch_and_bound_skips_most_subsets(monkeypatch):
    X, y = signal_data(n=200, p=18)
    judged, real = [], criteria.mahalanobis

    def counting(training):
        judge = real(training)
        return lambda subset: judged.append(subset) or judge(subset)

    monkeypatch.setattr(criteria, "mahalanobis", counting)
    assert set(fsdask.select("branch_and_bound", X, y, k=5).features) == set(range(5))
    assert 18 < len(judged) < 8568 / 10


def test_separation_with_more_features_than_rows():
    X, y = correlated_data(0, p=30, n=12)
    actual = criteria.mahalanobis(training_of(X, y))(np.arange(20))
    assert actual == pytest.approx(separation(X, y, range(20)))


@pytest.mark.parametrize("name", ["hill_climbing", "simulated_annealing", "genetic"])
def test_random_searches_find_planted_features_among_many(name):
    X, y = signal_data(n=300, p=30)  # 142,506 subsets, of which they judge about 1,000
    assert set(fsdask.select(name, X, y, k=5, **SEPARATION).features) == set(range(5))


def test_annealing_leaves_a_local_best_that_holds_hill_climbing():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X = rng.normal(size=(200, 6))
    X[:, :2] += 0.6 * y[:, np.newaxis]
    X[:, 4] *= 10
    X[:, 5] = X[:, 4] + y + 0.5 * rng.normal(size=200)  # 4 and 5 tell something only together
    assert best_subset(X, y, 2) == {4, 5}

    def successes(name, **params):
        runs = (fsdask.select(name, X, y, k=2, seed=s, **SEPARATION, **params) for s in range(12))
        return sum(set(run.features) == {4, 5} for run in runs)

    assert (
        successes("hill_climbing", steps=200)
        < successes("simulated_annealing", temperature=1.0)
        == 12
    )


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_sequential_searches_equal_scikit_learns(direction):
    X, y = correlated_data(1, p=7)

    def scorer(model, rows, labels):
        return separation(rows, labels, range(rows.shape[1]))

    everything = [(np.arange(40), np.arange(40))]
    options = {"n_features_to_select": 3, "direction": direction, "cv": everything}
    theirs = SequentialFeatureSelector(GaussianNB(), scoring=scorer, **options).fit(X, y)
    ours = fsdask.select(direction, X, y, k=3, **SEPARATION).features
    assert sorted(ours) == theirs.get_support(indices=True).tolist()


@pytest.mark.parametrize("seed", range(4))
def test_bidirectional_never_undoes_a_step(seed):
    X, y = correlated_data(seed)
    added, left = [], set(range(9))
    while left - set(added):
        added.append(max(left - set(added), key=lambda f: separation(X, y, [*added, f])))
        if left - set(added):
            left.remove(max(left - set(added), key=lambda f: separation(X, y, left - {f})))
    assert fsdask.select("bidirectional", X, y, k=9, **SEPARATION).features.tolist() == added


@pytest.mark.parametrize("name", ["forward", "backward", "bidirectional", "beam"])
def test_patience_stops_a_search_that_no_longer_gains(name):
    X, y = signal_data(n=600, p=12)
    chosen = fsdask.select(name, X, y, k=10, patience=2, tolerance=0.08, **SEPARATION)
    assert sorted(chosen.features) == list(range(5))


def test_forward_search_on_the_merit_of_cfs_is_cfs():
    X, y = signal_data(n=200, p=12, classes=3)
    searched = fsdask.select("forward", X, y, k=12, criterion="cfs", patience=1).features
    assert searched.tolist() == fsdask.select("cfs", X, y, k=12).features.tolist()


@pytest.mark.parametrize("metric", ["accuracy", "error", "f1", "auc"])
def test_cross_validation_scores_the_pooled_predictions(metric):
    X, y = signal_data(p=6)
    method = "predict_proba" if metric == "auc" else "predict"
    out = cross_val_predict(GaussianNB(), X[:, [0, 5]], y, cv=LeaveOneOut(), method=method)
    expected = {
        "accuracy": lambda: np.mean(out == y),
        "error": lambda: -np.mean(out != y),
        "f1": lambda: f1_score(y, out, pos_label=0),
        "auc": lambda: roc_auc_score(y, out[:, 1]),
    }[metric]()
    classifier = Model(find_model(GaussianNB(), None), {})
    positive = 0 if metric == "f1" else None
    judge = criteria.cross_validation(training_of(X, y), classifier, metric, positive, 30, seed=0)
    assert judge(np.array([0, 5])) == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["error", "fpr"])
def test_an_error_rate_is_minimised(metric):
    X, y = signal_data(p=8)
    X[:, 6] += 20 * y
    assert fsdask.select("forward", X, y, k=1, metric=metric).features.tolist() == [6]


class Spy(ClassifierMixin, BaseEstimator):
    """Fails if it is tested on a value that it was trained on."""

    def fit(self, X, y):
        self.seen_ = X[:, 0]
        return self

    def predict(self, X):
        assert not np.isin(X[:, 0], self.seen_).any()
        return np.zeros(len(X), dtype=int)


def test_groups_and_copies_never_straddle_an_inner_split():
    together = np.repeat(np.arange(10), 3)
    X, y = together[:, np.newaxis] + np.array([0.0, 0.5]), together % 2
    for key in ("sample_groups", "row_ids"):
        chosen = selection_by("forward", training_of(X, y, **{key: together}), 1, classifier=Spy())
        assert len(chosen.features) == 1
    with pytest.raises(AssertionError):
        selection_by("forward", training_of(X, y), 1, classifier=Spy())


def test_a_search_past_its_budget_is_refused_at_planning():
    with pytest.raises(fsdask.StudyError, match=r"exhaustive on 'd'.*658,008 subsets.*a filter"):
        small_study(algorithms=["exhaustive"])
    steps = [{"selector": "f_statistic", "k": 12}, "exhaustive"]
    small_study(algorithms={"chain": {"params": {"steps": steps}}})
    filtered = {"data": signal_data()[0], "y": signal_data()[1]}
    filtered["preprocess"] = [{"step": "variance_filter", "keep": 12}]
    small_study(algorithms=["exhaustive"], datasets={"d": filtered})
    steps[0]["k"] = 39
    with pytest.raises(fsdask.StudyError, match="5 of 39 features"):
        small_study(algorithms={"chain": {"params": {"steps": steps}}})


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("branch_and_bound", {"criterion": "cross_validation"}, "could prune the best subset"),
        ("forward", {"criterion": "cfs", "metric": "mcc"}, "'metric' does not apply"),
        ("forward", {"criterion": "cfs", "classifier": "svm"}, "'classifier' does not apply"),
        ("forward", {"metric": "acuracy"}, "Did you mean 'accuracy'"),
        ("forward", {"classifier": "svn"}, "Did you mean 'svm'"),
        ("forward", {"classifier": {"classifier": "svm", "C": 2}}, "Parameters go in params"),
        ("forward", {"tolerance": 0.1}, "Set 'patience' too"),
        ("forward", {"metric": "f1", "positive": "ill"}, "unknown positive class 'ill'"),
        ("exhaustive", {"patience": 1}, "unknown parameter 'patience'"),
    ],
)
def test_mistakes_are_named(name, params, message):
    with pytest.raises(fsdask.StudyError, match=message):
        fsdask.select(name, *signal_data(p=6), k=2, **params)


def test_a_search_does_not_guess_at_the_datasets_positive_class():
    X, y = signal_data(p=6)
    datasets = {"d": {"data": X, "y": y, "positive": "0"}}
    for params, message in (
        ({}, 'Add positive = "0"'),
        ({"positive": 2}, "unknown positive class"),
    ):
        steps = ["cfs", {"selector": "forward", "params": {"metric": "f1"} | params}]
        with pytest.raises(fsdask.StudyError, match=message):
            small_study(datasets=datasets, algorithms={"chain": {"params": {"steps": steps}}})
