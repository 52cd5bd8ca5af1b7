"""The list to publish is selected on all rows, so rows that look held out get a warning."""

import numpy as np
import pytest
from support import fsdask_command, small_study
from typer.testing import CliRunner

import fsdask
from fsdask.cli import app

pytestmark = pytest.mark.filterwarnings("error")

FIRST, LAST = list(range(20)), list(range(20, 30))
HELD_OUT = "no split trains on 10 of the 30 samples of 'd'"


def custom(*splits):
    return {"scheme": "custom", "splits": list(splits)}


@pytest.mark.parametrize(
    "resampling",
    [
        custom((FIRST, LAST)),
        custom((FIRST, LAST), (LAST, FIRST)),
        custom((FIRST[:10], FIRST[10:]), (FIRST[10:], FIRST[:10])),  # the rest is never tested
        {"scheme": "subsample", "repeats": 1},
        {"scheme": "subsample", "repeats": 30},
        {"scheme": "bootstrap", "repeats": 2},
        {"scheme": "leave_one_out"},
        {"scheme": "noise"},
        {"repeats": 1},
    ],
)
def test_the_rows_decide_and_not_the_scheme(resampling):
    study = small_study(resampling=resampling)
    splits = [split for folds in study.datasets["d"].splits for split in folds]
    n_untrained = 30 - len(np.unique(np.concatenate([split.train for split in splits])))
    expected = [f"no split trains on {n_untrained} of the 30 samples of 'd'"] if n_untrained else []
    assert [notice.partition(" (")[0] for notice in study.notices] == expected


def test_a_grid_gets_one_notice_that_names_its_points():
    grid = {"scheme": "subsample", "repeats": 1, "grid": {"rows": [30, 20, 10]}}
    [notice] = small_study(resampling=grid).notices
    assert notice.startswith("no split trains on 10 of the 30 samples of 'd[rows=20]'")
    assert notice.endswith("some samples of 'd[rows=10]'.")


def test_the_plan_says_so(tmp_path):
    (tmp_path / "study.toml").write_text(
        "k = 2\nalgorithms = ['random']\ndatasets = ['wine']\n"
        "resampling = { scheme = 'custom', splits = [{ train = [0, 1, 60, 61], test = [2] }] }"
    )
    printed = CliRunner().invoke(app, ["plan", str(tmp_path / "study.toml")])
    assert "no split trains on 174 of the 178 samples of 'wine'" in printed.stderr


def test_the_run_and_every_list_to_publish_say_so(client, tmp_path):
    # The shorter training set is stored with padding, which must not count as the last row.
    study = small_study(k=2, resampling=custom((FIRST, LAST), (FIRST[:12], LAST)))
    with pytest.warns(fsdask.FsdaskWarning, match=HELD_OUT):
        results = fsdask.run(study, tmp_path / "a", client, fuse=True)
    with pytest.warns(fsdask.FsdaskWarning, match=HELD_OUT):
        verdict = results.features().attrs["verdict"]
    assert "including the 10 that no split trains on" in verdict
    printed = fsdask_command("features", tmp_path / "a")
    assert verdict in printed.stdout
    assert HELD_OUT in printed.stderr
    with pytest.warns(fsdask.FsdaskWarning, match=HELD_OUT):
        fsdask.write_report(results, tmp_path / "r.html", measure="jaccard")
    assert "no split trains on 10 of the 30 samples" in (tmp_path / "r.html").read_text()


def test_more_repeats_end_the_warning(client, tmp_path):
    with pytest.warns(fsdask.FsdaskWarning, match="more repeats"):
        fsdask.run(small_study(resampling={"scheme": "subsample", "repeats": 1}), tmp_path, client)
    grown = small_study(resampling={"scheme": "subsample", "repeats": 8})
    table = fsdask.run(grown, tmp_path, client, fuse=True).features(k=2)
    assert "no split trains" not in table.attrs["verdict"]
