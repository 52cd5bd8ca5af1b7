"""A run says what `inspect` warns of, stores it, and the report shows it."""

import html
import re
import subprocess
import sys
import warnings

import numpy as np
import pytest
from scipy import sparse
from support import files_in, signal_data, small_study

import fsdask
from fsdask.archive.log.state import LogState
from fsdask.archive.storage.locations import open_storage
from fsdask.archive.writer import Writer
from fsdask.study import data_warnings
from fsdask.study.data_warnings import in_brief, inspect_datasets

X, y = signal_data()
PLATE = np.where(np.arange(30) < 4, 1 - y, y)
FLAT = np.column_stack([X, np.ones(30)])


def flawed():
    """Data with a flaw of every topic but missing values and missing labels."""
    labels = np.repeat([0, 1], [24, 6])
    values = np.random.default_rng(0).exponential(size=(30, 160)) ** 2
    values[values < 0.05] = 0
    values = np.column_stack([values, values, labels, np.zeros(30)])
    values[1] = values[0]
    names = ["2-Sep", *(f"g{at}" for at in range(321))]
    return {"data": values, "y": labels, "batch": labels, "feature_names": names}


def found_in(**datasets):
    return inspect_datasets(small_study(datasets=datasets).datasets)


def topics(entry):
    return {each["topic"] for each in found_in(d=entry)["d"]}


def report_of(archive, tmp_path):
    """The text of the box at the top, and of the table under Run."""
    fsdask.write_report(fsdask.open_results(archive), tmp_path / "r.html", measure="jaccard")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    parts = (
        re.search(f'id="{name}">(.*?)</div>', page, re.S) for name in ("threats", "data-warnings")
    )
    return [part and html.unescape(re.sub("<[^>]*>", " ", part[1])) for part in parts]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_the_warnings_are_those_of_inspect(form):
    entry = flawed()
    values = entry.pop("data")
    expected = fsdask.inspect_dataset(fsdask.load_dataset(values, **entry)).warnings
    found = found_in(d=entry | {"data": form(values)})["d"]
    assert [each["text"] for each in found] == expected
    assert len(expected) == 11
    assert [each["is_threat"] for each in found] == [True] * 3 + [False] * 8


def test_a_giveaway_that_chance_explains_is_no_threat():
    values, labels = signal_data(n=6, p=50)
    found = found_in(d=(values, labels))["d"][0]
    assert "chance alone would give about 5.0" in found["text"]
    assert not found["is_threat"]


def test_advice_that_is_followed_or_in_a_notice_is_left_out():
    entry = flawed()
    entry["data"][5, 3] = np.nan
    entry["y"] = [*entry["y"][:10], None, *entry["y"][11:]]
    steps = ["impute", "log", "variance_filter"]
    assert topics(entry | {"preprocess": steps}) == topics(flawed()) - {"skew", "constant features"}


def test_past_the_budget_threats_are_still_found(monkeypatch):
    monkeypatch.setattr(data_warnings, "_BUDGET", 10_000)
    found = found_in(large=flawed(), small=(FLAT, y))
    assert [each["topic"] for each in found["small"]] == ["constant features"]
    assert sum(each["is_threat"] for each in found["large"]) == 3
    assert sum("did not look for constant" in each["text"] for each in found["large"]) == 1
    assert not any("Nothing varies" in each["text"] for each in found["large"])


def test_huge_sparse_data_is_not_made_dense():
    labels = np.arange(100_000) % 2
    values = sparse.hstack([sparse.eye_array(100_000), sparse.csr_array(labels[:, np.newaxis])])
    first = found_in(d=(values.tocsr(), labels))["d"][0]
    assert "given away by 1 feature ('x100000')" in first["text"]


def test_many_datasets_with_one_flaw_are_summed_up():
    said = [each["text"] for each in in_brief(found_in(**{f"d{at}": (FLAT, y) for at in range(9)}))]
    assert [text[:12] for text in said[:3]] == ["dataset 'd0'", "dataset 'd1'", "dataset 'd2'"]
    assert len(said) == 4
    assert "constant features for 'd3', 'd4', 'd5' and 3 more" in said[3]


def test_a_run_warns_of_threats_says_the_rest_and_stores_both(client, tmp_path, capsys):
    archive, merged = tmp_path / "archive", tmp_path / "merged"

    def run(batch, **options):
        datasets = {"<d>": {"data": FLAT, "y": y, "batch": batch}}
        study = small_study(datasets=datasets, resampling={"repeats": 1, "grid": {"folds": [2, 3]}})
        fsdask.run(study, archive, client, fuse=True, **options)

    with pytest.warns(fsdask.FsdaskWarning, match="'<d>': The batch is confounded") as caught:
        run(PLATE)
    assert [each.filename for each in caught] == [__file__]
    assert capsys.readouterr().err.count("Note: dataset '<d>': Nothing varies in 1 feature") == 1

    before = files_in(archive)
    with pytest.warns(fsdask.FsdaskWarning, match="confounded"):
        run(PLATE)
    assert files_in(archive) == before

    fsdask.merge([archive], merged)
    fsdask.compact(merged)
    top, table = report_of(merged, tmp_path)
    assert "Dataset '<d>': The batch is confounded with the class (Cramér's V = 0.73)" in top
    assert "Nothing varies" not in top
    assert table.count("Nothing varies") == table.count("confounded") == 1

    run(np.arange(30) // 10, replace="<d>")
    top, table = report_of(archive, tmp_path)
    assert top is None
    assert "Nothing varies" in table
    assert "confounded" not in table


def test_a_strict_program_stops_at_a_threat_before_anything_is_written(client, tmp_path):
    for values, message in (
        (X[[0, *range(29)]], "duplicate samples"),
        (X + 9 * y[:, None], "given away"),
    ):
        with (
            warnings.catch_warnings(action="error"),
            pytest.raises(fsdask.FsdaskWarning, match=message),
        ):
            fsdask.run(small_study(datasets={"d": (values, y)}), tmp_path, client, progress=False)
    assert not files_in(tmp_path)


def test_an_archive_without_warnings_gets_them_only_with_other_news(client, tmp_path, capsys):
    archive = tmp_path / "archive"
    options = {"fuse": True, "client": client}
    with pytest.MonkeyPatch.context() as as_released:
        begin = Writer.begin
        as_released.setattr(Writer, "begin", lambda writer, cells, _: begin(writer, cells))
        fsdask.run(small_study(datasets={"d": (FLAT, y)}), archive, progress=False, **options)
    before = files_in(archive)

    fsdask.run(small_study(datasets={"d": (FLAT, y)}), archive, **options)
    assert "Nothing varies" in capsys.readouterr().err
    assert files_in(archive) == before
    assert "did not check it" in report_of(archive, tmp_path)[1]

    fsdask.run(small_study(datasets={"d": (FLAT, y)}, k=[3]), archive, **options)
    [stored] = LogState.of_archive(open_storage(archive)).data_warnings["d"]
    assert stored["topic"] == "constant features"


def test_workers_do_not_import_the_inspection():
    code = "import sys, fsdask.execution.scheduling.graph; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "fsdask.trial" in modules
    assert "fsdask.datasets.inspection" not in modules
