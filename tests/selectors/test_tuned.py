"""The selector `tuned`: its scores, its choice, its inner folds and its mistakes."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer, precision_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from support import selection_by, signal_data, small_study, training_of

import fsdask
from fsdask.selectors import SELECTORS, Algorithm
from fsdask.selectors.core.members import Member
from fsdask.selectors.meta import tuning
from fsdask.selectors.meta.inner_folds import inner_folds

BOTH = ["random", "f_statistic"]


def checked(**params):
    return Algorithm.checked(SELECTORS["tuned"], params)


def spread(X, y):
    return X.var(axis=0)


def columns(X, y, which=()):
    return list(which)


def fixed(*which):
    return {"selector": columns, "params": {"which": which}}


@pytest.fixture
def inside(monkeypatch):
    """The inner folds and the candidates' scores of the latest selection."""
    seen = {}

    def watch(name):
        real = getattr(tuning, name)

        def watched(*arguments):
            seen[name] = real(*arguments)
            return seen[name]

        monkeypatch.setattr(tuning, name, watched)

    watch("inner_folds")
    watch("mean_merits")
    return seen


FIRST_PRECISION = make_scorer(precision_score, pos_label=0, zero_division=0)


@pytest.mark.parametrize(
    ("classes", "params", "model", "scoring", "offset"),
    [
        (2, {}, SVC(kernel="linear", tol=1e-8), "roc_auc", 0),
        (2, {"metric": "error"}, SVC(kernel="linear", tol=1e-8), "accuracy", -1),
        (3, {"classifier": "naive_bayes"}, GaussianNB(), "roc_auc_ovr", 0),
        (3, {"classifier": "naive_bayes", "metric": "f1"}, GaussianNB(), "f1_macro", 0),
        (2, {"classifier": "naive_bayes", "metric": "f1"}, GaussianNB(), "f1", 0),
        (
            2,
            {"classifier": "naive_bayes", "metric": "ppv", "positive": 0},
            GaussianNB(),
            FIRST_PRECISION,
            0,
        ),
    ],
)
def test_it_agrees_with_a_grid_search_on_the_same_folds(
    inside, classes, params, model, scoring, offset
):
    X, y = signal_data(n=63, p=60, classes=classes)
    X[:, :5] -= 0.4 * y[:, np.newaxis]
    sizes = [2, 4, 12]  # on one noise feature an SVM's weight can be 0, and its sign rounding
    members = ["f_statistic", "variance"]
    chosen = fsdask.select("tuned", X, y, k=12, members=members, grid={"k": sizes}, **params)

    pipeline = Pipeline([("best", SelectKBest()), ("scale", MinMaxScaler()), ("model", model)])
    grid = [{"best__score_func": [each], "best__k": sizes} for each in (f_classif, spread)]
    folds = [(each.train, each.test) for each in inside["inner_folds"]]
    search = GridSearchCV(pipeline, grid, scoring=scoring, cv=folds).fit(X, y)
    expected = search.cv_results_["mean_test_score"]
    assert len(folds) == 5
    assert_allclose(inside["mean_merits"], expected + offset, atol=1e-9)
    assert chosen.choice == search.best_index_
    assert set(chosen.features) == set(search.best_estimator_["best"].get_support(indices=True))


def test_on_noise_the_test_rows_score_chance_though_the_inner_winner_does_not(inside):
    y = np.arange(40) % 2
    outer, inner = [], []
    for seed in range(25):
        X = np.random.default_rng(seed).normal(size=(40, 100))
        for train, test in StratifiedKFold(2).split(X, y):
            keywords = {"members": BOTH, "grid": {"k": [1, 3, 9]}, "folds": 3, "seed": seed}
            features = fsdask.select("tuned", X[train], y[train], k=9, **keywords).features
            model = SVC(kernel="linear").fit(X[train][:, features], y[train])
            outer.append(roc_auc_score(y[test], model.decision_function(X[test][:, features])))
            inner.append(inside["mean_merits"].max())
    assert abs(np.mean(outer) - 0.5) < 0.06  # three standard errors
    assert 0.6 < np.mean(inner) < 0.8  # selecting outside the inner folds would give over 0.9


@pytest.mark.parametrize("signal", ["mean", "interaction"])
def test_it_picks_the_member_that_suits_the_data(signal):
    members = ["variance", "f_statistic", "relieff"] if signal == "interaction" else BOTH
    for seed in range(4):
        X = np.random.default_rng(seed).uniform(-1, 1, size=(150, 15))
        if signal == "interaction":
            X[:, 2:] *= 2
            y, classifier = X[:, 0] * X[:, 1] > 0, "1nn"
        else:
            y, classifier = X[:, 0] + X[:, 1] > 1, "svm"  # one row in eight
        chosen = fsdask.select("tuned", X, y, k=2, members=members, classifier=classifier)
        assert chosen.choice == len(members) - 1
        assert set(chosen.features) == {0, 1}


def test_ties_fall_at_random_and_the_order_of_the_members_changes_nothing():
    X, y = signal_data(p=8)
    alike = ["f_statistic", "fisher_score", "t_test"]  # one ranking, for two equal classes
    winners = []
    for seed in range(30):
        names = [
            members[fsdask.select("tuned", X, y, k=2, seed=seed, members=members, folds=2).choice]
            for members in (alike, alike[::-1])
        ]
        assert names[0] == names[1]
        winners.append(names[0])
    assert min(Counter(winners)[name] for name in alike) >= 4


def test_groups_and_copies_never_straddle_and_unlabelled_rows_are_never_tested():
    rng = np.random.default_rng(0)
    for seed in range(30):
        rows = rng.integers(60, size=60)
        X, y = signal_data(n=60, p=3, classes=3)
        y[rng.random(60) < 0.2] = -1
        groups = rng.integers(20, size=60)[rows] if seed % 2 else None
        training = training_of(X[rows], y[rows], row_ids=rows, sample_groups=groups)
        together = rows if groups is None else groups
        folds = inner_folds(training, 4, None, seed)
        for fold in folds:
            assert not set(together[fold.train]) & set(together[fold.test])
            assert set(np.flatnonzero(~np.isin(together, together[fold.test]))) == set(fold.train)
        tested = np.sort(np.concatenate([fold.test for fold in folds]))
        assert_array_equal(tested, np.flatnonzero(y[rows] >= 0))


def test_members_see_only_the_inner_training_rows_and_then_all(inside, monkeypatch):
    seen = []
    select = Member.select

    def watched(member, training, k, rng):
        seen.append(training.row_ids)
        return select(member, training, k, rng)

    monkeypatch.setattr(Member, "select", watched)
    X, y = signal_data(p=4)
    y[:4] = -1
    selection_by("tuned", training_of(X, y), 2, members=["lsdf"])
    expected = [*(fold.train for fold in inside["inner_folds"]), np.arange(30)]
    assert [each.tolist() for each in seen] == [each.tolist() for each in expected]
    assert all({0, 1, 2, 3} <= set(each) for each in seen)


@pytest.mark.parametrize(
    ("sizes", "n_folds"), [((28, 2), 2), ((26, 4), 4), ((15, 14, 1), 5), ((14, 13, 2, 1), 5)]
)
@pytest.mark.parametrize(
    "metric", ["auc_ovr", "auc_ovo", "balanced_accuracy", "mcc", "f1", "pr_auc"]
)
def test_rare_classes_leave_the_scores_defined(inside, sizes, n_folds, metric):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(0).normal(size=(30, 4))
    X[:, 0] += 50 * y
    members = [fixed(1), fixed(0)]
    chosen = fsdask.select("tuned", X, y, k=1, members=members, metric=metric, classifier="1nn")
    assert len(inside["inner_folds"]) == n_folds
    assert chosen.choice == 1
    assert inside["mean_merits"][1] == pytest.approx(1)


def test_rows_that_cannot_be_split_again_are_refused():
    X, y = signal_data(p=4, classes=3)
    one_each = training_of(X, y, sample_groups=y)
    with pytest.raises(fsdask.DataError, match="two classes with two samples or groups each"):
        selection_by("tuned", one_each, 2, members=BOTH)
    without = training_of(X, y).of_rows(y < 2)
    with pytest.raises(fsdask.DataError, match="no training row has the positive class '2'"):
        selection_by("tuned", without, 2, members=BOTH, metric="auc", positive=2)


def test_selecting_nothing_scores_as_a_guess_and_gives_way_to_the_next_best(inside):
    X, y = signal_data(p=8)
    assert fsdask.select("tuned", X, y, k=2, members=[fixed(), fixed(0, 1)]).choice == 1
    assert inside["mean_merits"][0] == 0.5

    def only_within(X, y):
        return [0, 1] if len(y) < 30 else []

    chosen = fsdask.select("tuned", X, y, k=2, members=[only_within, fixed(7)])
    assert inside["mean_merits"].argmax() == 0
    assert (chosen.choice, chosen.features.tolist()) == (1, [7])
    chosen = fsdask.select("tuned", X, y, k=2, members=[fixed(), only_within])
    assert (chosen.choice, chosen.features.tolist()) == (1, [])


def test_an_undefined_metric_counts_as_the_worst(inside):
    X, _ = signal_data(p=4)
    y = np.arange(30) < 10
    fsdask.select("tuned", X, y, k=2, members=[fixed(), fixed(0)], metric="ppv")
    assert inside["mean_merits"][0] == 0


def test_a_metric_of_probabilities_takes_rare_classes_but_needs_probabilities(inside):
    y = np.repeat(np.arange(4), (14, 13, 2, 1))
    X = np.random.default_rng(0).normal(size=(30, 2))
    X[:, 0] += 50 * y
    params = {"k": 1, "members": [fixed(1), fixed(), fixed(0)], "metric": "brier"}
    assert fsdask.select("tuned", X, y, classifier="naive_bayes", **params).choice == 2
    with pytest.raises(fsdask.StudyError, match="cannot measure brier on its classifier's scores"):
        fsdask.select("tuned", X, y, **params)
    with pytest.raises(fsdask.StudyError, match="cannot put models in order"):
        checked(members=BOTH, metric="calibration_slope")


def test_a_member_with_its_own_k_is_judged_and_cut_at_the_smaller_k(inside):
    X, y = signal_data()
    params = {"members": ["f_statistic"], "grid": {"k": [1, 3, 9]}}
    assert len(fsdask.select("tuned", X, y, k=3, **params).features) == 3
    one, three, nine = inside["mean_merits"]
    assert one != three == nine
    assert checked(**params).most == 9
    assert checked(members=["random", {"selector": "f_statistic", "k": 3}]).most is None


def test_the_classifier_gets_categories_as_levels_from_dense_and_sparse_data(inside):
    X, y = signal_data(n=60, p=3)
    X[:, 2] = np.where(y == 1, 1, 2 * (np.arange(60) // 2 % 2))  # no line parts the codes
    for matrix in (X, sparse.csr_array(X)):
        training = training_of(matrix, y, categorical=np.arange(3) == 2)
        assert selection_by("tuned", training, 1, members=[fixed(0), fixed(2)]).choice == 1
        assert inside["mean_merits"][1] == 1


def test_the_classifier_gets_the_covariates_beside_the_features(inside):
    rng = np.random.default_rng(0)
    X, age = rng.normal(size=(120, 3)), rng.normal(size=(120, 1))
    y = (2 * age[:, 0] + X[:, 1] + 0.3 * rng.normal(size=120) > 0).astype(int)
    X[:, 0] = age[:, 0] + 0.1 * X[:, 0]  # the best alone, but it only echoes the age
    subsets = [(0,), (1,), ()]
    params = {"members": [fixed(*each) for each in subsets], "classifier": "logistic"}
    assert selection_by("tuned", training_of(X, y), 1, **params).choice == 0
    assert selection_by("tuned", training_of(X, y, covariates=age), 1, **params).choice == 1

    folds = [(each.train, each.test) for each in inside["inner_folds"]]
    model = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-8))
    expected = [
        cross_val_score(model, np.hstack([X[:, each], age]), y, scoring="roc_auc", cv=folds).mean()
        for each in map(list, subsets)
    ]
    assert_allclose(inside["mean_merits"], expected)


def test_the_covariates_alone_may_win():
    X, y = signal_data(p=25)
    X[:, :5] -= y[:, np.newaxis]
    training = training_of(X, y, covariates=y[:, np.newaxis] + 0.1 * X[:, :1])
    members = [fixed(*range(1, 25)), "covariates_only"]
    chosen = selection_by("tuned", training, 24, members=members, classifier="1nn")
    assert (chosen.choice, len(chosen.features)) == (1, 0)


def test_a_grid_is_the_list_of_its_points():
    members = ["relieff", {"selector": "relieff", "params": {"neighbors": 7}}, "f_statistic"]
    listed = [{"selector": "relieff", "params": {"neighbors": n}} for n in (3, 4, 7)]
    as_grid = checked(members=members, grid={"neighbors": range(3, 5)})
    assert as_grid.definition == checked(members=[*listed, "f_statistic"]).definition


def test_a_grid_may_vary_an_estimator():
    X, y = signal_data()
    grid = {"C": [1e-4, 1.0]}
    model = SVC(kernel="linear")
    chosen = fsdask.select("tuned", X, y, k=3, members=[model], grid=grid)
    expected = SVC(kernel="linear", C=grid["C"][chosen.choice])
    assert_array_equal(chosen.features, fsdask.select(expected, X, y, k=3).features)


def test_inside_another_selector_it_chooses_but_records_nothing():
    X, y = signal_data()
    X[:, :2] += 3 * y[:, np.newaxis]
    inner = {"selector": "tuned", "params": {"members": BOTH, "folds": 2}}
    for name, params in [
        ("chain", {"steps": [inner]}),
        ("chain", {"steps": [inner | {"k": 2}, "variance"]}),
        ("ensemble", {"members": [inner], "resamples": 3}),
    ]:
        chosen = fsdask.select(name, X, y, k=2, **params)
        assert (set(chosen.features), chosen.choice) == ({0, 1}, None)
    assert fsdask.select("tuned", X, y, k=2, members=[inner, fixed(9)]).choice == 0


def test_the_error_bound_of_the_winner_is_not_passed_on():
    X, y = signal_data()
    params = {"base": {"selector": "f_statistic", "k": 5}, "pairs": 2}
    member = {"selector": "stability_selection", "params": params}
    chosen = fsdask.select("tuned", X, y, k=5, members=[member], folds=2)
    assert len(chosen.features)
    assert chosen.error_bound is None


def test_a_failure_in_an_inner_fold_names_the_member():
    X, _ = signal_data(p=6)
    with pytest.raises(fsdask.DataError, match="stability_selection, in an inner fold of tuned"):
        fsdask.select("tuned", X, np.arange(30) < 2, k=2, members=["stability_selection"])


MANY_ROUNDS = {"selector": "ensemble", "params": {"members": ["random_forest"], "resamples": 10**4}}


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"members": None}, "should be a list of selectors"),
        ({"members": ["releif"], "grid": {"k": [1]}}, "number 1: unknown selector 'releif'"),
        ({"grid": {"neighbours": [1]}}, "grid: unknown parameter 'neighbours'. Did you mean"),
        ({"grid": {"neighbors": 3}}, "grid.neighbors = 3, but it should be a list"),
        ({"grid": {"neighbors": [0, 1]}}, "neighbors = 0, but it should be greater"),
        ({"grid": {"k": [0]}}, "k = 0, but"),
        ({"grid": [1, 2]}, "should be a table"),
        ({"grid": {"neighbors": [3, 3]}}, "candidates 1 and 2 are the same relieff"),
        ({"members": [{"selector": "mrmr", "k": 2}], "grid": {"k": [1]}}, "both a fixed value"),
        ({"grid": {"neighbors": range(1, 1002)}}, "1,001 candidates or more, and the limit"),
        ({"members": [MANY_ROUNDS], "grid": {"k": range(1, 300)}}, "rounds, and the limit"),
        ({"members": ["relieff", "exhaustive"]}, "exhaustive may judge"),
        ({"folds": 1}, "folds = 1"),
        ({"metric": "silhouette"}, "unknown metric 'silhouette'"),
        ({"positive": 1}, "treats all classes alike"),
        ({"classifier": "kmeans"}, "predicts no class"),
    ],
)
def test_mistakes_are_named_before_the_run(params, message):
    algorithms = {"tuned": {"params": {"members": ["relieff"]} | params}}
    with pytest.raises(fsdask.StudyError, match=message):
        small_study(algorithms=algorithms)
