"""`features_of` keeps the features that other data also has."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support import signal_data, small_study

import fsdask

X, y = signal_data(p=8)
NAMES = list("abcdefgh")
FRAME = pd.DataFrame(X, [f"s{row}" for row in range(30)], NAMES).assign(h=["u", "v", "w"] * 10)
OTHER = FRAME[["g", "b", "e"]].assign(z=1.5)


def dataset_of(other, **keys):
    entry = {"data": FRAME, "y": y, "features_of": other} | keys
    return small_study(datasets={"d": entry}, k=[2]).datasets["d"]


def test_a_file_beside_the_study_file_gives_the_features_in_common(tmp_path):
    FRAME.assign(label=y).to_csv(tmp_path / "own.csv")
    OTHER.assign(label=np.linspace(0, 1, 30)).to_csv(tmp_path / "other.csv.gz")
    (tmp_path / "study.toml").write_text(
        'k = [2]\n[algorithms.f_statistic]\n[datasets.d]\npath = "own.csv"\n'
        'target = "label"\nfeatures_of = "other.csv.gz"'
    )
    study = fsdask.Study.from_file(tmp_path / "study.toml")
    data = study.datasets["d"].data
    assert data.feature_names.tolist() == ["b", "e", "g"]
    np.testing.assert_array_equal(data.X, X[:, [1, 4, 6]])
    assert study.notices == ["features_of keeps 3 of the 8 features of 'd'."]


@pytest.mark.parametrize(
    "other", [OTHER, OTHER.columns, ["g", "b", "e"], {"b", "e", "g"}, fsdask.load_dataset(OTHER, y)]
)
def test_it_gives_the_same_keys_as_data_that_never_had_the_others(other):
    narrow = dataset_of(None, data=FRAME[["b", "e", "g"]])
    assert dataset_of(other).content == narrow.content
    assert not dataset_of(other).data.levels


def test_categories_and_sparse_data_stay_so():
    data = dataset_of(["h", "a"]).data
    assert (data.categorical.tolist(), data.levels) == ([False, True], {"h": ("u", "v", "w")})
    wide = dataset_of(["e", "b"], data=sparse.csr_array(X), feature_names=NAMES)
    narrow = dataset_of(None, data=sparse.csr_array(X[:, [1, 4]]), feature_names=["b", "e"])
    assert wide.content == narrow.content


def test_a_table_says_how_to_read_the_file_and_its_outcomes_are_not_read(tmp_path):
    OTHER.T.to_csv(tmp_path / "turned.csv")
    OTHER.assign(a=np.linspace(0, 1, 30)).to_csv(tmp_path / "inline.csv")
    sheet = {"labels": "absent.csv", "target": "class"}
    for table in (
        {"path": tmp_path / "turned.csv", "layout": "features_in_rows", **sheet},
        {"path": tmp_path / "inline.csv", "target": "a"},  # it would be refused as labels
    ):
        assert dataset_of(table).data.feature_names.tolist() == ["b", "e", "g"]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (["A", "B"], "no feature in common. The dataset has 'a', .* the other has 'A', 'B'"),
        ("absent.csv", r"datasets.d.features_of: .*absent.csv"),
        ({"pth": "a.csv"}, "Did you mean 'path'"),
        ({"layout": "features_in_rows"}, "names no file"),
        (X, "Give the path of a data file"),
        ([], "Give the path of a data file"),
        (True, "Give the path of a data file"),
        (["a"], "the smallest k is 2, but it has 1 features"),
    ],
)
def test_mistakes_are_named(other, message):
    with pytest.raises(fsdask.StudyError, match=message):
        dataset_of(other)


def test_two_real_cohorts_share_the_genes_that_their_source_counts(shared):
    cohorts = shared / "data" / "cohorts"
    entry = {
        "path": cohorts / "vdx.csv.gz",
        "labels": cohorts / "vdx_samples.csv",
        "target": "metastasis_5y",
        "features_of": cohorts / "nki.csv.gz",
    }
    notices = small_study(datasets={"vdx": entry}).notices
    assert notices[0] == "features_of keeps 254 of the 657 features of 'vdx'."
