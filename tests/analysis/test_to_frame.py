"""`to_frame` has a row for each finished cell and model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from report.studies import fails_without_row_0
from sklearn.dummy import DummyClassifier
from sklearn.metrics import recall_score
from support import signal_data, small_study

import fsdask

AXES = ["dataset", "algorithm", "k", "classifier"]


def selects_nothing(X, y):
    return np.full(X.shape[1], False)


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "auc"])
def test_means_and_counts_are_those_of_the_queries(sweep, metric):
    positive = "1" if metric == "auc" else None
    groups = sweep.to_frame([metric], positive=positive).groupby(AXES)[metric]
    answer = sweep.score(metric, positive=positive).to_dataframe()
    answer = answer[answer["n_splits"] > 0].sort_index()
    assert groups.size().to_dict() == answer["n_splits"].to_dict()
    assert_allclose(groups.mean(), answer[metric], rtol=1e-12)


def test_each_row_has_the_metric_of_its_own_split(sweep):
    frame = sweep.to_frame("sensitivity", dataset=["d1", "d0"], k=[5, 2], positive="0")
    assert (len(frame), set(frame["positive"])) == (2 * 3 * 6 * 2 * 2, {"0"})
    for row in frame[::7].to_dict("records"):
        stored = sweep.to_xarray(row["dataset"])
        own = stored.sel({axis: row[axis] for axis in ["repeat", "fold", *AXES[1:]]})
        truth = stored["y"].values[own["test_rows"]]
        assert row["sensitivity"] == recall_score(truth, own["predictions"], pos_label=0)


def test_rows_describe_their_dataset_and_algorithm(sweep):
    frame = sweep.to_frame(dataset="again", algorithm="relieff")
    assert list(frame) == [
        *["dataset", "algorithm", "repeat", "fold", "k", "classifier", "n_selected", "accuracy"],
        *["source", "n_samples", "n_features", "selector", "fraction"],
    ]
    assert (frame["dataset"] == [f"again[fraction={each}]" for each in frame["fraction"]]).all()
    assert frame["n_selected"].equals(frame["k"])
    assert list(sweep.to_frame(dataset=[])) == [name for name in frame if name != "accuracy"]


def test_what_failed_has_no_row_and_an_empty_selection_has_no_value(run):
    broken = DummyClassifier(strategy="constant", constant=7)
    with pytest.warns(fsdask.FsdaskWarning):
        results = run(
            algorithms={"flaky": {"selector": fails_without_row_0}, "none": selects_nothing},
            classifiers={"1nn": {}, "broken": {"classifier": broken}},
            k=[2],
        )
    flaky = results.to_frame(algorithm="flaky")
    assert flaky["classifier"].tolist() == ["1nn"] * 4  # two of the six splits test row 0
    expected = results.accuracy(algorithm="flaky", classifier="1nn").item()
    assert flaky["accuracy"].mean() == pytest.approx(expected)
    empty = results.to_frame(algorithm="none")
    assert (len(empty), empty["n_selected"].max(), empty["accuracy"].count()) == (12, 0, 0)


def test_a_cell_has_rows_for_the_models_that_were_planned_for_it(client, tmp_path):
    results = fsdask.run(small_study(classifiers=[], k=[2]), tmp_path, client, fuse=True)
    bare = results.to_frame(["accuracy", "mcc"])
    assert len(bare) == 6
    assert bare[["classifier", "accuracy", "mcc"]].isna().all(axis=None)

    datasets = {"d": signal_data(), "unlabelled": {"data": signal_data()[0]}}
    study = small_study(
        datasets=datasets, algorithms=["random"], classifiers=["1nn", "kmeans"], k=[3]
    )
    frame = fsdask.run(study, tmp_path, client, fuse=True).to_frame()
    counts = frame.fillna({"classifier": ""}).groupby(AXES)[["fold", "accuracy", "silhouette"]]
    assert {labels: own.count().tolist() for labels, own in counts} == {
        ("d", "f_statistic", 2, ""): [6, 0, 0],
        ("d", "random", 3, "1nn"): [6, 6, 0],
        ("d", "random", 3, "kmeans"): [6, 0, 6],
        ("unlabelled", "random", 3, "kmeans"): [6, 0, 6],
    }
    assert len(results.to_frame(classifier="1nn")) == 6


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"metrics": ["acuracy"]}, "Did you mean 'accuracy'"),
        ({"metrics": "nogueira"}, "Use results.stability"),
        ({"positive": "1"}, "Leave out the positive class"),
    ],
)
def test_mistakes_are_refused(sweep, keywords, message):
    with pytest.raises(fsdask.QueryError, match=message):
        sweep.to_frame(**keywords)
