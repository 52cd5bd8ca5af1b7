"""Submit the sbatch arguments given, and cancel the worker job that is held at the gate.

This runs beside SLURM, whose network the test itself cannot reach. It prints what became of the
client's job and the cancelled one.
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


def main():
    gate = Path(os.environ["GATE"])
    calls = gate / "calls"
    calls.touch()
    client = slurm("sbatch", "--parsable", *sys.argv[1:])
    wait_while(lambda: calls.read_text().count("\n") < 3 and state(client) in ACTIVE)
    worker = calls.read_text().splitlines()[2].split()[0]
    slurm("scancel", worker)
    wait_while(lambda: state(worker) in ACTIVE)
    (gate / "open").touch()
    wait_while(lambda: slurm("squeue", "--noheader"))  # so no worker may outlive the client
    print(json.dumps({"client": state(client), "worker": state(worker)}))


if __name__ == "__main__":
    main()
