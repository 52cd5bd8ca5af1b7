"""The SLURM example on a real SLURM of one node."""

import json
import os
import shutil
import sys
from pathlib import Path

from deploy.examples import DEPLOY, substituted
from deploy.processes import need_namespaces, run, unavailable
from support import assert_same_results


def test_a_study_outlives_a_cancelled_job(shared, study, local_archive, tmp_path, monkeypatch):
    programs = ("slurmctld", "slurmd", "sbatch", "munged", "ip")
    if not all(shutil.which(each, path=f"{os.environ['PATH']}:/usr/sbin") for each in programs):
        unavailable("needs SLURM, which .ci/install-system installs")
    need_namespaces("--net", "--uts")
    monkeypatch.chdir(tmp_path)
    # With one worker at most, the study can finish only if the cancelled job is replaced.
    changes = {'"ib0"': '"lo"', "maximum = 20": "maximum = 1"}
    (adapted,) = substituted([(DEPLOY / "slurm" / "cluster.toml").read_text()], changes)
    Path("cluster.toml").write_text(adapted)
    driver = [sys.executable, Path(__file__).with_name("cancel_midway.py")]
    job = [DEPLOY / "slurm" / "run.sbatch", study, "--archive=archive", "--cluster=cluster.toml"]

    try:
        done = run(
            [shared / "tools" / "with-slurm", *driver, *job],
            GATE=str(tmp_path),
            DASK_DISTRIBUTED__DEPLOY__LOST_WORKER_TIMEOUT="1s",  # the default is a 15 s wait
        )
    finally:
        for log in [*tmp_path.glob("*.out"), *tmp_path.glob("logs/*")]:
            print(log.name, log.read_text(), sep="\n")  # shown if the test fails

    # COMPLETED is exit status 0, so no trial failed.
    assert json.loads(done.stdout) == {"client": "COMPLETED", "worker": "CANCELLED"}
    assert_same_results(local_archive, tmp_path / "archive")
    jobs, trials = zip(*map(str.split, Path("calls").read_text().splitlines()), strict=True)
    assert set(jobs[:3]) == {jobs[2]}, "the cancelled job had finished selections"
    assert jobs[2] not in jobs[3:]
    assert trials[2] in trials[3:], "another job did the trial that was cut short"
    assert set(trials[3:]) - set(trials[:3]), "some trials had not begun"
    assert "tls://127.0.0.1:" in "".join(log.read_text() for log in tmp_path.glob("logs/*"))
