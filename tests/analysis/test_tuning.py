"""The choices of `tuned` in an archive: counting them, keeping them and exporting them."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
from exporting.reruns import rerun
from report.studies import page_text
from support import damage, signal_data, small_study, stored
from typer.testing import CliRunner

import fsdask
from fsdask.analysis.queries.tuning import candidate_names
from fsdask.archive.log.state import LogState
from fsdask.archive.storage.locations import open_storage
from fsdask.cli.app import app
from fsdask.record_columns import concatenate, decode_records, encode_records
from fsdask.records import SelectionRecord

BLOCKS = [0, 10, 20, 30]


def block(X, y, start):
    """Its first feature tells which candidate it was."""
    return [start, start + 1, start + 2]


def picky(X, y, row_ids):
    if 0 not in row_ids:
        raise ValueError("row 0 is missing")
    return [0]


def data():
    """Blocks 0 and 10 are about as good, and which is better depends on k."""
    X, y = signal_data(n=36)
    X[:, 10:13] += y[:, np.newaxis] * [0.6, 1.2, 1.2]
    return X, y


def tuned(**params):
    return {"selector": "tuned", "params": {"folds": 2} | params}


def grow(client, archive, replace=(), **changes):
    keys = {
        "datasets": {"d": data()},
        "algorithms": {"t": tuned(members=[block], grid={"start": BLOCKS}), "f": "f_statistic"},
        "k": [3, 1],
        "classifiers": ["1nn"],
        "resampling": {"repeats": 3},
    }
    study = small_study(**keys | changes)
    return fsdask.run(study, archive, client, fuse=True, progress=False, replace=replace)


def from_selections(archive):
    """The table, from the selected features that xarray alone reads."""
    root = stored(archive).sel(algorithm="t", position=0, drop=True)
    rows = []
    for dataset in root["dataset"].values:
        for k in (1, 3):
            own = root.sel(dataset=dataset, k=k)
            first = own["selected"].values[own["selected"].values >= 0]
            for start in BLOCKS:
                count = (first == start).sum()
                name = f"plugin:block (start = {start})"
                reference = own["reference"].item() == start
                rows.append((dataset, "t", k, name, count, count / len(first), reference))
    names = ["dataset", "algorithm", "k", "candidate", "count", "share", "reference"]
    return pd.DataFrame(rows, columns=names).astype({"dataset": str})


@pytest.fixture(scope="module")
def archive(client, tmp_path_factory):
    archive = tmp_path_factory.mktemp("tuning") / "archive"
    grow(client, archive, resampling={"repeats": 1})
    grow(client, archive, permutations=1)
    return archive


@pytest.fixture
def copy(archive, tmp_path):
    return shutil.copytree(archive, tmp_path / "copy")


def assert_table(archive, expected):
    pd.testing.assert_frame_equal(fsdask.open_results(archive).tuning(), expected)


def test_the_counts_are_those_of_the_stored_selections(archive):
    expected = from_selections(archive)
    assert_table(archive, expected)
    by_k = expected.pivot(index="candidate", columns="k", values="count")
    assert by_k.sum().tolist() == [9, 9]
    assert (by_k[1] != by_k[3]).any()
    assert (by_k == 0).any(axis=None)
    narrowed = fsdask.open_results(archive).tuning(dataset="d", algorithm="*", k=3)
    pd.testing.assert_frame_equal(narrowed, expected[expected["k"] == 3].reset_index(drop=True))


def test_it_survives_merging_and_compacting(archive, tmp_path):
    expected = from_selections(archive)
    fsdask.merge([archive], tmp_path / "merged")
    assert_table(tmp_path / "merged", expected)
    for minimal in (False, True):
        fsdask.compact(tmp_path / "merged", minimal=minimal)
        assert_table(tmp_path / "merged", expected)


def test_columns_with_and_without_choices_can_be_joined():
    old = encode_records([SelectionRecord(split="a", depth=1, error="no")])
    new = encode_records([SelectionRecord(split="b", depth=1, choice=np.array([4]))])
    assert "selections.choice" not in old
    choices = [each.choice for each in decode_records(concatenate([old, new, old]))]
    assert [None if each is None else each.tolist() for each in choices] == [None, [4], None]


def test_a_label_counts_only_its_own_splits_and_its_current_meaning(client, copy):
    X, y = data()
    grow(client, copy, datasets={"short": (X, y)}, resampling={"repeats": 1})
    assert_table(copy, from_selections(copy))
    other = {"t": tuned(members=["random", "f_statistic"])}
    table = grow(client, copy, ["t"], algorithms=other, k=[3], resampling={"repeats": 1}).tuning()
    assert table[["dataset", "k", "candidate"]].values.tolist() == [
        ["d", 3, "random"],
        ["d", 3, "f_statistic"],
    ]
    assert table["count"].sum() == 3


def test_shards_of_a_study_with_covariates_merge_into_the_whole_count(client, tmp_path):
    X, y = data()
    dataset = {"data": X, "y": y, "covariates": {"age": X[:, 39]}, "groups": np.arange(36) // 2}
    algorithms = {"t": tuned(members=[block], grid={"start": BLOCKS})}
    study = small_study(datasets={"d": dataset}, algorithms=algorithms, k=[1, 3])
    shards = [tmp_path / "0", tmp_path / "1"]
    for number, shard in enumerate(shards):
        fsdask.run(study, shard, client, shard=(number, 2), fuse=True, progress=False)
    fsdask.merge(shards, tmp_path / "merged")
    expected = from_selections(tmp_path / "merged")
    assert expected["count"].sum() == 12
    assert_table(tmp_path / "merged", expected)


def test_failed_trials_are_not_counted(client, tmp_path):
    with pytest.warns(fsdask.FsdaskWarning, match="failed"):
        results = grow(client, tmp_path, algorithms={"t": tuned(members=[picky, "random"])}, k=[1])
    table = results.tuning()
    assert table["count"].tolist() == [0, 0]
    assert table["share"].isna().all()
    assert not table["reference"].any()


def test_a_damaged_part_is_an_error_and_not_a_smaller_count(copy):
    log = LogState.open(open_storage(copy))
    data_key = log.bindings["dataset"]["d"].about["data_key"]
    damage(copy, log.parts(f"results/{data_key}/{log.bindings['algorithm']['t'].key}")[0])
    with pytest.raises(fsdask.ArchiveError, match="a part is missing or damaged"):
        fsdask.open_results(copy).tuning()


def test_an_algorithm_that_records_no_choice_is_refused(archive):
    with pytest.raises(fsdask.QueryError, match="it is not the selector of 'f'"):
        fsdask.open_results(archive).tuning(algorithm="f")


def test_the_command_prints_the_table(archive):
    printed = CliRunner().invoke(app, ["tuning", str(archive), "--format", "csv"])
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(printed.stdout)), from_selections(archive)
    )


def test_candidates_are_named_in_words_and_told_apart():
    forward = {"selector": "forward", "params": {"classifier": {"classifier": "svm", "params": {}}}}
    steps = [{"selector": "f_statistic", "k": 30}, forward]
    members = [{"selector": "chain", "params": {"steps": steps}}, *["plugin:<lambda>"] * 2]
    assert candidate_names(members) == [
        "chain (steps = [f_statistic (k = 30), forward (classifier = svm)])",
        "plugin:<lambda> (candidate 2)",
        "plugin:<lambda> (candidate 3)",
    ]


def test_an_export_makes_the_same_choices(client, tmp_path):
    inner = {"members": ["relieff", block], "grid": {"neighbors": [1, 10], "start": [0, 10]}}
    algorithms = {
        "t": tuned(**inner) | {"grid": {"metric": ["mcc", "auc"]}},
        "grids": tuned(members=["f_statistic"]) | {"grid": {"grid": [{"k": [1, 2]}]}},
        "lists": tuned(grid={"k": [1, 2]}) | {"grid": {"members": [["random"]]}},
    }
    archive = tmp_path / "archive"
    results = grow(client, archive, algorithms=algorithms, k=[2], resampling={"repeats": 1})
    again = rerun(fsdask.export(archive, tmp_path / "export"), client, tmp_path)
    pd.testing.assert_frame_equal(fsdask.open_results(again).tuning(), results.tuning())


def test_the_methods_describe_tuning_only_where_it_is_used(client, tmp_path):
    steps = [tuned(members=["random", "f_statistic"]) | {"k": 3}, "variance"]
    algorithms = {
        "t": tuned(members=["f_statistic", "kmeans_groups"]),
        "chain": {"params": {"steps": steps}},
        "f": "f_statistic",
    }
    results = grow(client, tmp_path / "a", algorithms=algorithms, resampling={"repeats": 1})
    for algorithm in algorithms:
        fsdask.write_report(results, tmp_path / "r.html", algorithm=algorithm, measure="nogueira")
        text = page_text(tmp_path / "r.html", "methods")
        assert ("The selector tuned chose among its candidates" in text) == (algorithm != "f")
        for words in ("auc_ovr; folds = 2)", "candidates of t were f_statistic and kmeans_groups."):
            assert (words in text) == (algorithm == "t")
