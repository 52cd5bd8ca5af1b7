"""The SLURM examples on a real SLURM of one node."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from deploy.examples import DEPLOY, substituted
from deploy.processes import need_namespaces, run, unavailable
from support import assert_same_results

import fsdask

SLURM = DEPLOY / "slurm"


@pytest.fixture(scope="module")
def folders(shared, study, tmp_path_factory):
    """Where each example has run, with one of its jobs cancelled. They share a SLURM."""
    programs = ("slurmctld", "slurmd", "sbatch", "munged", "ip")
    if not all(shutil.which(each, path=f"{os.environ['PATH']}:/usr/sbin") for each in programs):
        unavailable("needs SLURM, which .ci/install-system installs")
    need_namespaces("--net", "--uts")
    folders = {name: tmp_path_factory.mktemp(name) for name in ("workers", "array")}
    # With one worker at most, the study can finish only if the cancelled job is replaced.
    changes = {'"ib0"': '"lo"', "maximum = 20": "maximum = 1"}
    (adapted,) = substituted([(SLURM / "cluster.toml").read_text()], changes)
    (folders["workers"] / "cluster.toml").write_text(adapted)
    arguments = [study, "--archive=archive"]
    commands = {
        str(folders["workers"]): [
            "sbatch",
            SLURM / "run.sbatch",
            *arguments,
            "--cluster=cluster.toml",
        ],
        str(folders["array"]): [SLURM / "submit-array.sh", "2", *arguments],
    }
    driver = [sys.executable, Path(__file__).with_name("cancel_midway.py")]
    try:
        run(
            [shared / "tools" / "with-slurm", *driver, json.dumps(commands, default=str)],
            DASK_DISTRIBUTED__DEPLOY__LOST_WORKER_TIMEOUT="1s",  # the default is a 15 s wait
        )
    finally:
        for folder in folders.values():
            for log in [*folder.glob("*.out"), *folder.glob("logs/*")]:
                print(log.name, log.read_text(), sep="\n")  # shown if a test fails
    return folders


def calls_in(folder):
    """The job and the trial of each call of the plug-in, and the state in which each job ended."""
    jobs, trials = zip(*map(str.split, (folder / "calls").read_text().splitlines()), strict=True)
    return jobs, trials, json.loads((folder / "states.json").read_text())


def test_a_study_outlives_a_cancelled_job(folders, local_archive):
    folder = folders["workers"]
    jobs, trials, states = calls_in(folder)
    client = min(states, key=int)

    # COMPLETED is exit status 0, so no trial failed.
    assert (states[client], states[jobs[2]]) == ("COMPLETED", "CANCELLED")
    assert_same_results(local_archive, folder / "archive")
    assert set(jobs[:3]) == {jobs[2]}, "the cancelled job had finished selections"
    assert jobs[2] not in jobs[3:]
    assert trials[2] in trials[3:], "another job did the trial that was cut short"
    assert set(trials[3:]) - set(trials[:3]), "some trials had not begun"
    assert "tls://127.0.0.1:" in "".join(log.read_text() for log in folder.glob("logs/*"))


def test_an_array_finishes_with_one_task_cancelled(folders, local_archive):
    folder = folders["array"]
    jobs, trials, states = calls_in(folder)
    cancelled = jobs[2]
    [survivor] = [job for job in states if "_" in job and job != cancelled]
    [last] = [job for job in states if "_" not in job]

    assert states == {cancelled: "CANCELLED", survivor: "COMPLETED", last: "COMPLETED"}
    assert_same_results(local_archive, folder / "archive")
    assert fsdask.verify(folder / "archive") == []
    done_by = {
        own: [t for job, t in zip(jobs, trials, strict=True) if job == own] for own in states
    }
    assert trials[2] in done_by[last], "the last job did the trial that was cut short"
    assert not {*done_by[survivor]} & {*done_by[cancelled], *done_by[last]}
