"""scikit-learn objects, groups and entry points as plug-ins; and our selectors in a pipeline."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import (
    RFE,
    RFECV,
    SelectFromModel,
    SelectKBest,
    VarianceThreshold,
    f_classif,
    mutual_info_classif,
)
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import selection_by, signal_data, small_study, stored, training_of

import fsdask
from fsdask.user_code import code_hash

X, y = signal_data(n=60, p=15, classes=3)


def top(weights, k):
    return np.argsort(-weights)[:k]


def test_coefficients_count_over_all_classes_and_follow_a_pipeline():
    data = X * np.arange(1, 16)
    model = make_pipeline(SelectKBest(k=9), StandardScaler(), LogisticRegression())
    chosen = fsdask.select(model, data, y, k=4, logisticregression__C=0.1)
    model.set_params(logisticregression__C=0.1).fit(data, y)
    kept = model[0].get_support(indices=True)
    assert_array_equal(chosen.features, kept[top(np.linalg.norm(model[-1].coef_, axis=0), 4)])


def test_a_regressor_does_not_take_classes_for_quantities():
    expected = np.linalg.norm(LinearRegression().fit(X, np.eye(3)[y]).coef_, axis=0)
    assert_allclose(fsdask.select(LinearRegression, X, y, k=3).weights, expected)


def test_zero_coefficients_are_not_selected():
    kept = np.flatnonzero(Lasso(0.15).fit(X, y > 0).coef_)
    assert 0 < len(kept) < 10
    assert sorted(fsdask.select(Lasso(0.15), X, y > 0, k=10).features) == kept.tolist()


def test_importances_repeat_under_one_seed():
    first, again, other = (
        fsdask.select(ExtraTreesClassifier(10), X, y, k=5, seed=seed).weights for seed in (0, 0, 1)
    )
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_selectors_get_k_unless_the_user_has_set_it():
    assert_array_equal(fsdask.select(SelectKBest, X, y, k=12).features, top(f_classif(X, y)[0], 12))
    for model in (RFE(LogisticRegression()), SelectFromModel(LogisticRegression(), threshold=0)):
        size = "n_features_to_select" if isinstance(model, RFE) else "max_features"
        chosen = fsdask.select(model, X, y, k=3).features
        expected = model.set_params(**{size: 3}).fit(X, y).get_support(indices=True)
        assert sorted(chosen) == expected.tolist()
        assert sorted(fsdask.select(model, X, y, k=9).features) == expected.tolist()


def test_an_unsupervised_selector_needs_no_labels():
    assert_array_equal(fsdask.select(VarianceThreshold(), X, k=3).features, top(X.var(axis=0), 3))


class NoPatientTwice(LogisticRegression):
    def fit(self, X, y):
        self.seen_ = X[:, 0]
        return super().fit(X, y)

    def predict(self, X):
        assert not np.isin(X[:, 0], self.seen_).any()
        return super().predict(X)


@pytest.mark.parametrize("key", ["sample_groups", "row_ids"])
@pytest.mark.parametrize("cv", [3, StratifiedKFold(3)])
def test_inner_folds_keep_groups_and_copies_together(key, cv):
    patients = np.arange(60) % 30
    training = training_of(X[patients, :3], y, **{key: patients})
    for model in (
        RFECV(NoPatientTwice(), cv=cv),
        make_pipeline(RFECV(NoPatientTwice(), cv=cv), SelectKBest()),
    ):
        assert len(selection_by(model, training, 2).features)
    with pytest.raises(AssertionError):
        selection_by(RFECV(NoPatientTwice(), cv=cv), training_of(X[patients, :3], y), 2)


def test_rows_without_a_label_are_not_a_class_to_select_k_best():
    data, hidden = X.copy(), np.arange(60) >= 30
    data[hidden, 9] += 50
    expected = top(f_classif(X[:30], y[:30])[0], 3)
    assert_array_equal(
        fsdask.select(SelectKBest(), data, np.where(hidden, None, y), k=3).features, expected
    )


def test_class_weights_go_by_the_classes_own_names():
    model = LogisticRegression(class_weight={1: 50})
    actual = fsdask.select(model, X, y + 1, k=3).weights
    assert_allclose(actual, np.linalg.norm(model.fit(X, y + 1).coef_, axis=0))


def test_an_estimator_sees_categories_not_codes():
    data = X.copy()
    data[:, 9] = np.where(y == 1, 1, 2 * (np.arange(60) // 3 % 2))  # a mean of 1 in every class
    training = training_of(data, y, categorical=np.arange(15) == 9)
    assert selection_by(LogisticRegression(), training, 1).features.tolist() == [9]


def test_a_score_function_gets_the_seed_and_a_function_may_do_without_labels():
    first, again = (
        fsdask.select(SelectKBest(mutual_info_classif), X.round(), y, k=3) for _ in "ab"
    )
    assert_array_equal(first.weights, again.weights)
    spread = {"selector": lambda X, y: X.std(axis=0), "supervised": False}
    assert_array_equal(fsdask.select(spread, X, k=3).features, top(X.std(axis=0), 3))


@pytest.mark.parametrize(
    ("model", "params", "message"),
    [
        (KNeighborsClassifier(), {}, "KNeighborsClassifier has no get_support, coef_"),
        (make_pipeline(PCA(3), LogisticRegression()), {}, "make new columns"),
        (LogisticRegression, {"C": -1}, "'C' parameter"),
        (LogisticRegression, {"c": 1}, "Did you mean 'C'"),
        (SelectFromModel(Lasso()), {}, "would take 3 classes for quantities"),
        (RFE, {}, "needs arguments"),
    ],
)
def test_mistakes_name_the_estimator(model, params, message):
    with pytest.raises(fsdask.StudyError, match=message):
        fsdask.select(model, X, y, k=2, **params)


def test_a_function_may_return_groups_but_not_the_tuple_of_np_where():
    chosen = fsdask.select(lambda X, y: [[4, 2], np.array([7]), (0, 1, 3)], X, y, k=2)
    assert chosen.features.tolist() == [4, 7]
    assert [group.tolist() for group in chosen.groups] == [[4, 2], [7]]
    with pytest.raises(fsdask.StudyError, match="returned a tuple"):
        fsdask.select(lambda X, y: np.where(X[0] > 0), X, y, k=2)


PACKAGE = """
from gap_kit.parts import gap
def biggest_gap(X, y, sign=1):
    return sign * gap(X, y)
"""
NOTEBOOK_CELL = """
def pairs(X, y, k, rng, start=0):
    return [[start + 2 * i, start + 2 * i + 1] for i in range(k)]
"""


def test_every_kind_of_plugin_runs_on_workers_that_lack_it(client, tmp_path, monkeypatch):
    site = tmp_path / "site-packages"
    for name, text in {
        "gap_kit/__init__.py": PACKAGE,
        "gap_kit/parts.py": "def gap(X, y):\n    return X[y == 1].mean(0) - X[y == 0].mean(0)\n",
        "gap_kit-1.dist-info/METADATA": "Name: gap-kit\nVersion: 1\n",
        "gap_kit-1.dist-info/entry_points.txt": "[fsdask.selectors]\ngap = gap_kit:biggest_gap\n",
    }.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr(code_hash, "_LIBRARY_FOLDERS", [*code_hash._LIBRARY_FOLDERS, site])
    exec(NOTEBOOK_CELL, notebook := {"__name__": "__main__"})
    algorithms = {
        "gap": {"grid": {"sign": [1, -1]}},
        "pairs": {"selector": notebook["pairs"], "params": {"start": 3}},
        "ridge": {"selector": "sklearn.linear_model:RidgeClassifier", "grid": {"alpha": [1e9]}},
        "chain": {"params": {"steps": [{"selector": "gap", "k": 2}, "f_statistic"]}},
    }
    study = small_study(algorithms=algorithms, k=[2], resampling={"repeats": 1})
    for name in ("gap_kit", "gap_kit.parts"):
        del sys.modules[name]
    results = fsdask.run(study, tmp_path / "archive", client, progress=False)

    data, labels = signal_data()
    gap = data[labels == 1].mean(axis=0) - data[labels == 0].mean(axis=0)
    chosen = stored(tmp_path / "archive")["reference"].squeeze().values.tolist()
    assert chosen[:4] == [[*top(gap, 2)], [*top(-gap, 2)], [3, 5], [*top(abs(gap), 2)]]
    assert set(chosen[4]) == set(chosen[0])
    assert results.stability("sim_m_id", algorithm="pairs").item() == 1


def test_a_selector_in_a_pipeline_equals_scikit_learns_own():
    frame, labels = load_wine(return_X_y=True, as_frame=True)
    ours, theirs = (
        make_pipeline(first, KNeighborsClassifier())
        for first in (fsdask.FeatureSelector("f_statistic", k=3), SelectKBest(k=3))
    )
    assert_array_equal(cross_val_score(ours, frame, labels), cross_val_score(theirs, frame, labels))
    names = (each.fit(frame, labels)[0].get_feature_names_out() for each in (ours, theirs))
    assert_array_equal(*names)


def test_a_grid_search_reaches_the_selectors_parameters():
    pipeline = make_pipeline(fsdask.FeatureSelector("relieff", k=2), KNeighborsClassifier())
    search = GridSearchCV(pipeline, {"featureselector__params__neighbors": [3]}, cv=2).fit(X, y)
    expected = fsdask.select("relieff", X, y, k=2, neighbors=3).weights
    assert_array_equal(search.best_estimator_[0].selection_.weights, expected)


def test_the_transformer_takes_a_marker_for_rows_without_a_label():
    hidden = np.arange(60) >= 20
    model = fsdask.FeatureSelector("lsdf", unlabelled=-1).fit(X, np.where(hidden, -1, y))
    expected = fsdask.select("lsdf", X, np.where(hidden, None, y), k=10).weights
    assert_array_equal(model.selection_.weights, expected)
