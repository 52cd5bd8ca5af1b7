import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from fsdask.datasets import as_matrix, load_dataset
from fsdask.datasets.dataset import content_keys
from fsdask.errors import DataError

X = [[1.5, 0.0], [0.0, 2.0], [3.0, 4.0]]
Y = ["b", "a", "b"]


@pytest.fixture
def frame():
    return pd.DataFrame(X, columns=["g1", "g2"], index=["s1", "s2", "s3"])


def test_an_array_keeps_its_names_and_groups():
    data = load_dataset(X, Y, feature_names=["g", "g"], sample_ids=[7, 8, 9], groups=[1, 1.0, 2])
    assert_array_equal(data.X, X)
    assert data.classes[data.y].tolist() == Y
    assert data.feature_names.tolist() == ["g", "g_2"]
    assert data.sample_ids.tolist() == ["7", "8", "9"]
    assert data.annotations["groups"].tolist() == ["1", "1", "2"]
    assert data.categorical.tolist() == [False, False]


@pytest.mark.parametrize("kind", [np.array, np.asfortranarray, pd.DataFrame, sparse.csr_array])
def test_the_matrix_is_a_copy(kind):
    source = kind(np.array(X))
    loaded = load_dataset(source, Y).X
    if sparse.issparse(source):
        assert not np.shares_memory(loaded.data, source.data)
    else:
        assert not np.shares_memory(loaded, np.asarray(source))
        assert loaded.flags.c_contiguous
    assert loaded.dtype == np.float64


def test_a_sparse_matrix_becomes_canonical_csr():
    values = np.array([100, 0, 100, 5], dtype=np.int8)
    matrix = as_matrix(sparse.coo_matrix((values, ([0, 1, 0, 0], [1, 1, 1, 0]))))
    assert isinstance(matrix, sparse.csr_array)
    assert (matrix.data.tolist(), matrix.indices.tolist()) == ([5, 200], [0, 1])


@pytest.mark.parametrize(
    "source",
    [
        [[1, None]],
        np.ma.array([[1, 2]], mask=[[False, True]]),
        pd.DataFrame({"a": [1], "b": pd.array([None], dtype="Int64")}),
        pd.DataFrame({"a": [True], "b": [None]}),
    ],
)
def test_missing_values_load_as_nan(source):
    assert_array_equal(load_dataset(source, ["a"]).X, [[1, np.nan]])
    assert_array_equal(as_matrix(source), [[1, np.nan]])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([1, 2, 3], r"shape \(3,\)"),
        (np.empty((3, 0)), r"shape \(3, 0\)"),
        ([[1, 2], [3]], "differ in length"),
        ([[1, 2], [3, "low"]], r"X\[1, 1\] is 'low'"),
        ([[1, 2], [-np.inf, 4]], r"X\[1, 0\] is -inf"),
        (sparse.csr_array([[0, np.inf]]), r"X\[0, 1\] is inf"),
        ([[1j]], "complex"),
        (np.array([["2020-01-01"]], dtype="datetime64[D]"), "datetime"),
    ],
)
def test_what_is_not_a_matrix_of_numbers_is_refused(source, message):
    with pytest.raises(DataError, match=message):
        as_matrix(source)


def test_a_frame_gives_the_same_by_name_or_by_value(frame):
    full = frame.assign(kind=Y, patient=["p", "p", "q"])
    expected = load_dataset(
        X, Y, groups=list("ppq"), feature_names=["g1", "g2"], sample_ids=["s1", "s2", "s3"]
    )
    for data in (
        load_dataset(full, target="kind", groups="patient"),
        load_dataset(full.reset_index(), target="kind", groups="patient"),
        load_dataset(frame, full["kind"], groups=full["patient"]),
    ):
        assert content_keys(data) == content_keys(expected)


@pytest.mark.parametrize("key", ["y", "groups"])
def test_a_series_in_another_order_is_refused_with_both_remedies(frame, key):
    keys = {"y": Y, key: pd.Series(Y, index=["s2", "s1", "s3"])}
    with pytest.raises(DataError, match=rf"{key}\.loc\[frame\.index\].*{key}\.to_numpy"):
        load_dataset(frame, **keys)
    with pytest.raises(DataError, match=rf"{key}\.loc\[sample_ids\].*{key}\.to_numpy"):
        load_dataset(X, sample_ids=frame.index, **keys)


def test_data_may_have_no_labels(frame):
    for data in (load_dataset(X), load_dataset(frame, target=False)):
        assert (data.y.tolist(), data.classes.tolist(), data.X.tolist()) == ([-1] * 3, [], X)
        assert repr(data).endswith("3 without a label>")


def test_labels_left_among_the_features_are_refused(frame):
    full = frame.assign(kind=[0, 1, 0])
    with pytest.raises(DataError, match="target='kind'"):
        load_dataset(full, full["kind"])


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"g3": [1, np.inf, 2]}, "row 's2', column 'g3': the value is inf"),
        ({"g3": [1, "low", 2]}, "row 's2', column 'g3': 'low' is not"),
        ({"name": ["x", "y", "z"]}, "column 'name': this feature holds text"),
        ({"day": pd.date_range("2020", periods=3)}, "column 'day'"),
        ({"patient_id": [5, 9, 2]}, "'patient_id' is named like an id"),
    ],
)
def test_a_column_that_is_no_feature_is_named(frame, extra, message):
    with pytest.raises(DataError, match=message):
        load_dataset(frame.assign(**extra), Y)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"y": Y[:2]}, "y has 2 values, but the data has 3 rows"),
        ({"y": Y, "feature_names": ["a"]}, "has 2 features"),
        ({"y": Y, "feature_names": ["a", None]}, r"feature_names\[1\] is empty"),
        ({"y": Y, "sample_ids": "aab"}, "sample_ids is a str"),
        ({"y": Y, "sample_ids": list("aab")}, r"sample_ids\[1\]: the sample id 'a' is repeated"),
        ({"y": Y, "groups": ["p", None, "q"]}, r"groups\[1\]: the group is missing"),
        ({"y": Y, "groups": ["p", "P", "q"]}, "groups 'P' and 'p' differ only"),
        ({"y": Y, "target": "kind"}, "target does not apply to an array"),
    ],
)
def test_mistakes_in_the_keys_of_an_array(keys, message):
    with pytest.raises(DataError, match=message):
        load_dataset(X, **keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "exactly one"),
        ({"y": Y, "target": "g1"}, "exactly one"),
        ({"target": "G1"}, "Did you mean 'g1'"),
        ({"y": Y, "layout": "features_in_rows"}, "layout does not apply to a data frame"),
        ({"y": Y, "id_column": "g1", "sample_ids": [1, 2, 3]}, "both give the sample ids"),
    ],
)
def test_mistakes_in_the_keys_of_a_frame(frame, keys, message):
    with pytest.raises(DataError, match=message):
        load_dataset(frame, **keys)
