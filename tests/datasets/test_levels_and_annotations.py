"""What a dataset keeps beside X: the levels of its categories, and its table of annotations."""

import json
import pickle
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse
from typer.testing import CliRunner

import fsdask
from fsdask import Dataset, load_dataset
from fsdask.archive.log.state import LogState
from fsdask.archive.storage.locations import open_storage
from fsdask.arrays import dense
from fsdask.cli import app
from fsdask.datasets.dataset import content_keys

IDS = ["s1", "s2", "s3", "s4", "s5", "s6"]
GENE = [0.5, 1.5, 2.25, 3.5, 4.5, 5.5]
STAGE = ["III", "I", "II", None, "II", "I"]
AGE = [61, None, 47.5, 70, 55, 38]
SMOKER = ["no", "yes", None, "no", "no", "yes"]
SITE = ["a", "a", "b", "b", "c", "c"]
KIND = ["ill", "well", "odd", "ill", "well", "ill"]
FRAME = pd.DataFrame(
    {"gene": GENE, "stage": STAGE, "age": AGE, "smoker": SMOKER, "site": SITE, "kind": KIND},
    pd.Index(IDS, name="sample"),
)
SHEET = FRAME[["age", "smoker", "site", "kind"]]
ARFF_HEAD = """@relation r
@attribute sample string
@attribute gene numeric
@attribute stage {III, IV, II, I}
@attribute age numeric
@attribute smoker {yes, no}
@attribute site string
@attribute kind {ill, well, odd}
@data
"""


def write_sparse_arff(path):
    rows = [line.split(",") for line in FRAME.to_csv(header=False, na_rep="?").split()]
    cells = [[f"{at} {cell}" for at, cell in enumerate(row) if cell != "III"] for row in rows]
    path.write_text(ARFF_HEAD + "".join(f"{{{','.join(row)}}}\n" for row in cells))


TABLES = {
    "a.csv": FRAME.to_csv,
    "commas.csv": lambda path: FRAME.to_csv(path, sep=";", decimal=",", na_rep="NA"),
    "turned.csv": FRAME.T.to_csv,
    "a.xlsx": FRAME.to_excel,
    "a.parquet": FRAME.to_parquet,
    "a.arff": lambda path: path.write_text(ARFF_HEAD + FRAME.to_csv(header=False, na_rep="?")),
    "sparse.arff": write_sparse_arff,
}


def decoded(data, name):
    codes = dense(data.X)[:, data.feature_names.tolist().index(name)]
    return [None if np.isnan(code) else data.levels[name][int(code)] for code in codes]


def listed(column):
    return [None if value != value else value for value in column.tolist()]


def as_lists(data):
    return {name: listed(column) for name, column in data.sample_table.items()}


def clinic(**options):
    return load_dataset(FRAME, target="kind", batch="site", drop=["age", "smoker"], **options)


@pytest.mark.parametrize("name", [*TABLES, "frame"])
def test_every_table_gives_levels_and_annotations_for_the_rows_kept(tmp_path, name):
    options = {"layout": "features_in_rows"} if name == "turned.csv" else {}
    if name in TABLES:
        TABLES[name](tmp_path / name)
    data = load_dataset(
        tmp_path / name if name in TABLES else FRAME,
        target="kind",
        batch="site",
        drop=["age", "smoker", "s5"],
        classes=["ill", "well"],
        **options,
    )
    assert data.sample_ids.tolist() == ["s1", "s2", "s4", "s6"]
    assert list(data.levels) == ["stage"]
    assert decoded(data, "stage") == ["III", "I", None, "I"]
    assert as_lists(data) == {
        "site": ["a", "a", "b", "c"],
        "age": [61, None, 70, 38],
        "smoker": ["no", "yes", "no", "yes"],
    }
    assert data.sample_table["age"].dtype == np.float64
    assert data.annotations["batch"] is data.sample_table["site"]


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_numbers_named_as_categories_keep_their_values_as_levels(kind):
    X = np.array([[9, 1, 10], [9, 2, 0], [9, 3, -2.5], [9, 4, np.nan], [9, 5, -999], [9, 6, 10]])
    data = load_dataset(kind(X), KIND, categorical=["x2"], drop=["x0"], missing=[-999])
    assert decoded(data, "x2") == ["10", "0", "-2.5", None, None, "10"]


def test_levels_follow_a_feature_that_is_renamed_numbered_or_moved():
    renamed = load_dataset(FRAME[["gene", "stage"]], KIND, feature_names=["g", "tumour"])
    assert renamed.levels == {"tumour": ("I", "II", "III")}
    frame = FRAME[["gene", "site", "stage", "smoker"]].set_axis(["g", "c", "c", "c"], axis=1)
    data = load_dataset(frame, KIND, drop=["c_2"])
    assert data.levels == {"c": ("a", "b", "c"), "c_3": ("no", "yes")}


@pytest.mark.parametrize("join", ["id", "position"])
def test_a_sheet_is_typed_after_it_is_joined(tmp_path, join):
    FRAME[["gene", "stage"]].to_csv(tmp_path / "a.csv")
    text = SHEET.to_csv() if join == "position" else SHEET[::-1].to_csv() + "unit,years,,,\n"
    (tmp_path / "sheet.csv").write_text(text)
    data = load_dataset(tmp_path / "a.csv", labels=tmp_path / "sheet.csv", target="kind", join=join)
    own_ids = {"sample": IDS} if join == "position" else {}
    assert as_lists(data) == {"age": AGE, "smoker": SMOKER, "site": SITE} | own_ids
    assert decoded(data, "stage") == STAGE
    pd.testing.assert_series_equal(
        data.sample_table.to_frame()["age"], FRAME["age"], check_index_type=False
    )


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1", "n.a.", "-2e3"], {}, [1, None, -2000]),
        (["1", "ND", "-999.0"], {"missing": ["ND", -999]}, [1, None, None]),
        (["a", "ND", "NA"], {"missing": ["ND"]}, ["a", None, None]),
        (["1,5", "2", ""], {}, [1.5, 2, None]),
        (["1.5", "2", ""], {"decimal": ","}, [1.5, 2, None]),
        (["1,500", "2", ""], {"decimal": ","}, [1.5, 2, None]),
        (["", "NA", ""], {}, [None, None, None]),
        *[
            (cells, {}, cells)
            for cells in (
                ["1,500", "2", "3"],
                ["1.500", "2", "3"],
                ["1,5", "2.5", "3"],
                ["61", ">90", "47"],
                ["007", "8", "9"],
                ["9007199254740993", "1", "2"],
                ["1", "inf", "#DIV/0!"],
                ["none", "none", "None"],
                ["Yes", "yes", "no"],
            )
        ],
    ],
)
def test_a_column_is_numbers_only_if_nothing_is_lost_or_guessed(tmp_path, cells, options, expected):
    (tmp_path / "a.csv").write_text("id,gene\na,1\nb,2\nc,3\n")
    rows = [f"{name};{name};{cell}\n" for name, cell in zip("abc", cells, strict=True)]
    (tmp_path / "sheet.csv").write_text("id;kind;value\n" + "".join(rows))
    data = load_dataset(tmp_path / "a.csv", labels=tmp_path / "sheet.csv", target="kind", **options)
    assert as_lists(data) == {"value": expected}


def test_odd_columns_of_a_frame_do_not_stop_it_loading():
    odd = pd.DataFrame(
        {
            "lists": [[1], [2, 3]],
            "tuples": [(1, 2), (3, 4)],
            "day": pd.to_datetime(["2020-01-02", None]),
            "count": pd.array([3, None], dtype="Int64"),
            "record": [2**53 + 1, 1],
            "alive": [True, False],
        }
    )
    frame = pd.concat([pd.DataFrame({"gene": [0.5, 1.5]}), odd, odd[["alive"]]], axis=1)
    assert as_lists(load_dataset(frame, ["a", "b"], drop=list(odd))) == {
        "day": ["2020-01-02 00:00:00", None],
        "count": [3, None],
        "record": ["9007199254740993", "1"],
        "alive": ["True", "False"],
        "alive_2": ["True", "False"],
    }


def write_h5ad(path):
    import anndata.io
    import h5py

    obs = SHEET.astype({"smoker": object, "site": object, "kind": object})
    obs["smoker"] = pd.Categorical(SMOKER, pd.Index(["yes", "no"], dtype=object))
    var = pd.DataFrame(index=pd.Index(["x0"], dtype=object))
    parts = {"X": np.c_[GENE], "obs": obs.set_axis(pd.Index(IDS, dtype=object)), "var": var}
    with h5py.File(path, "w") as store:
        for name, part in parts.items():
            anndata.io.write_elem(store, name, part)


def write_gct(path):
    table = FRAME[[*SHEET, "gene"]].T.rename(index={"gene": "x0"})
    path.write_text("#1.3\n1\t6\t0\t4\n" + table.to_csv(sep="\t", index_label="id"))


def write_geo(path):
    lines = [["!Series_title", "Six samples"]]
    lines += [
        ["!Sample_characteristics_ch1", *(f"{name}: {value}" for value in column)]
        for name, column in SHEET.astype(object).fillna("NA").items()
    ]
    lines += [["!series_matrix_table_begin"], ["ID_REF", *IDS], ["x0", *map(str, GENE)]]
    path.write_text("".join("\t".join(line) + "\n" for line in lines) + "!series_matrix_table_end")


VARIABLES = {
    "X": np.c_[GENE],
    "age": np.array(AGE, dtype=float),
    "smoker": [text or "" for text in SMOKER],
    "site": SITE,
    "kind": KIND,
    "X_test": np.ones((6, 2)),
    "settings": {"folds": 5},  # NumPy pickles this
    "short": [1, 2],
}
MATRICES = {
    "a.h5ad": write_h5ad,
    "a.gct": write_gct,
    "a_series_matrix.txt": write_geo,
    "a.mat": lambda path: scipy.io.savemat(path, VARIABLES),
    "a.npz": lambda path: np.savez(path, **VARIABLES),
}


@pytest.mark.parametrize("name", MATRICES)
def test_annotations_beside_a_matrix_are_kept(tmp_path, name):
    MATRICES[name](tmp_path / name)
    data = load_dataset(tmp_path / name, target="kind", groups="site", categorical=["x0"])
    assert as_lists(data) == {"site": SITE, "age": AGE, "smoker": SMOKER}
    assert data.sample_table.roles == {"groups": "site"}
    assert decoded(data, "x0") == list(map(str, GENE))


def test_levels_and_unused_annotations_enter_no_key():
    other = FRAME.assign(stage=FRAME["stage"].str.replace("I", "V"))
    data = load_dataset(other.drop(columns=["age", "smoker"]), target="kind", batch="site")
    assert data.levels != clinic().levels
    assert content_keys(data) == content_keys(clinic())


def test_the_table_follows_what_replace_changes():
    data = clinic()
    rows = [4, 0, 0]
    part = replace(
        data,
        X=data.X[rows],
        y=data.y[rows],
        sample_ids=data.sample_ids[rows],
        annotations={"batch": data.annotations["batch"][rows]},
    )
    assert as_lists(part) == {"site": ["c", "a", "a"], "age": [55, 61, 61], "smoker": ["no"] * 3}
    assert as_lists(replace(data, sample_ids=data.sample_ids + "x")) == {"batch": SITE}

    other = replace(data, annotations={"batch": np.array(KIND, dtype=object)})
    assert other.sample_table.roles == {"batch": "batch"}
    assert as_lists(other) == as_lists(data) | {"batch": KIND}
    assert as_lists(replace(data, annotations={}).without_unused_annotations()) == {}


def test_a_dataset_with_only_the_released_fields_is_built_and_unpickled():
    data = clinic()
    assert as_lists(pickle.loads(pickle.dumps(data))) == as_lists(data)
    del data.__dict__["levels"], data.__dict__["sample_table"]
    for old in (Dataset(**vars(data)), pickle.loads(pickle.dumps(data))):
        assert (old.levels, as_lists(old)) == ({}, {"batch": SITE})


def test_without_unused_annotations_a_pickle_holds_none_and_needs_no_pandas():
    assert b"smoker" in pickle.dumps(clinic())
    pickled = pickle.dumps(clinic().without_unused_annotations())
    assert b"smoker" not in pickled
    code = "import pickle, sys; print(*pickle.load(sys.stdin.buffer).sample_table, *sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], input=pickled, capture_output=True)
    assert done.stdout.split()[0] == b"site"
    assert b"pandas" not in done.stdout.split()


def test_the_archive_has_the_levels_and_no_unused_annotation(tmp_path):
    frame = pd.concat([FRAME.dropna()] * 4, ignore_index=True)
    data = load_dataset(frame, target="kind", drop=["age", "smoker", "site"])
    study = fsdask.Study(
        datasets={"d": data}, algorithms=["random"], k=[1], resampling={"repeats": 1, "folds": 2}
    )
    fsdask.run(study, tmp_path / "archive", workers=1, progress=False)
    entries = [path.read_text() for path in sorted((tmp_path / "archive" / "log").iterdir())]
    assert json.loads(entries[0])["entry"]["levels"] == {"d": {"stage": ["I", "II", "III"]}}
    assert "smoker" not in "".join(entries)
    for part in (tmp_path / "archive").rglob("*.npz"):
        with np.load(part) as arrays:
            assert not any("smoker" in name for name in arrays)


def test_the_archive_keeps_the_levels_last_given_for_the_same_codes(client, tmp_path):
    def run(stages, archive):
        frame = pd.DataFrame({"gene": np.sin(np.arange(12)), "stage": stages * 6})
        data = {"d": (frame, ["a", "a", "b", "b"] * 3)}
        study = fsdask.Study(datasets=data, algorithms=["random"], k=[1], resampling={"repeats": 1})
        fsdask.run(study, tmp_path / archive, client, progress=False)

    run(["I", "II"], "a")
    run(["II", "III"], "a")
    fsdask.merge([tmp_path / "a"], tmp_path / "merged")
    for archive in ("a", "merged"):
        assert LogState.open(open_storage(tmp_path / archive)).levels["d"]["stage"] == ["II", "III"]


def test_a_gap_does_not_rename_numbered_levels(tmp_path):
    pd.DataFrame({"stage": [1, 2, None] * 2, "y": list("ababab")}).to_csv(tmp_path / "a.csv")
    data = load_dataset(tmp_path / "a.csv", target="y", categorical=["stage"])
    assert data.levels == {"stage": ("1", "2")}


def test_inspect_shows_what_each_code_stands_for(tmp_path):
    FRAME.to_csv(tmp_path / "a.csv")
    command = ["inspect", str(tmp_path / "a.csv"), "--target", "kind"]
    assert "0 = 'I', 1 = 'II', 2 = 'III'" in CliRunner().invoke(app, command).stdout
    as_json = json.loads(CliRunner().invoke(app, [*command, "--format", "json"]).stdout)
    assert as_json["levels"]["smoker"] == ["no", "yes"]


def test_a_dataset_is_rebuilt_from_its_fields_with_an_equal_table():
    frame = pd.DataFrame({"gene": [0.1, 0.3], "age": [61, None], "site": ["a", "b"]})
    data = load_dataset(frame, ["ill", "well"], batch="site", drop=["age"])
    rebuilt = Dataset(**asdict(data))
    assert rebuilt.sample_table == data.sample_table
    assert rebuilt.sample_table != data.without_unused_annotations().sample_table
