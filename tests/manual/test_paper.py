import re
import subprocess
import sys
from pathlib import Path

import pytest

import fsdask

EXPERIMENTS = Path(__file__).parents[2] / "experiments"
pytestmark = pytest.mark.usefixtures("microarrays")


def test_the_papers_study_has_8640_cells():
    assert fsdask.Study.from_file(EXPERIMENTS / "paper.toml").n_cells == 8640


def test_colon_agrees_with_table_2(client, tmp_path):
    limits = {"random": 6, "f_statistic": 3.5, "relieff": 3.5, "mrmr": 3.5}
    # The figure needs these two as well, and nothing is asked of their accuracy.
    cheap = {
        "svm_rfe": {"params": {"halve_until": 1}},
        "kmeans_groups": {"params": {"restarts": 1}},
    }
    study = fsdask.Study(datasets=["colon"], algorithms={name: {} for name in limits} | cheap)
    fsdask.run(study, tmp_path / "archive", client, fuse=True)
    done = subprocess.run(
        [sys.executable, EXPERIMENTS / "reproduce_paper.py", "archive", "--datasets", "colon"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "figure1.png").read_bytes().startswith(b"\x89PNG")
    differences = done.stdout.partition("Mean absolute difference")[2]
    for name, limit in limits.items():
        assert float(re.search(rf"^{name} +(\S+)", differences, re.MULTILINE)[1]) <= limit
