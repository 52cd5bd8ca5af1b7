"""Matching, warnings and validation on a cohort that the signature has not seen."""

import warnings

import numpy as np
import pandas as pd
import pytest
from report.browser import opened
from report.studies import AWKWARD
from scipy import sparse, stats
from signature.cohorts import GENES, frame_of, genes_only, loaded
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

import fsdask
from fsdask.cli import app
from fsdask.report.plotting.validation_curves import THRESHOLDS, net_benefit

OLD, NEW = frame_of(0), frame_of(1, n=150)
AWKWARD_GENES = [*AWKWARD[:4], "e", "f"]


def with_echoes(frame):
    """Genes that go with the class only through age."""
    noise = np.random.default_rng(len(frame)).normal(size=(len(frame), len(GENES)))
    frame = frame.assign(age=frame["age"] + 5 * (frame["outcome"] == "well"))
    frame[GENES] = noise + frame[["age"]].to_numpy() / 5
    return frame


@pytest.fixture(scope="module")
def results(run):
    three = frame_of(0, classes=("a", "b", "c"))
    two = {"target": "outcome", "positive": "well"}
    clinical = two | {"covariates": ["age", "sex"], "drop": ["site", "stage"]}
    datasets = {
        "genes": two | {"data": OLD[[*GENES, "stage", "outcome"]]},
        "clinical": clinical | {"data": OLD},
        "echoes": clinical | {"data": with_echoes(OLD)},
        "three": clinical | {"data": three, "positive": "a"},
        "awkward": {"data": OLD[GENES[:6]].to_numpy(), "feature_names": AWKWARD_GENES}
        | {"y": OLD["outcome"].map({"ill": "<i>", "well": "$y$"}).to_numpy(), "positive": "<i>"},
    }
    return run(datasets=datasets, k=6, classifiers=["logistic"], resampling={"repeats": 4})


@pytest.fixture(scope="module")
def signature(results):
    return results.lock("genes")


def test_features_and_categories_are_matched_by_name(signature):
    assert "stage" in signature.features
    expected = signature.predict(NEW)
    late = NEW[NEW["stage"] != "I"]  # so its codes differ from training's
    late = late.assign(stage=late["stage"].astype(str), when=pd.Timestamp(0)).iloc[::-1, ::-1]
    with warnings.catch_warnings(action="ignore", category=fsdask.FsdaskWarning):
        for data in (late, late.rename_axis("id").reset_index()):
            pd.testing.assert_frame_equal(signature.predict(data), expected.loc[late.index])


def test_sparse_data_gives_the_same(results):
    signature = results.lock("awkward")
    X, names = NEW[GENES[:6]].to_numpy(), AWKWARD_GENES
    dense, csr = (fsdask.load_dataset(e, feature_names=names) for e in (X, sparse.csr_array(X)))
    pd.testing.assert_frame_equal(signature.predict(csr), signature.predict(dense))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (
            NEW.drop(columns=["g0", "g3"]),
            r"lacks 2 of the features .*'g[03]', 'g[03]'.*features_of",
        ),
        (NEW.rename(columns={"g0": "G0"}), "It has 'G0', which may be 'g0'"),
        (NEW[GENES].T, "check the layout"),
        (NEW.assign(stage="iii"), "'c1_0' has 'iii' for 'stage', but training had only 'I', 'II'"),
        (NEW.assign(g0=np.resize(["high", "low"], 150)), "'g0' was a number in training"),
        (NEW[GENES].to_numpy(), "Give a Dataset with named features"),
    ],
)
def test_data_that_does_not_fit_is_refused(signature, data, message):
    with pytest.raises(fsdask.DataError, match=message):
        signature.predict(data)


@pytest.mark.parametrize(
    "change", [lambda X: X - 8, lambda X: 2**X, lambda X: X + 0.8, lambda X: (X - 8) / 5 + 8]
)
def test_another_scale_is_warned_of(signature, change):
    with pytest.warns(fsdask.FsdaskWarning, match="THE SCALE HAS SHIFTED"):
        signature.predict(NEW.assign(**change(NEW[GENES])))


def test_a_single_patient_on_another_scale_is_warned_of(signature):
    with pytest.warns(fsdask.FsdaskWarning, match="THE SCALE HAS SHIFTED"):
        signature.predict(NEW.assign(**NEW[GENES] - 8)[:1])


def test_one_wild_value_is_warned_of(signature):
    with pytest.warns(fsdask.FsdaskWarning, match=r"1 of 150 samples \('c1_4'\) have a .* in 'g0'"):
        signature.predict(NEW.assign(g0=NEW["g0"].mask(NEW.index == "c1_4", -99)))


def test_a_first_column_of_other_text_is_not_taken_for_ids(signature):
    new = NEW[["outcome", *signature.features]].reset_index(drop=True)
    assert signature.predict(new[:1]).index.tolist() == ["0"]
    assert signature.predict(new[:3]).index.tolist() == ["0", "1", "2"]


@pytest.mark.parametrize("n", [1, 10, 1000])
def test_other_patients_on_the_same_scale_raise_no_alarm(signature, n):
    for seed in range(2, 12):
        frame = frame_of(seed, n=n)
        with warnings.catch_warnings(action="error"):
            assert len(signature.predict(frame)) == n
            if n > 1:
                signature.predict(frame[frame["outcome"] == "well"])


def test_rescaling_undoes_any_change_of_units_and_leaves_gaps_at_the_training_value(signature):
    new = NEW.copy()
    new.iloc[0, 0] = np.nan
    moved = new.assign(**new[GENES] * np.arange(1, 31) - 100)
    by_hand = new.assign(
        **(new[GENES] - new[GENES].mean()) / new[GENES].std(ddof=0) * OLD[GENES].std(ddof=0)
        + OLD[GENES].mean()
    ).fillna({"g0": OLD["g0"].median()})
    with pytest.warns(fsdask.FsdaskWarning, match="filled in from the training data: 1, in 'g0'"):
        found = signature.predict(moved, rescale="cohort")
    pd.testing.assert_frame_equal(found, signature.predict(by_hand))
    with pytest.raises(fsdask.DataError, match="at least 5 samples"):
        signature.predict(NEW[:1], rescale="cohort")


def test_training_samples_are_known_by_their_values_or_their_ids(signature):
    again = OLD[:3].set_axis(["x", "y", "z"]).round(7)
    with pytest.warns(fsdask.FsdaskWarning, match=r"3 of 153 samples \('x', 'y', 'z'\) WERE IN"):
        signature.predict(pd.concat([NEW, again]))
    with pytest.warns(fsdask.FsdaskWarning, match=r"1 of 150 samples \('c0_7'\) have THE ID OF"):
        signature.predict(NEW.rename(index={"c1_0": "c0_7"}))


def test_the_metrics_are_scikit_learns_and_ignore_unlabelled_samples(signature):
    new = NEW.assign(outcome=NEW["outcome"].mask(np.arange(150) < 10))
    validation = signature.validate(loaded(new))
    found = signature.predict(new)[10:]
    truth, called, risk = (
        new["outcome"][10:] == "well",
        found["prediction"] == "well",
        found["score"],
    )
    expected = {
        "auc": metrics.roc_auc_score(truth, risk),
        "pr_auc": metrics.average_precision_score(truth, risk),
        "brier": metrics.brier_score_loss(truth, risk),
        "sensitivity": metrics.recall_score(truth, called),
        "specificity": metrics.recall_score(~truth, ~called),
        "ppv": metrics.precision_score(truth, called),
        "npv": metrics.precision_score(~truth, ~called),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, called),
    }
    table = validation.metrics
    assert table["value"][list(expected)].to_dict() == pytest.approx(expected)
    assert ((table["lower"] < table["value"]) & (table["value"] < table["upper"])).all()
    assert (
        validation.confusion.to_numpy().tolist() == metrics.confusion_matrix(truth, called).tolist()
    )
    assert validation.cohorts.loc["samples"].tolist() == ["90", "140"]
    at = 29
    hits, false = ((risk >= THRESHOLDS[at]) & side for side in (truth, ~truth))
    benefit = (hits.sum() - false.sum() * 0.3 / 0.7) / 140
    assert net_benefit(risk.to_numpy(), truth.to_numpy())[at] == pytest.approx(benefit)


def test_outcomes_reach_nothing_but_the_metrics(signature):
    shuffled = NEW.assign(outcome=NEW["outcome"].to_numpy()[::-1])
    true, false = (signature.validate(loaded(each), rescale="cohort") for each in (NEW, shuffled))
    assert true.predictions["score"].equals(false.predictions["score"])
    assert "not shown to be better than chance" in false.findings[0]


def test_an_effect_replicates_only_in_its_own_direction(signature):
    new = NEW.assign(g0=16.6 - NEW["g0"], g1=NEW["g10"] + 0.3)
    features = signature.validate(loaded(new)).features
    assert features.loc[["g0", "g1", "g2", "g4"], "replicates"].tolist() == [False] * 2 + [True] * 2
    for frame, column in ((OLD, "training_effect"), (new, "effect")):
        well, ill = (frame.loc[frame["outcome"] == each, "g4"] for each in ("well", "ill"))
        u = stats.mannwhitneyu(well, ill).statistic
        assert features.loc["g4", column] == pytest.approx(2 * u / len(well) / len(ill) - 1)


def test_copies_of_a_patient_narrow_no_interval(signature):
    copies = NEW.loc[NEW.index.repeat(4)].rename_axis("patient").reset_index()
    copies.index = [f"s{row}" for row in range(600)]
    once = signature.validate(loaded(NEW)).metrics
    four_times = signature.validate(loaded(copies, groups="patient")).metrics
    pd.testing.assert_series_equal(four_times.loc["auc"], once.loc["auc"], rtol=0.002)
    widths = (four_times["upper"] - four_times["lower"]) / (once["upper"] - once["lower"])
    assert (widths > 0.75).all(), widths.to_dict()  # taking copies for patients would give 0.5


def test_added_value_is_found_for_real_genes_and_not_for_echoes(results):
    validation = results.lock("clinical").validate(loaded(NEW))
    aucs = []
    for power in (1, 2):
        old, new = (
            np.column_stack(
                [
                    each["sex"] == "m",
                    *((each["age"] - OLD["age"].mean()) ** (n + 1) for n in range(power)),
                ]
            )
            for each in (OLD, NEW)
        )
        alone = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-8)).fit(
            old, OLD["outcome"]
        )
        aucs.append(metrics.roc_auc_score(NEW["outcome"] == "well", alone.predict_proba(new)[:, 1]))
    expected = max(aucs)
    assert validation.metrics.loc["auc_covariates_only", "value"] == pytest.approx(expected)
    assert validation.metrics.loc["auc_added", "lower"] > 0
    assert "adds to that" in " ".join(results.choose("clinical").findings)

    echoes = results.lock("echoes", algorithm="f_statistic", k=6).validate(loaded(with_echoes(NEW)))
    assert echoes.metrics.loc["auc", "lower"] > 0.5
    assert echoes.metrics.loc["auc_added", "value"] < 0.01
    assert "no algorithm adds significantly" in " ".join(results.choose("echoes").findings)


def test_covariates_must_be_there_and_in_the_same_units(results):
    signature = results.lock("clinical")
    with pytest.raises(fsdask.DataError, match="lacks the signature's covariates 'age', 'sex'"):
        signature.validate(genes_only(NEW))
    with pytest.warns(fsdask.FsdaskWarning, match="A COVARIATE HAS SHIFTED.*'age'"):
        signature.predict(NEW.assign(age=12 * NEW["age"]), rescale="cohort")


def test_three_classes_and_a_cohort_of_one_class_get_a_report(results, signature, tmp_path):
    three = results.lock("three")
    assert three.provenance["estimate"]["metric"] == "balanced_accuracy"
    assert signature.provenance["estimate"]["metric"] == "auc"
    new = frame_of(1, classes=("a", "b", "c"))
    validation = three.validate(loaded(new))
    recall = metrics.recall_score(
        new["outcome"], validation.predictions["prediction"], average=None
    )
    assert validation.metrics["value"].filter(like="sensitivity").tolist() == pytest.approx(recall)
    assert validation.metrics.loc["auc_added", "lower"] > 0
    fsdask.write_validation_report(three, validation, tmp_path / "three.html")

    cases = signature.validate(loaded(NEW[NEW["outcome"] == "well"]))
    assert cases.metrics.loc[["auc", "specificity", "calibration_slope"]].isna().all(axis=None)
    fsdask.write_validation_report(signature, cases, tmp_path / "cases.html")
    assert "There is no AUC" in (tmp_path / "cases.html").read_text("utf-8")
    assert "same way" not in " ".join(cases.findings)
    with pytest.raises(fsdask.QueryError, match="another signature"):
        fsdask.write_validation_report(three, cases, tmp_path / "mixed.html")
    with pytest.raises(fsdask.DataError, match="has the class 'a', 'b', 'c', but the signature"):
        signature.validate(loaded(new))


def test_names_stay_text_in_the_report(results, browser, tmp_path):
    signature = results.lock("awkward")
    y = NEW["outcome"].map({"ill": "<i>", "well": "$y$"}).to_numpy()
    data = fsdask.load_dataset(NEW[GENES[:6]].to_numpy(), y, feature_names=AWKWARD_GENES)
    fsdask.write_validation_report(signature, signature.validate(data), tmp_path / "v.html")
    with opened(browser, tmp_path / "v.html", ready="body") as page:
        shown = page.locator("#features td:first-child").all_text_contents()
        assert shown == signature.features
        assert page.locator("script, i").count() == 0


def test_the_command_reads_covariates_from_a_sheet_and_one_patient_from_a_file(results, tmp_path):
    signature = results.lock("clinical")
    signature.save(tmp_path / "s.json")
    NEW[GENES][:1].to_csv(tmp_path / "one.csv", index_label="sample")
    NEW[["age", "sex"]].to_csv(tmp_path / "sheet.csv", index_label="sample")
    paths = [tmp_path / "s.json", tmp_path / "one.csv", "--labels", tmp_path / "sheet.csv"]
    done = CliRunner().invoke(app, ["predict", *map(str, paths), "--format", "csv"])
    name, prediction, score = done.stdout.splitlines()[1].split(",")
    assert [prediction, float(score)] == pytest.approx(signature.predict(NEW).loc[name].tolist())
