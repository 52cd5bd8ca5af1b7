"""What an archive records of a run: its study, and the versions that computed its results."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from distributed import WorkerPlugin
from support import cluster_of, signal_data, small_study, stored, wait_for

import fsdask

X, Y = signal_data()


def runs_of(archive):
    return json.loads(stored(archive).attrs["runs"])


def methods_of(archive):
    page = archive.with_suffix(".html")
    fsdask.write_report(fsdask.open_results(archive), page, measure="jaccard")
    return page.read_text().partition('id="methods"')[2].partition("</section>")[0]


def study_with(number, several):
    splits = [(several([0, 1, 2, 3]), several([4, 5])), (several(range(4, 30)), several([0, 1]))]
    dataset = {
        "data": X,
        "y": Y,
        "positive": number(1),
        "drop": several(["g1"]),
        "feature_names": several([f"g{i}" for i in range(40)]),
        "preprocess": [{"step": "variance_filter", "keep": number(20)}],
        "resampling": {"scheme": "custom", "splits": splits},
    }
    return fsdask.Study(
        datasets={"d": dataset, "e": (X, Y)},
        algorithms={
            "fixed": {"selector": "relieff", "params": {"neighbors": number(2)}},
            "relieff": {"grid": {"neighbors": several([1, 3])}},
        },
        classifiers=several(["1nn"]),
        k=several([2, 3]),
        seed=number(7),
        timeout=number(60.5),
        keep_rankings=number(False),
        resampling={"repeats": number(1), "grid": {"folds": several([2, 3])}},
    )


@pytest.mark.parametrize("several", [np.array, pd.Series, pd.Index, lambda v: list(np.array(v))])
@pytest.mark.parametrize("number", [np.array, lambda value: np.array(value)[()]])
def test_numpy_and_pandas_values_are_described_as_plain_ones(number, several):
    plain = study_with(lambda value: value, list).description
    assert json.dumps(study_with(number, several).description) == json.dumps(plain)
    assert (plain["k"], plain["seed"]) == ([2, 3], 7)
    assert plain["datasets"]["d"]["data"] == "<ndarray>"
    assert plain["datasets"]["e"] == ["<ndarray>", "<ndarray>"]


def test_the_archive_records_them(client, tmp_path):
    fsdask.run(small_study(k=np.arange(2, 4), seed=np.int64(5)), tmp_path, client, fuse=True)
    [run] = runs_of(tmp_path)
    assert (run["study"]["k"], run["study"]["seed"]) == ([2, 3], 5)


def other_numpy(folder, version):
    """A function for a worker, after which it finds another NumPy's metadata before the real."""
    info = folder / version / f"numpy-{version}.dist-info"
    info.mkdir(parents=True, exist_ok=True)
    (info / "METADATA").write_text(f"Name: numpy\nVersion: {version}\n")

    def claim():  # a worker cannot import this module, but an inner function is sent whole
        import sys

        sys.path.insert(0, str(info.parent))

    return claim


def test_the_versions_are_those_of_the_workers(client, tmp_path):
    archive = tmp_path / "a"
    with cluster_of(1) as other:
        other.run(other_numpy(tmp_path, "0.1"))
        fsdask.run(small_study(), archive, other, fuse=True)
        fsdask.run(small_study(k=[2, 3]), archive, other)
    fsdask.run(small_study(algorithms={"renamed": {"selector": "f_statistic"}}), archive, client)
    first, second, idle = runs_of(archive)
    assert first["versions"]["numpy"] == second["versions"]["numpy"] == "0.1"
    assert first["client_versions"]["numpy"] == np.__version__
    assert idle["versions"] == {}
    fsdask.merge([archive], tmp_path / "merged")
    assert "numpy 0.1," in methods_of(tmp_path / "merged")

    with pytest.warns(fsdask.FsdaskWarning, match=f"numpy 0.1 then, {np.__version__} now"):
        fsdask.run(small_study(algorithms=["random"]), archive, client, fuse=True)
    with pytest.warns(fsdask.FsdaskWarning, match="several versions: numpy 0.1, "):
        fsdask.merge([archive], tmp_path / "merged")
    assert fsdask.verify(archive) == []


def test_a_late_worker_with_other_versions_is_recorded_and_warned_of(tmp_path):
    started, joined = str(tmp_path / "started"), str(tmp_path / "joined")
    claim_numpy = other_numpy(tmp_path, "0.2")

    class OtherNumpyIfLate(WorkerPlugin):
        def setup(self, worker):
            if os.path.exists(started):
                claim_numpy()
                os.environ["LATE"] = "yes"

    def waits_for_the_late_worker(X, y):
        open(joined if "LATE" in os.environ else started, "w").close()
        for _ in range(900):
            time.sleep(0 if os.path.exists(joined) else 0.1)
        return X.var(axis=0)

    study = small_study(algorithms=[waits_for_the_late_worker], classifiers=[])
    with cluster_of(1) as client, ThreadPoolExecutor(1) as pool:
        client.register_plugin(OtherNumpyIfLate())
        pool.submit(lambda: wait_for(lambda: os.path.exists(started)) and client.cluster.scale(2))
        with pytest.warns(fsdask.FsdaskWarning, match="workers have different versions: numpy 0.2"):
            fsdask.run(study, tmp_path / "a", client, fuse=True)
    [run] = runs_of(tmp_path / "a")
    assert run["versions"]["numpy"] == f"0.2 or {np.__version__}"
    assert f"numpy 0.2 or {np.__version__}," in methods_of(tmp_path / "a")
