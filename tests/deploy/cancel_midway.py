"""Run commands that submit jobs, and each time cancel the job that is held at the gate.

This runs beside SLURM, whose network the test itself cannot reach. Its argument is JSON, with a
command for each folder. In that folder it writes what became of each job.
"""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

ACTIVE = {"PENDING", "RUNNING", "COMPLETING"}


def slurm(*command):
    return subprocess.check_output(command, text=True).strip()


def state(job):
    return re.search(r"JobState=(\w+)", slurm("scontrol", "show", "job", job))[1]


def wait_while(condition):
    deadline = time.monotonic() + 120
    while condition():
        assert time.monotonic() < deadline, slurm("squeue")
        time.sleep(0.2)


def cancel_midway(command):
    calls = Path("calls")
    calls.touch()
    submitted = re.findall(r"\d+", slurm(*command))
    wait_while(lambda: calls.read_text().count("\n") < 3 and state(submitted[-1]) in ACTIVE)
    held = calls.read_text().splitlines()[2].split()[0]
    slurm("scancel", held)
    wait_while(lambda: state(held) in ACTIVE)
    Path("open").touch()
    wait_while(lambda: slurm("squeue", "--noheader"))  # so no worker may outlive its client
    jobs = [line.split()[0] for line in calls.read_text().splitlines()]
    Path("states.json").write_text(json.dumps({job: state(job) for job in [*jobs, submitted[-1]]}))


if __name__ == "__main__":
    for folder, command in json.loads(sys.argv[1]).items():
        os.chdir(folder)
        os.environ["GATE"] = folder
        cancel_midway(command)
