"""Covariates in a study: what models get, what is planned, and what the archive keeps."""

import numpy as np
import pandas as pd
import pytest
from exporting.reruns import assert_equal_archives, assert_equal_data, rerun
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support import signal_data, small_study

import fsdask
from fsdask.archive.rerun_reader import RerunReader
from fsdask.archive.storage.locations import open_storage

X, Y = signal_data(n=48, p=10)
RNG = np.random.default_rng(0)
CLINICAL = pd.DataFrame(
    {"age": RNG.normal(50 + 8 * Y, 9), "site": RNG.choice([*"abc"], 48, p=[0.2, 0.7, 0.1])}
).mask(RNG.random((48, 2)) < 0.15)
DATA = fsdask.load_dataset(X, Y, covariates=CLINICAL)
KEYS = {
    "datasets": {"with": {"data": DATA, "preprocess": ["standardise"]}, "without": (X, Y)},
    "classifiers": ["logistic"],
    "resampling": {"repeats": 1},
}


@pytest.fixture(scope="module")
def archive(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("covariates") / "archive"
    fsdask.run(small_study(**KEYS), folder, client, fuse=True, progress=False)
    return folder


@pytest.mark.parametrize(("algorithm", "n_features"), [("f_statistic", 2), ("covariates_only", 0)])
def test_models_get_the_covariates_as_fitted_on_training_rows(archive, algorithm, n_features):
    results = fsdask.open_results(archive)
    cell = {"algorithm": algorithm, "repeat": 0, "fold": 1, "k": 2}
    selected = results.to_xarray()["selected"].sel(dataset="with", **cell).to_numpy()
    features = selected[selected >= 0].tolist()
    assert len(features) == n_features
    stored = results.to_xarray("with").sel(cell)
    train, test = (rows[rows >= 0] for rows in (stored.train_rows.values, stored.test_rows.values))

    levels = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(drop="first"))
    columns = make_column_transformer(
        (SimpleImputer(strategy="median"), ["age"]), (levels, ["site"]), remainder="passthrough"
    )
    model = make_pipeline(columns, StandardScaler(), LogisticRegression(tol=1e-8))
    frame = CLINICAL.astype({"site": object}).assign(**{f"x{j}": X[:, j] for j in features})
    expected = model.fit(frame.iloc[train], Y[train]).predict_proba(frame.iloc[test])
    assert_allclose(stored["scores"].sel(classifier="logistic")[: len(test)], expected, atol=1e-4)


def test_the_covariates_alone_are_run_only_where_there_are_some(archive):
    cells = fsdask.open_results(archive).status().cells
    assert cells[["dataset", "algorithm", "done", "pending"]].to_numpy().tolist() == [
        ["with", "f_statistic", 6, 0],
        ["with", "covariates_only", 6, 0],
        ["without", "f_statistic", 6, 0],
    ]
    assert small_study(**KEYS).n_cells == 18
    assert list(small_study().algorithms) == ["f_statistic"]
    with pytest.raises(fsdask.StudyError, match="no dataset has covariates"):
        small_study(algorithms=["covariates_only"])
    with pytest.raises(fsdask.StudyError, match="this label is kept"):
        small_study(**KEYS, algorithms={"covariates_only": "mrmr"})


def test_an_export_is_one_study_that_gives_the_same_archive(archive, client, tmp_path):
    reader = RerunReader(open_storage(archive))
    assert_equal_data(reader.data(reader.datasets["with"]), DATA)
    [study] = fsdask.export(archive, tmp_path / "export")
    assert_equal_archives(archive, rerun([study], client, tmp_path))


def test_merging_and_compacting_keep_the_covariates(archive, tmp_path):
    merged = tmp_path / "merged"
    fsdask.merge([archive], merged)
    fsdask.compact(merged, minimal=True)
    tables = [fsdask.open_results(each).compare().added_value for each in (archive, merged)]
    assert len(tables[0]) == 1
    pd.testing.assert_frame_equal(*tables)


def test_other_covariates_under_the_same_label_are_refused(archive, client):
    other = {"data": X, "y": Y, "covariates": CLINICAL[["age"]], "preprocess": ["standardise"]}
    with pytest.raises(fsdask.ArchiveError, match="the data differs in its covariates"):
        fsdask.run(small_study(**KEYS | {"datasets": {"with": other}}), archive, client)
