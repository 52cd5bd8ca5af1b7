"""Whole studies on real clusters."""

import itertools
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from support import assert_same_results, cluster_of, signal_data, small_study, stored

import fsdask
from fsdask.execution.scheduling.serialization import PickledData

KMEANS = {"selector": "kmeans_groups", "params": {"clusters": 8, "restarts": 3}}
ALGORITHMS = {name: {} for name in ("random", "f_statistic", "relieff", "mrmr", "svm_rfe")} | {
    "kmeans": KMEANS,
    "unfiltered": {"selector": "kmeans_groups", "params": {"filtered": False, "restarts": 3}},
}


def test_results_equal_a_scikit_learn_pipeline_on_the_stored_splits(client, tmp_path):
    X, y = signal_data(classes=3)
    fsdask.run(small_study(datasets={"d": (X, y)}), tmp_path, client)
    cells = stored(tmp_path).sel(dataset="d", algorithm="f_statistic")
    own = stored(tmp_path, "d").sel(algorithm="f_statistic")
    assert_array_equal(own["X"], X)
    assert_array_equal(cells["reference"].sel(k=5), np.argsort(-f_classif(X, y)[0])[:5])
    models = {"svm": SVC(kernel="linear", tol=1e-6), "1nn": KNeighborsClassifier(1)}
    for repeat, fold, k, name in itertools.product(range(2), range(3), [2, 5], models):
        where = {"repeat": repeat, "fold": fold, "k": k, "classifier": name}
        cell, detail = cells.sel(where), own.sel(where)
        train, test = detail["train_rows"].values, detail["test_rows"].values
        pipeline = make_pipeline(SelectKBest(k=k), MinMaxScaler(), models[name])
        pipeline.fit(X[train], y[train])
        assert set(cell["selected"].values) - {-1} == set(pipeline[0].get_support(indices=True))
        assert cell["accuracy"] == pipeline.score(X[test], y[test])
        assert_array_equal(detail["predictions"], pipeline.predict(X[test]))
        np.testing.assert_allclose(detail["weights"], pipeline[0].scores_)
        if name == "svm":
            expected = pipeline.decision_function(X[test])
            np.testing.assert_allclose(detail["scores"], expected, atol=1e-4)


def test_workers_fusing_and_the_rest_of_the_study_change_nothing(client, tmp_path):
    X, y = signal_data()
    X[:, 20:] = X[:, :20]  # ties everywhere
    study = small_study(datasets={"d": (X, y)}, algorithms=ALGORITHMS)
    fsdask.run(study, tmp_path / "two", client)
    fsdask.run(study, tmp_path / "one", workers=1)
    fsdask.run(study, tmp_path / "fused", client, fuse=True)
    with cluster_of(1, threads=3) as threaded:
        fsdask.run(study, tmp_path / "threads", threaded)
    crowd = small_study(
        datasets={"first": signal_data(seed=1, n=40), "d": (X, y)},
        algorithms={"new": {"selector": "relieff", "params": {"neighbors": 2}}}
        | dict(reversed(ALGORITHMS.items())),
        classifiers=["1nn", "svm"],
        k=[2, 3, 5, 8],
        resampling={"repeats": 3},
    )
    fsdask.run(crowd, tmp_path / "crowd", client)

    assert (stored(tmp_path / "two")["status"] == 2).all()
    for other in ("one", "fused", "threads", "crowd"):
        assert_same_results(tmp_path / "two", tmp_path / other)


def test_one_task_per_cell_and_one_selection_per_trial(client, executed, tmp_path):
    study = small_study(algorithms={name: ALGORITHMS[name] for name in ("relieff", "unfiltered")})
    fsdask.run(study, tmp_path, client)
    splits = list(itertools.product(range(2), range(3)))
    with_reference = [*splits, ("reference",)]
    cells = [("d", name, *at, k) for name in study.algorithms for at in splits for k in (2, 5)]
    selections = [("d", "relieff", *at, 5) for at in with_reference]
    selections += [("d", "unfiltered", *at, k) for at in with_reference for k in (2, 5)]
    assert executed.take() == {
        "data": [("d",)],
        "select": sorted(selections, key=str),
        "cell": sorted(cells, key=str),
    }


@pytest.mark.parametrize("fuse", [False, True])
def test_a_selector_is_called_once_per_trial(client, executed, tmp_path, fuse):
    def counted(X, y, tally):
        with open(tally, "a") as file:
            file.write(".")
        return X.std(axis=0)

    algorithm = {"selector": counted, "params": {"tally": str(tmp_path / "tally")}}
    fsdask.run(small_study(algorithms={"a": algorithm}), tmp_path / "archive", client, fuse=fuse)
    assert len((tmp_path / "tally").read_text()) == 2 * 3 + 1
    counts = {kind: len(keys) for kind, keys in executed.take().items()}
    assert counts == ({"data": 1, "trial": 7} if fuse else {"data": 1, "select": 7, "cell": 12})


def test_data_is_aligned_on_a_worker_that_got_it_from_another(client):
    def is_aligned(sealed):
        return sealed.data.X.flags.aligned

    first, second = client.nthreads()
    for n in range(30, 36):  # where an array lands depends on the sizes of the others
        X, y = signal_data(n=n, p=2000)
        held = client.submit(
            PickledData, pickle.dumps(fsdask.load_dataset(X, y=y)), workers=[first]
        )
        assert client.submit(is_aligned, held, workers=[second]).result()


def test_nothing_leaks_from_test_rows(client, tmp_path):
    y = np.arange(40) % 2
    noise = {f"n{i}": np.random.default_rng(i).normal(size=(40, 1000)) for i in range(20)}
    keys = {"k": [20], "resampling": {"repeats": 1, "folds": 4}}
    honest = fsdask.Study(
        datasets={name: (X, y) for name, X in noise.items()},
        algorithms={name: {} for name in ("f_statistic", "relieff", "mrmr")}
        | {"kmeans_groups": {"params": {"clusters": 20, "restarts": 2}}},
        **keys,
    )
    accuracy = fsdask.run(honest, tmp_path / "honest", client, fuse=True).accuracy()
    assert (abs(accuracy.mean("dataset") - 0.5) < 0.05).all()

    chosen_on_all_rows = {
        name: (X[:, fsdask.select("f_statistic", X, y, k=20).features], y)
        for name, X in noise.items()
    }
    control = fsdask.Study(datasets=chosen_on_all_rows, algorithms=["f_statistic"], **keys)
    accuracy = fsdask.run(control, tmp_path / "control", client, fuse=True).accuracy()
    assert (accuracy.mean("dataset") > 0.7).all()


def test_changing_only_test_rows_moves_no_selection(client, tmp_path):
    X, y = signal_data()
    changed = X.copy()
    changed[small_study().datasets["d"].splits[0][0].test] *= -100
    study = small_study(datasets={"d": (X, y), "changed": (changed, y)}, algorithms=ALGORITHMS)
    fsdask.run(study, tmp_path, client, fuse=True)
    selected = stored(tmp_path)["selected"].sel(repeat=0)
    same = (selected.sel(dataset="d") == selected.sel(dataset="changed")).all(["k", "position"])
    assert same.sel(fold=0).all()
    assert not same.sel(fold=1).drop_sel(algorithm="random").any()


def test_random_draws_afresh_for_each_split_and_the_reference(client, tmp_path):
    fsdask.run(small_study(algorithms=["random"]), tmp_path, client)
    cells = stored(tmp_path).sel(k=5).squeeze()
    draws = [*cells["selected"].values.reshape(-1, 5), cells["reference"].values]
    assert len({tuple(draw) for draw in draws}) == 7


def test_sparse_data_gives_the_dense_results(client, tmp_path):
    X, y = signal_data()
    X[X < 0] = 0
    study = small_study(datasets={"dense": (X, y), "sparse": (sparse.csr_array(X), y)})
    results = fsdask.run(study, tmp_path, client)
    for values in (results.accuracy(), results.stability("sim_m_v")):
        assert values.notnull().all()
        np.testing.assert_allclose(values.sel(dataset="sparse"), values.sel(dataset="dense"))


def test_rows_without_a_label_are_neither_trained_on_nor_scored(client, tmp_path):
    X, y = signal_data()
    X[:, 0] = y
    X[:6, 0] = 1 - y[:6]  # these would spoil a perfect score
    data = replace(fsdask.load_dataset(X, y), y=np.where(np.arange(30) < 6, -1, y))
    with pytest.warns(fsdask.FsdaskWarning, match="6 samples of 'd' have no label"):
        results = fsdask.run(small_study(datasets={"d": data}, k=[1]), tmp_path, client)
    assert (results.accuracy() == 1).all()


def test_a_selector_that_raises_fails_only_its_own_trials(client, tmp_path):
    def picky(X, y, row_ids):
        if 0 not in row_ids:
            raise ValueError("row 0 is my favourite")
        return X.std(axis=0)

    study = small_study(algorithms=[picky, "f_statistic"])
    for _ in range(2):  # a rerun reports the stored failures
        with pytest.warns(fsdask.FsdaskWarning, match="2 × picky: ValueError: row 0 is my"):
            results = fsdask.run(study, tmp_path, client)
    cells = stored(tmp_path).sel(dataset="d", algorithm="picky")
    failed = (stored(tmp_path, "d")["test_rows"] == 0).any("test")
    assert (cells["status"] == failed + 2).all()
    assert (cells["accuracy"].isnull() == failed).all()
    assert ((cells["selected"] == -1).all("position") == failed).all()
    for summary in (results.accuracy().sel(classifier="svm"), results.stability("sim_id")):
        assert summary["n_splits"].sel(k=5).values.tolist() == [[4, 6]]


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "import fsdask\n"
        "def spread(X, y): return X.std(axis=0)\n"
        "study = fsdask.Study(datasets=['wine'], algorithms=[spread], k=2, classifiers=[])\n"
        "print(fsdask.run(study, 'archive', workers=1).stability('sim_id').item())\n"
    )
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stdout) == (0, "1.0\n"), done.stderr
    assert "Dashboard: http://127.0.0.1:" in done.stderr
