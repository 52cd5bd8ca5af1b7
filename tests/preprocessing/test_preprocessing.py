"""Each step against another route to its answer, and all of them against leaks."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, VarianceThreshold, f_classif
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from support import signal_data, small_study, stored

import fsdask
from fsdask.arrays import dense
from fsdask.preprocessing import STEPS, preprocess, read_steps
from fsdask.split_data import SplitData
from fsdask.trial import select_on_split

X, y = signal_data()
COUNTS = np.floor(np.exp(X))
GAPPY = np.where(np.random.default_rng(1).random(X.shape) < 0.1, np.nan, COUNTS)
BATCH = np.resize(np.array(["a", "b", "c"], dtype=object), len(X))
EVERY_STEP = [
    "missing_filter",
    "impute",
    {"step": "expression_filter", "samples": 3},
    "counts_per_million",
    "tmm",
    "log",
    "quantile_normalise",
    "combat",
    "center_by_batch",
    {"step": "variance_filter", "keep": 30},
    "standardise",
    SelectKBest(k=20),
]


def applied(steps, data, categorical=()):
    """The first 20 rows train."""
    return preprocess(
        read_steps(steps, None),
        data[:20],
        data[20:],
        y=y[:20],
        categorical=np.isin(np.arange(data.shape[1]), categorical),
        feature_names=np.array([f"x{j}" for j in range(data.shape[1])], dtype=object),
        seed=0,
        train_batch=BATCH[:20],
        test_batch=BATCH[20 : data.shape[0]],
    )


def study_of(data, steps, batch=None, **changes):
    entry = {"data": data, "y": y, "batch": batch, "preprocess": steps}
    return small_study(datasets={"d": entry}, **changes)


@pytest.mark.parametrize(
    ("step", "theirs"),
    [
        ("impute", SimpleImputer(strategy="median")),
        ({"step": "impute", "strategy": "mean"}, SimpleImputer()),
        (
            {"step": "impute", "strategy": "constant", "value": 2},
            SimpleImputer(strategy="constant", fill_value=2),
        ),
        ("standardise", StandardScaler()),
        ({"step": "variance_filter", "above": 3}, VarianceThreshold(3)),
        ({"step": "sklearn.impute:KNNImputer", "n_neighbors": 2}, KNNImputer(n_neighbors=2)),
    ],
)
def test_steps_equal_scikit_learns(step, theirs):
    train, test, _ = applied([step], GAPPY)
    assert_allclose(train, theirs.fit_transform(GAPPY[:20]), atol=1e-12)
    assert_allclose(test, theirs.transform(GAPPY[20:]), atol=1e-12)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_log_counts_per_million_of_the_most_varying_features(form):
    train, test, columns = applied(
        ["counts_per_million", "log", {"step": "variance_filter", "keep": 7}], form(COUNTS)
    )
    expected = np.log2(1 + 1e6 * COUNTS / COUNTS.sum(axis=1, keepdims=True))
    assert columns.tolist() == sorted(np.argsort(-expected[:20].var(axis=0))[:7])
    assert_allclose(dense(test), expected[20:, columns])
    assert sparse.issparse(train) == (form is sparse.csr_array)


def test_quantile_normalising_maps_test_rows_onto_the_training_target():
    data = np.array([[1.0, 2, 6], [7, 3, 4]] * 10 + [[100, 5, 5]])
    train, test, _ = applied(["quantile_normalise"], data)
    assert train[:2].tolist() == [[2, 3, 6.5], [6.5, 2, 3]]
    assert test.tolist() == [[6.5, 2.5, 2.5]]


def test_the_missing_filter_counts_training_rows():
    expected = np.flatnonzero(np.isnan(GAPPY[:20]).sum(axis=0) <= 2)
    assert_array_equal(applied([{"step": "missing_filter", "most": 0.1}], GAPPY)[2], expected)


def test_categories_are_imputed_by_frequency_and_otherwise_left_alone():
    data = GAPPY.copy()
    data[:, 3] = [0] * 9 + [1] * 3 + [2] * 8 + [np.nan] * 10
    train, test, columns = applied(EVERY_STEP, data, categorical=[3])
    assert_array_equal(train[:, columns == 3].ravel(), data[:20, 3])
    assert (test[:, columns == 3] == 0).all()
    assert len(columns) == 21


def test_changing_only_the_test_rows_moves_neither_preprocessing_nor_selection():
    assert set(STEPS) <= {each["step"] if isinstance(each, dict) else each for each in EVERY_STEP}
    study = study_of(
        GAPPY, EVERY_STEP, BATCH, algorithms=["relieff", "information_gain", "lasso", "pca"]
    )
    data, split = study.datasets["d"].data, study.datasets["d"].splits[0][0]

    def outcome(rows):
        values, labels = data.X.copy(), data.y.copy()
        values[rows] = np.where(X[rows] > 1, np.nan, np.exp(5 * X[rows][:, ::-1]))
        labels[rows] = 1 - labels[rows]
        changed = replace(study.datasets["d"].trial_data, dataset=replace(data, X=values, y=labels))
        records = [
            select_on_split(changed, split, a.algorithm, 8, True) for a in study.algorithms.values()
        ]
        assert not any(record.error for record in records)
        arrays = [*SplitData(changed, split).for_selector(), *(r.features for r in records)]
        return [each.tobytes() for each in (*arrays, records[0].weights)]

    untouched = outcome(split.test[:0])
    assert outcome(split.test) == untouched
    assert outcome(split.train[:1]) != untouched


def test_a_run_equals_a_pipeline_and_names_original_features(client, tmp_path):
    data = np.where(np.isnan(GAPPY), np.nan, X)
    steps = [{"step": "variance_filter", "above": 0.9}, "impute"]
    study = study_of(data, steps, classifiers=["1nn"], k=[3])
    fsdask.run(study, tmp_path, client, progress=False)
    cells, details = stored(tmp_path).squeeze(), stored(tmp_path, "d").squeeze()
    assert_array_equal(details["X"], data)
    for repeat, fold in np.ndindex(2, 3):
        split = study.datasets["d"].splits[repeat][fold]
        model = make_pipeline(
            VarianceThreshold(0.9),
            SimpleImputer(strategy="median"),
            SelectKBest(f_classif, k=3),
            MinMaxScaler(),
            KNeighborsClassifier(1),
        ).fit(data[split.train], y[split.train])
        kept = model[0].get_support(indices=True)
        assert sorted(cells["selected"][repeat, fold]) == [*kept[model[2].get_support()]]
        assert cells["accuracy"][repeat, fold] == model.score(data[split.test], y[split.test])
        assert_array_equal(np.flatnonzero(details["weights"][repeat, fold].notnull()), kept)
        assert sorted(details["ranking"][repeat, fold][: len(kept)]) == [*kept]
    with pytest.raises(fsdask.ArchiveError, match="differs in its preprocessing"):
        fsdask.run(study_of(data, steps[::-1]), tmp_path, client, progress=False)


@pytest.mark.parametrize(
    ("data", "steps", "message"),
    [
        (GAPPY, [], r'values are missing, the first at sample .*preprocess = \["impute"\]'),
        (GAPPY, ["log"], 'Add "impute" to its preprocess list'),
        (GAPPY, [{"step": "missing_filter", "most": 0}], "may still have a gap in a test row"),
        (GAPPY, ["quantile_normalise", "impute"], 'Put "impute" before it'),
        (X, ["log"], r"log: feature '\w+' has the value -\d.*Raise the offset"),
        (X, ["counts_per_million"], "has a negative value"),
        (X, ["tmm"], "has a negative value"),
        (X, ["expression_filter"], "has a negative value"),
        (GAPPY, ["tmm", "impute"], 'Put "impute" before it'),
        (COUNTS, [{"step": "expression_filter", "samples": 31}], "are 30 training samples"),
        (X, ["combat"], "combat: the dataset has no batch. Set batch"),
        (X, ["center_by_batch"], "center_by_batch: the dataset has no batch"),
        (X, [{"step": "variance_filter", "above": 99}], "leaves no feature"),
        (X, [PCA(3)], "makes new columns, such as 'pca0'"),
        (X, [KNeighborsClassifier()], "not a scikit-learn transformer"),
        (X, ["standardize"], "Did you mean 'standardise'"),
        (X, [{"step": "log", "bass": 2}], "Did you mean 'base'"),
        (X, [{"step": "impute", "value": 1}], "only used with strategy"),
        (X, [{"base": 2}], "names no step"),
        (X, "log", "should be a list"),
    ],
)
def test_mistakes_are_reported_before_work_starts(data, steps, message):
    with pytest.raises(fsdask.StudyError, match=message):
        study_of(data, steps)


def test_sparse_data_is_made_dense_only_if_it_fits():
    huge = sparse.eye_array(200_000, format="csr")
    labels = np.arange(200_000) % 2
    assert len(fsdask.select("f_statistic", huge, labels, k=3).features) == 3
    with pytest.raises(fsdask.DataError, match=r"dense 200,000 × 200,000 matrix"):
        fsdask.select("relieff", huge, labels, k=3)
