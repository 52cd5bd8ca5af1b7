import numpy as np
import pytest
from deploy.processes import Servers, run
from support import signal_data

STUDY = """
k = [2, 5]
resampling = { repeats = 2 }
datasets.table = { path = "table.csv", target = "y" }
algorithms.f_statistic = {}
algorithms.gap = { selector = "plugin:gap" }
"""

# With GATE set, it logs each call there, and from the third call on waits for the gate to open.
PLUGIN = """
import os
import time
from pathlib import Path


def gap(X, y, row_ids):
    if gate := os.environ.get("GATE"):
        calls = Path(gate, "calls")
        job = os.environ["SLURM_JOB_ID"]
        if task := os.environ.get("SLURM_ARRAY_TASK_ID"):
            job = f"{os.environ['SLURM_ARRAY_JOB_ID']}_{task}"
        with calls.open("a") as log:
            log.write(f"{job} {'-'.join(map(str, row_ids))}\\n")
        while len(calls.read_text().splitlines()) >= 3 and not Path(gate, "open").exists():
            time.sleep(0.1)
    return abs(X[y == 0].mean(axis=0) - X[y == 1].mean(axis=0))
"""


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """A study file, with a table and a plug-in beside it."""
    folder = tmp_path_factory.mktemp("study")
    X, y = signal_data()
    header = ",".join([*(f"x{column}" for column in range(X.shape[1])), "y"])
    np.savetxt(folder / "table.csv", np.c_[X, y], "%g", ",", header=header, comments="")
    (folder / "plugin.py").write_text(PLUGIN)
    (folder / "study.toml").write_text(STUDY)
    return folder / "study.toml"


@pytest.fixture(scope="session")
def local_archive(study, tmp_path_factory):
    """The study's results from an ordinary local run."""
    archive = tmp_path_factory.mktemp("local") / "archive"
    run(["fsdask", "run", study, "--archive", archive, "--workers", "1"])
    return archive


@pytest.fixture
def servers(tmp_path):
    servers = Servers(tmp_path)
    yield servers
    servers.close()
