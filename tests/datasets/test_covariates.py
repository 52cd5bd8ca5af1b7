"""Covariates, from each kind of source to a `Dataset`, and the mistakes that are refused."""

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import fsdask
from fsdask import DataError, load_dataset
from fsdask.datasets.dataset import content_keys

AGE = [61.5, np.nan, 47.0, 52.0, 70.0, 39.0]
GRADE = ["1", "3", None, "2", "3", "1"]
NAMES = {"covariates": ["age", "grade"], "categorical": ["grade"]}


def cohort(**changes):
    columns = {
        "sample": list("abcdef"),
        "g1": [0.1, 0.4, 0.2, 0.9, 0.5, 0.7],
        "age": AGE,
        "g2": [1.5, 0.0, 2.5, 0.0, 3.5, 1.0],
        "grade": [1, 3, np.nan, 2, 3, 1],
        "state": ["ill", "well"] * 3,
    }
    return pd.DataFrame(columns | changes)


def from_csv(folder, frame, **options):
    frame.to_csv(folder / "data.csv", index=False)
    return load_dataset(folder / "data.csv", target="state", **options)


def from_sheet(folder, frame):
    frame[["sample", "g1", "g2"]].set_index("sample").T.to_csv(folder / "data.csv")
    sheet = frame.drop(columns=["g1", "g2"])[::-1]
    sheet.to_csv(folder / "sheet.csv", index=False, sep=";", decimal=",")
    files = {"labels": folder / "sheet.csv", "layout": "features_in_rows"}
    return load_dataset(folder / "data.csv", target="state", **files, **NAMES)


def from_values(folder, frame):
    values = {"age": AGE, "grade": pd.Categorical(frame["grade"])}
    names = {"feature_names": ["g1", "g2"], "sample_ids": frame["sample"].tolist()}
    return load_dataset(frame[["g1", "g2"]].to_numpy(), frame["state"], covariates=values, **names)


def from_matrix(folder, frame):
    features = frame.drop(columns=["sample", "state"])
    names = {"feature_names": features.columns, "sample_ids": frame["sample"]}
    return load_dataset(features.to_numpy(), frame["state"], **names, **NAMES)


def from_arff(folder, frame):
    header = [
        "sample string",
        "g1 real",
        "age real",
        "g2 real",
        "grade {1,2,3}",
        "state {ill,well}",
    ]
    rows = frame.astype({"grade": "Int64"}).to_csv(index=False, header=False, na_rep="?")
    attributes = "".join(f"@attribute {each}\n" for each in header)
    (folder / "data.arff").write_text(f"@relation r\n{attributes}@data\n{rows}")
    return load_dataset(folder / "data.arff", covariates=["age", "grade"])


def from_h5ad(folder, frame):
    obs = frame[["age", "grade"]].astype({"grade": "category"})
    obs["state"] = pd.Categorical(frame["state"], pd.Index(["ill", "well"], dtype=object))
    obs.index = pd.Index(frame["sample"].tolist(), dtype=object)
    var = pd.DataFrame(index=pd.Index(["g1", "g2"], dtype=object))
    anndata.AnnData(frame[["g1", "g2"]].to_numpy(), obs, var).write_h5ad(folder / "data.h5ad")
    return load_dataset(folder / "data.h5ad", target="state", covariates=["grade", "age"])


SOURCES = {
    "csv": lambda folder, frame: from_csv(folder, frame, **NAMES),
    "frame": lambda folder, frame: load_dataset(frame, target="state", **NAMES),
    "sheet": from_sheet,
    "values": from_values,
    "matrix": from_matrix,
    "arff": from_arff,
    "h5ad": from_h5ad,
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_the_same_covariates_and_key(source, tmp_path):
    data = SOURCES[source](tmp_path, cohort()).without_unused_annotations()
    assert data.feature_names.tolist() == ["g1", "g2"]
    assert sorted(data.covariates) == ["age", "grade"]
    assert_array_equal(data.sample_table["age"], AGE)
    assert data.sample_table["grade"].tolist() == GRADE
    assert content_keys(data) == content_keys(load_dataset(cohort(), target="state", **NAMES))


def test_only_the_covariates_change_the_key():
    def keys(frame, **options):
        return content_keys(load_dataset(frame, target="state", **options))

    plain = keys(cohort(), drop=["age", "grade"])
    adjusted = keys(cohort(), **NAMES)
    assert adjusted == plain | {"covariates": adjusted["covariates"]}
    assert adjusted != keys(cohort(age=[*AGE[:-1], 40]), **NAMES)
    assert adjusted != keys(cohort(), covariates=["age", "grade"])


def test_covariates_follow_their_samples(tmp_path):
    frame = cohort(state=["ill", "well", "other"] * 2, grade=[1, 3, 2, -999, np.nan, 1])
    data = from_csv(tmp_path, frame, **NAMES, classes=["ill", "well"], drop=["a"], missing=[-999])
    assert_array_equal(data.sample_table["age"], [np.nan, 52, 70])
    assert data.sample_table["grade"].tolist() == ["3", None, None]
    X = sparse.csr_array(np.eye(6))
    data = load_dataset(X, frame["state"], covariates=frame[["age"]], classes=["ill", "well"])
    assert_array_equal(data.sample_table["age"], [61.5, np.nan, 52, 70])


def test_the_batch_may_be_a_covariate(tmp_path):
    data = from_csv(tmp_path, cohort(site=[1, 1, 2, 2, 3, 3]), batch="site", covariates=["site"])
    assert data.sample_table["site"].tolist() == data.annotations["batch"].tolist() == [*"112233"]


def test_one_patient_who_is_to_be_predicted_may_lack_a_covariate():
    data = load_dataset(cohort()[1:2], target=False, drop=["state"], covariates=["age"])
    assert np.isnan(data.sample_table["age"]).all()


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"covariates": ["agee"]}, "covariates: unknown column 'agee'. Did you mean 'age'"),
        ({}, {"covariates": ["state"]}, "'state' is the target"),
        ({}, {"covariates": ["age"], "drop": ["age"]}, "'age' is in drop"),
        ({}, {"covariates": ["sample"]}, "'sample' has 6 different values .* looks like ids"),
        ({}, {"covariates": {"age": AGE}}, "the names of columns"),
        ({"age": np.nan}, {"covariates": ["age"]}, "missing here, and in every other"),
        ({"age": [*AGE[:5], "old"]}, {"covariates": ["age"]}, "line 7.*'old' is not a plain"),
        ({"age": [*AGE[:5], np.inf]}, {"covariates": ["age"]}, "line 7.*'inf' is not a plain"),
        ({"sex": [*"MFMFmF"]}, {"covariates": ["sex"]}, "'m' and 'M' differ only in case"),
    ],
)
def test_mistakes_in_a_file_are_named(changes, options, message, tmp_path):
    with pytest.raises(DataError, match=message):
        from_csv(tmp_path, cohort(**changes), **options)


@pytest.mark.parametrize(
    ("covariates", "message"),
    [
        ({"bmi": [1, 2]}, r"covariates\['bmi'\] has 2 values"),
        ({"age": AGE}, "both a feature and among the values"),
        (pd.DataFrame({"bmi": AGE})[::-1], r"the index of covariates\['bmi'\] differs"),
        (np.ones((6, 2)), "values by name"),
    ],
)
def test_mistakes_in_values_are_named(covariates, message):
    with pytest.raises(DataError, match=message):
        load_dataset(cohort(), target="state", covariates=covariates)


def test_a_study_refuses_a_covariate_that_restates_the_target():
    data = load_dataset(cohort(code=[0, 1] * 3), target="state", covariates=["age", "code"])
    with pytest.raises(fsdask.StudyError, match="the target follows exactly from the covariates"):
        fsdask.Study(
            datasets={"d": {"data": data, "preprocess": ["impute"]}}, algorithms=["mrmr"], k=1
        )
