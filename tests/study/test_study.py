import numpy as np
import pandas as pd
import pytest
from support import signal_data, small_study

import fsdask

WINE = "[datasets.wine]\n[algorithms.relieff]\n"


def from_text(folder, text):
    (folder / "study.toml").write_bytes(text.encode())
    return fsdask.Study.from_file(folder / "study.toml")


def test_defaults(tmp_path):
    study = from_text(tmp_path, "[datasets.planted_groups]\n[algorithms.relieff]\n")
    assert (study.seed, study.sizes) == (0, [4, 6, 8, 10, 20, 30, 40, 50])
    assert list(study.classifiers) == ["svm", "1nn"]
    assert [len(folds) for folds in study.datasets["planted_groups"].splits] == [3] * 10


def test_a_file_saved_on_windows(tmp_path):
    assert from_text(tmp_path, "\ufeff" + WINE.replace("\n", "\r\n")).n_cells == 4 * 30


def test_grids_multiply_their_axes(tmp_path):
    study = from_text(
        tmp_path,
        """
        resampling = { repeats = 2, grid = { folds = [3, 5] } }
        classifiers.svm.grid = { C = [0.1, 1] }
        [datasets.wine]
        [datasets.again]
        builtin = "wine"
        resampling = { folds = 4 }
        [algorithms.kmeans]
        selector = "kmeans_groups"
        params = { restarts = 2 }
        grid = { filtered = [true, false], clusters = [5] }
        """,
    )
    shapes = {label: np.shape(each.splits) for label, each in study.datasets.items()}
    assert shapes == {"wine[folds=3]": (2, 3), "wine[folds=5]": (2, 5), "again": (2, 4)}
    assert list(study.classifiers) == ["svm[C=0.1]", "svm[C=1]"]
    assert {label: each.algorithm.nested for label, each in study.algorithms.items()} == {
        "kmeans[clusters=5,filtered=true]": True,
        "kmeans[clusters=5,filtered=false]": False,
    }


def test_a_file_a_frame_and_arrays_give_the_same_dataset(tmp_path, monkeypatch):
    X, y = signal_data()
    frame = pd.DataFrame(X, [f"s{i}" for i in range(30)], [f"g{j}" for j in range(40)])
    frame.assign(kind=y).to_csv(tmp_path / "data.csv")
    monkeypatch.chdir("/")  # the path is relative to the study file
    from_file = from_text(
        tmp_path, 'algorithms = ["mrmr"]\n[datasets.d]\npath = "data.csv"\ntarget = "kind"'
    )
    in_python = small_study(
        datasets={
            "frame": {"data": frame.assign(kind=y), "target": "kind"},
            "pair": (frame, y),
            "loaded": fsdask.load_dataset(
                X, y, feature_names=frame.columns, sample_ids=frame.index
            ),
        }
    )
    contents = [each.content for each in in_python.datasets.values()]
    assert contents == [from_file.datasets["d"].content] * 3


def test_sizes_above_the_feature_count_are_left_out_with_a_notice(tmp_path):
    study = from_text(tmp_path, "k = [20, 13, 5]\n" + WINE)
    assert study.datasets["wine"].sizes == [5, 13]
    assert study.notices == ["'wine' has 13 features, so k = 20 is left out for it."]


def test_a_k_that_a_selector_cannot_reach_gets_a_notice():
    study = small_study(algorithms={"kmeans_groups": {"params": {"clusters": 3}}})
    assert study.notices == ["'kmeans_groups' selects at most 3, however large k is."]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sead = 1\n" + WINE, "unknown key 'sead'. Did you mean 'seed'"),
        ("seed = '1'\n" + WINE, "seed = '1', but it should be a valid integer"),
        ("k = [0, 4]\n" + WINE, r"k = \[0, 4\], but it should be greater"),
        ("k = []\n" + WINE, "at least 1 item"),
        ("classifiers = ['svn']\n" + WINE, "Did you mean 'svm'"),
        ("classifiers = 'svm'\n" + WINE, "should be a list of names"),
        (WINE + "[resampling]\nrepeat = 3", "resampling: unknown key 'repeat'. Did you mean 'repe"),
        (WINE + "[resampling]\nfolds = 1", "folds = 1, but it should be greater"),
        (WINE + "[resampling]\nscheme = 'k-fold'", "Did you mean 'kfold'"),
        (WINE + "[resampling]\nrepeats = 1000000000", "the limit is 100,000"),
        (WINE + "neighbors = 3", r"algorithms.relieff: 'neighbors' is a parameter. Write params"),
        (WINE + "params = { neighbours = 3 }", "Did you mean 'neighbors'"),
        (WINE + "params = { k = 3 }", "'k' is set by the study"),
        (WINE + "grid = { neighbors = 3 }", "should be a list of values"),
        (WINE + "grid = { neighbors = [3, 3] }", "comes up twice"),
        (WINE + "params.neighbors = 1\ngrid.neighbors = [3]", "both a fixed value and a grid"),
        (WINE + "selector = 'absent:f'", "cannot import 'absent'"),
        (WINE + "selector = 3", "unknown selector 3"),
        (WINE + "[datasets.colom]", "datasets.colom: .* Did you mean 'colon'"),
        (WINE + "[datasets.x]\npth = 'a.csv'", "Did you mean 'path'"),
        (WINE + "[datasets.wine]", "not valid TOML"),
        ("[datasets.wine]", "there are no algorithms"),
    ],
)
def test_one_mistake_gives_one_message(tmp_path, text, message):
    with pytest.raises(fsdask.StudyError, match=message) as raised:
        from_text(tmp_path, text)
    assert "\n" not in str(raised.value)


def test_all_mistakes_are_reported_together(tmp_path):
    text = "sead = 1\nk = [99]\n[datasets.wine]\n[datasets.x]\npath = 'no.csv'\n[algorithms.mrnr]"
    with pytest.raises(fsdask.StudyError, match="4 mistakes") as raised:
        from_text(tmp_path, text)
    assert all(each in str(raised.value) for each in ("sead", "mrnr", "no.csv", "smallest k is 99"))


def test_missing_values_are_refused_with_their_place():
    X, y = signal_data()
    X[3, 7] = np.nan
    with pytest.raises(fsdask.StudyError, match="sample '3', feature 'x7'"):
        small_study(datasets={"d": (X, y)})


def test_a_class_in_too_few_groups_is_refused():
    X, y = signal_data()
    groups = np.where(y == 1, np.arange(30) % 4, np.arange(30) + 100)
    with pytest.raises(fsdask.StudyError, match="class '1' has 2 of the 3 groups"):
        small_study(datasets={"d": {"data": X, "y": y, "groups": groups}})
