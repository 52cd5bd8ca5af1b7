"""Queries take a table's name or a wildcard wherever they take a label."""

import io

import pandas as pd
import pytest
import xarray as xr
from support import signal_data, small_study
from typer.testing import CliRunner

import fsdask
from fsdask.cli import app
from fsdask.labels import matching

GRID = ["relieff[neighbors=3]", "relieff[neighbors=5]"]
TABLES = dict.fromkeys(GRID, "relieff") | {"r3": "r3", "a*": "a*", "ab": "ab", "ab[n=1]": "ab"}


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("relieff", GRID),
        ("relieff[neighbors=5]", GRID[1:]),
        ("relieff[*]", GRID),
        ("*[neighbors=?]", GRID),
        ("*ff", GRID),  # by their table
        ("r[0-9]", []),
        ("r[!x]*", []),
        ("R3", []),
        ("rel", []),
        ("r.", []),
        ("a*", ["a*"]),
        ("ab", ["ab"]),
        ("*", list(TABLES)),
    ],
)
def test_what_a_pattern_matches(pattern, expected):
    assert matching(pattern, TABLES) == expected


@pytest.fixture(scope="module")
def archive(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("patterns")
    study = small_study(
        datasets={name: signal_data(n) for n, name in enumerate(["bench/a", "own", "bench/b"])},
        algorithms={"f_statistic": {}, "relieff": {"grid": {"neighbors": [3, 5]}}},
        classifiers={"1nn": {}, "svm": {"grid": {"C": [1, 2]}}},
        resampling={"repeats": 2, "folds": 2},
    )
    fsdask.run(study, folder, client, fuse=True, progress=False)
    return folder


@pytest.fixture(scope="module")
def results(archive):
    return fsdask.open_results(archive)


def test_patterns_give_what_their_labels_give(results):
    found = results.accuracy(dataset="bench/*", algorithm=["relieff", "*"], classifier="svm")
    expected = results.accuracy().sel(
        dataset=["bench/a", "bench/b"],
        algorithm=[*GRID, "f_statistic"],
        classifier=["svm[C=1]", "svm[C=2]"],
    )
    xr.testing.assert_identical(found, expected)


def test_a_pattern_may_stand_for_the_one_label_that_is_needed(results):
    assert results.to_xarray("o*").attrs["dataset"] == "own"
    assert results.features("*/a", "relieff", 2).equals(results.features("bench/a", GRID, 2))
    xr.testing.assert_identical(
        results.difference("accuracy", "*3]", "f*"),
        results.difference("accuracy", GRID[0], "f_statistic"),
    )
    found = results.compare(algorithm="relieff", baseline="f*", classifier="*C=2]")
    assert repr(found) == repr(
        results.compare(algorithm=GRID, baseline="f_statistic", classifier="svm[C=2]")
    )


def test_a_positive_class_for_a_label_wins_over_that_for_a_wildcard(results):
    found = results.score("sensitivity", positive={"bench/*": 0, "*": 1, "bench/b": 1})
    assert found["positive"].values.tolist() == ["0", "1", "1"]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda r: r.accuracy(dataset="x*"), r"no dataset matches 'x\*'. Choose from 'bench/a'"),
        (lambda r: r.accuracy(algorithm=["*", "releif"]), "Did you mean 'relieff'"),
        (lambda r: r.to_xarray("bench/*"), "Choose from 'bench/a', 'bench/b'"),
        (lambda r: r.features("bench/*", k=2), "Choose from 'bench/a', 'bench/b'"),
        (lambda r: fsdask.plot(r, "times", dataset="b*"), "one of 'bench/a', 'bench/b'"),
        (lambda r: r.compare(classifier="svm"), r"2 labels.*'svm\[C=1\]', 'svm\[C=2\]'"),
        (lambda r: r.compare(baseline="relieff"), "baseline = 'relieff' matches 2 labels"),
        (lambda r: r.difference("accuracy", "relieff", "f*"), "matches 2 labels"),
        (lambda r: r.difference("accuracy", "f_statistic", "f*"), "between two algorithms"),
    ],
)
def test_too_few_or_too_many_matches_are_refused(results, ask, message):
    with pytest.raises(fsdask.QueryError, match=message):
        ask(results)


def test_the_command_line_takes_patterns(archive):
    options = ["--dataset", "bench/*", "--algorithm", "relieff", "--format", "csv"]
    done = CliRunner().invoke(app, ["stability", str(archive), "--measure", "nogueira", *options])
    table = pd.read_csv(io.StringIO(done.stdout))
    assert (set(table["dataset"]), set(table["algorithm"])) == ({"bench/a", "bench/b"}, {*GRID})
