"""Echoes of a covariate add nothing and are no discoveries, while real signal is found."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fsdask
from fsdask.analysis.comparison.added_value import added_value_tests
from fsdask.report.text.comparison import as_text
from fsdask.study.permutations import Shuffler

N = 150
RNG = np.random.default_rng(0)
AGE = RNG.normal(size=N)
Y = (RNG.logistic(size=N) < 1.3 * AGE - 1.8).astype(int)  # a class so rare that an SVM ignores it
ECHOES = RNG.normal(size=(N, 60)) + np.outer(AGE, 2 * (np.arange(60) >= 30))
REAL = ECHOES + np.outer(Y, 2 * (np.arange(60) < 3))


@pytest.fixture(scope="module")
def results(run):
    adjusted = {"y": Y, "covariates": {"age": AGE}}
    return run(
        datasets={
            "echoes": {"data": ECHOES, **adjusted},
            "real": {"data": REAL, **adjusted, "preprocess": ["standardise"]},
            "plain": {"data": ECHOES[:60], "y": Y[:60], "resampling": {"repeats": 1, "folds": 2}},
        },
        k=[3],
        classifiers=["svm"],
        permutations=19,
    )


def test_only_real_signal_adds_value(results):
    comparison = results.compare()
    table = comparison.added_value.set_index("dataset")
    assert table["verdict"].to_dict() == {"echoes": "not significant", "real": "adds"}
    findings = {each.partition(":")[0]: each for each in comparison.findings}
    assert "no algorithm adds significantly" in findings["echoes"]
    assert "With svm, f_statistic (+0." in findings["real"]
    assert "covariates" not in findings["plain"]
    assert "--table added_value" in as_text(comparison)
    assert table.equals(
        results.compare(baseline="covariates_only").added_value.set_index("dataset")
    )

    stored = results.to_xarray("real")
    splits = [stored[name].to_numpy().reshape(6, -1) for name in ("train_rows", "test_rows")]
    aucs = []
    for train, test in zip(*splits, strict=True):
        train, test = train[train >= 0], test[test >= 0]
        model = make_pipeline(StandardScaler(), LogisticRegression()).fit(
            AGE[train, None], Y[train]
        )
        aucs.append(roc_auc_score(Y[test], model.decision_function(AGE[test, None])))
    own = results.score("auc", dataset="real", algorithm="f_statistic", positive="1").item()
    assert_allclose(table.loc["real", ["auc", "covariates_auc"]].tolist(), [own, np.mean(aucs)])


def test_a_finding_warns_that_features_may_fill_gaps(run):
    age = np.where(np.arange(N) < 7, np.nan, AGE)
    results = run(datasets={"d": {"data": REAL, "y": Y, "covariates": {"age": age}}}, k=[3])
    [finding] = results.compare().findings
    assert (
        "to that. Features may partly be making up for the gaps in age (7 of the samples)."
        in finding
    )


def test_a_poor_model_of_the_covariates_does_not_make_value():
    rng = np.random.default_rng(0)
    good, poor, own = rng.normal([[0.8], [0.4], [0.8]], 0.02, size=(3, 30))
    table = added_value_tests(own.reshape(1, 30, 1), {"svm": poor, "linear": good}, 0.5, 100, 0.05)
    assert (table["covariates_model"][0], table["verdict"][0]) == ("linear", "not significant")
    table = added_value_tests(own.reshape(1, 30, 1) - 0.3, {"svm": poor}, 0.5, 100, 0.05)
    assert (table["covariates_model"][0], table["verdict"][0]) == ("guessing", "not significant")


def test_only_real_signal_beats_the_null(results):
    assert not (results.features("echoes", k=3)["fdr"] <= 0.1).any()
    table = results.features("real", k=3)
    assert sorted(table.index[table["fdr"] <= 0.1]) == ["x0", "x1", "x2"]
    null = results.null("auc_ovr", dataset=["echoes", "real"]).squeeze()
    assert null["p_value"].sel(dataset="echoes") > 0.05 >= null["p_value"].sel(dataset="real")
    assert (null["null_mean"] > 0.6).all()


@pytest.mark.parametrize(("dataset", "X"), [("echoes", ECHOES), ("real", REAL)])
def test_effects_are_adjusted(results, dataset, X):
    table = results.features(dataset, k=3).loc[[f"x{j}" for j in range(60)]]
    gap = LinearRegression().fit(np.column_stack([Y, AGE]), rankdata(X, axis=0)).coef_[:, 0]
    assert_allclose(table["effect"], np.minimum(2 * np.abs(gap) / N, 1), atol=1e-9)
    assert_array_equal(table["direction"] == "higher in 1", gap > 0)
    assert "adjusted for age" in table.attrs["verdict"]


def test_the_covariates_alone_are_scored_but_are_no_selector(results, tmp_path):
    alone = results.accuracy(algorithm="covariates_only").squeeze()
    assert alone.notnull().to_numpy().tolist() == [True, True, False]
    assert results.stability("nogueira")["algorithm"].to_numpy().tolist() == ["f_statistic"]
    assert results.stability("hamming", algorithm="covariates_only").isnull().all()
    with pytest.raises(fsdask.QueryError, match="selects no features"):
        results.features("real", "covariates_only", k=3)
    assert "covariates_only" not in as_text(results.compare())
    legend = fsdask.plot(results, "accuracy", dataset="real").axes[0].get_legend()
    assert "covariates alone" in [each.get_text() for each in legend.get_texts()]

    fsdask.write_report(results, tmp_path / "report.html", measure="nogueira")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "In echoes and real, we adjusted for age." in page
    assert "In selecting, f_statistic used a partial F." in page
    assert "In echoes and real, added value was tested" in page
    assert "covariates_only" not in page


def test_shuffles_keep_a_curved_risk_and_keep_to_groups_and_batches():
    rng = np.random.default_rng(1)
    age, batch = rng.normal(size=200), np.arange(200) % 2
    y = (rng.logistic(size=200) < 2 * (age**2 - 1) + batch).astype(int)
    twice = np.arange(200).repeat(2)
    known = {"groups": twice, "batch": batch[twice], "covariates": {"age": age[twice]}}
    data = fsdask.load_dataset(rng.normal(size=(400, 2)), [None, None, *y[twice][2:]], **known)
    shuffler = Shuffler(data)
    for number in range(5):
        new, again = shuffler.permuted(0, number).y.reshape(200, 2).T
        assert_array_equal(new, again)
        assert new[0] == -1
        assert_array_equal(np.bincount(batch[1:], new[1:]), np.bincount(batch[1:], y[1:]))
        assert np.mean(new != y) > 0.15
        assert abs(roc_auc_score(new[1:], age[1:] ** 2) - roc_auc_score(y, age**2)) < 0.03


def test_a_seed_gives_these_shuffles_in_every_release():
    y = [0, 0, 1, 0, 0, 0, 1, 0, 1, 0, 1, 1, 0, 1, 1, 1]
    covariates = {"age": np.arange(16), "site": [*"ab"] * 8}
    shuffler = Shuffler(fsdask.load_dataset(np.eye(16), y, covariates=covariates))
    shuffles = ["".join(map(str, shuffler.permuted(0, number).y)) for number in range(2)]
    assert shuffles == ["0000001110110111", "0000101010111101"]
