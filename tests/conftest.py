import gc
import os
from pathlib import Path

import numpy as np
import pytest
import s3
from deploy.processes import unavailable
from hypothesis import settings
from network import Link
from report.browser import CHROMIUM, chromium
from report.studies import AWKWARD, fails_without_row_0
from support import TaskRecorder, cluster_of, signal_data, small_study

import fsdask

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

gc.set_threshold(100_000)  # as the command line does, since collecting often is slow

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(autouse=True)
def nothing_stays_frozen():
    """A command freezes all objects as it ends, so the tests' garbage would never be freed."""
    yield
    gc.unfreeze()


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and reference values beside the checkout."""
    if not SHARED.is_dir():
        stop = pytest.fail if os.environ.get("FSDASK_REQUIRE_SHARED") else pytest.skip
        stop("needs the real data and reference values in ../shared")
    return SHARED


@pytest.fixture
def microarrays(shared, monkeypatch):
    """Lets the built-in microarray sets load without a download."""
    monkeypatch.setenv("FSDASK_DATA", str(shared / "data" / "sources"))


@pytest.fixture(scope="session")
def client():
    """A real cluster of two worker processes."""
    with cluster_of(2) as client:
        yield client


@pytest.fixture
def executed(client, monkeypatch):
    """The keys of the tasks that the scheduler sees finish during the test.

    Each fused trial is a task of its own, so that trials can be counted.
    """
    monkeypatch.setattr("fsdask.execution.scheduling.batches._MOST_TRIALS", 1)
    recorder = TaskRecorder()
    client.cluster.scheduler.add_plugin(recorder, name="recorder")
    yield recorder
    client.cluster.scheduler.remove_plugin("recorder")


@pytest.fixture
def bucket(s3_server, monkeypatch):
    """The URL of an empty bucket on loopback, with dummy credentials in the environment."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in s3.environment(s3_server).items():
        monkeypatch.setenv(name, value)
    return s3.new_bucket()


@pytest.fixture
def link(bucket, s3_server, monkeypatch):
    """The network to `bucket`, which the test may slow, count or break."""
    with Link(s3_server) as link:
        monkeypatch.setenv("AWS_ENDPOINT_URL", link.endpoint)
        yield link


@pytest.fixture(scope="session")
def s3_server():
    with s3.server() as endpoint:
        yield endpoint


@pytest.fixture(scope="session")
def run(client, tmp_path_factory):
    def run(**changes):
        archive = tmp_path_factory.mktemp("archive")
        return fsdask.run(small_study(**changes), archive, client, fuse=True, progress=False)

    return run


@pytest.fixture(scope="session")
def sweep(run):
    """Five sources of data. One is there under three labels, and one has three classes."""
    X, y = signal_data(0)
    fractions = {"scheme": "subsample", "repeats": 4, "grid": {"fraction": [0.6, 0.8]}}
    with pytest.warns(fsdask.FsdaskWarning, match="k = 10 is left out"):
        return run(
            datasets={f"d{seed}": signal_data(seed) for seed in range(4)}
            | {"again": {"data": X, "y": y, "resampling": fractions}}
            | {"narrow": signal_data(4, p=8, classes=3)},
            algorithms=["random", "f_statistic", "relieff"],
            k=[2, 5, 10],
        )


@pytest.fixture(scope="session")
def awkward(run):
    """Every name is markup in some language, and some trials fail."""
    X, _ = signal_data(p=8)
    own = {"y": np.resize(["$y$", "<i>"], len(X)), "feature_names": [*AWKWARD, "e", "f"]}
    with pytest.warns(fsdask.FsdaskWarning, match="failed"):
        return run(
            datasets={AWKWARD[0]: {"data": X, **own}, "$d$": {"data": X[:, ::-1] + 1, **own}},
            algorithms={name: {"selector": "f_statistic"} for name in AWKWARD}
            | {"flaky": {"selector": fails_without_row_0}},
            classifiers={"$c$": {"classifier": "1nn"}},
        )


@pytest.fixture(scope="module")  # no longer, since it holds the thread's event loop
def browser():
    if CHROMIUM is None:
        unavailable("needs chromium on the PATH")
    with chromium() as browser:
        yield browser
