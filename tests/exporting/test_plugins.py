"""Plug-ins are stored as text, and an export makes the same ones again."""

import functools
import linecache
import re
import sys
from dataclasses import dataclass
from importlib.metadata import version
from types import ModuleType
from typing import ClassVar

import numba
import numpy as np
import pytest
import scipy.stats
from exporting.reruns import assert_equal_archives, meanings, rerun, run
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeClassifier
from support import files_in, signal_data, small_study, training_of

import fsdask
from fsdask.archive import rerun_inputs
from fsdask.archive.storage.locations import open_storage
from fsdask.archive.writer import Writer
from fsdask.selectors.core.resolve import find_selector
from fsdask.user_code.importing import forget_study_modules

pytestmark = pytest.mark.filterwarnings("ignore:the archive has .* pending cells")
X, Y = signal_data(n=18, p=8)
POWER = 2
WEIGHTS = {"all": np.linspace(1, 2, 8, dtype=np.float32), "none": (float("inf"), None)}
ODD = re.compile(r"[13579]$")


def gap(X, y):
    return np.abs(X[y == 0].mean(axis=0) - X[y == 1].mean(axis=0))


def weighted(X: np.ndarray, y: "Unknown", feature_names, *, power=POWER):  # noqa: F821
    # This comment is kept.
    is_odd = np.array([bool(ODD.search(name)) for name in feature_names])
    return gap(X, y) ** power * WEIGHTS["all"] + is_odd + scipy.stats.skew(X)


def countdown(X, y, steps=2):
    return countdown(X**2, y, steps - 1) if steps else gap(X, y)


def with_offset(offset):
    def shifted(X, y):
        text = """two
        lines"""
        return gap(np.abs(X + offset), y) + len(text)

    return shifted


def negated(function):
    @functools.wraps(function)
    def wrapper(*arguments, **keywords):
        return -function(*arguments, **keywords)

    return wrapper


@negated
def decorated(X, y, k):
    return gap(X, y) * k


@numba.njit
def total(column):
    return column.sum()


def compiled(X, y):
    return np.array([total.py_func(column) for column in X.T])


@dataclass
class Scaled:
    factor: float
    exponent = POWER + 1

    def __call__(self, X, y):
        return gap(X * self.factor + 1, y) ** self.exponent


class Configured:
    signs: ClassVar = {"all": 1.0}

    def __call__(self, X, y):
        return gap(X, y) * self.signs["all"] + self.offsets[0]


Configured.signs["all"] = -1.0
Configured.offsets = [2.0]


class Root:
    def score(self, X, y):
        return gap(X, y) ** 0.5


class Spread(BaseEstimator):
    def __init__(self, ddof=POWER):
        self.ddof = ddof

    def fit(self, X, y):
        self.coef_ = X.std(axis=0, ddof=self.ddof)
        return self


PAIR = (lambda X, y: gap(X, y) + 1, lambda X, y: gap(X**3, y))
OBJECTS = {
    "globals": weighted,
    "recursive": countdown,
    "closure": with_offset(0.5),
    "decorated": decorated,
    "compiled": compiled,
    "partial": functools.partial(countdown, steps=1),
    "first lambda": PAIR[0],
    "second lambda": PAIR[1],
    "bound default": [lambda X, y, n=n: gap(X**n, y) for n in (3, 4)][0],  # noqa: RUF015
    "callable": Scaled(1.5),
    "changed class": Configured(),
    "method": Root().score,
    "own estimator": Spread(ddof=1),
    "pipeline": make_pipeline(MinMaxScaler(), SelectKBest(lambda X, y: f_classif(X**2, y), k=3)),
    "versioned": {"selector": with_offset(1), "version": "1 of 2"},
}


@pytest.fixture(autouse=True)
def _no_modules_left():
    yield
    forget_study_modules()


def tiny(**changes):
    keys = {"datasets": {"d": (X, Y)}, "resampling": {"repeats": 1, "folds": 2}, "classifiers": []}
    return small_study(**keys | changes)


def begun(study, archive, replace=()):
    """An archive that holds all of a study but its results."""
    Writer(open_storage(archive), study, replace).begin()
    return archive


def study_in(folder, algorithms, **modules):
    folder.mkdir(exist_ok=True)
    np.savez(folder / "d.npz", X=X, y=Y)
    for name, text in modules.items():
        path = folder / f"{name.replace('__', '/', 1)}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    head = 'k = [2]\nclassifiers = []\ndatasets.d.path = "d.npz"\n[algorithms]\n'
    (folder / "study.toml").write_text(head + algorithms)
    return fsdask.Study.from_file(folder / "study.toml")


def behaviour(study):
    """Each algorithm's definition, and what it selects."""
    found = {}
    for label, each in study.algorithms.items():
        selection = each.algorithm.select(training_of(X, Y), 3, seed=0)
        weights = None if selection.weights is None else selection.weights.tolist()
        found[label] = each.algorithm.definition, selection.features.tolist(), weights
    return found


def exported(study, tmp_path):
    [path] = fsdask.export(begun(study, tmp_path / "archive"), to=tmp_path / "export")
    return fsdask.Study.from_file(path)


def texts_in(folder):
    files = files_in(folder).items()
    return {str(p.relative_to(folder)): t.decode() for p, t in files if p.suffix == ".py"}


@pytest.mark.parametrize("name", OBJECTS)
def test_a_python_object_comes_back_with_its_key(name, tmp_path):
    study = tiny(algorithms={name: OBJECTS[name]})
    assert behaviour(exported(study, tmp_path)) == behaviour(study)
    [text] = texts_in(tmp_path / "export").values()
    assert "pytest" not in text, "only what it uses is stored"
    assert ("# This comment is kept." in text) == (name == "globals")


def test_values_are_those_of_when_the_study_was_made(tmp_path, monkeypatch):
    study = tiny(algorithms=[weighted])
    monkeypatch.setitem(WEIGHTS, "all", 0)
    assert behaviour(exported(study, tmp_path)) == behaviour(study)


def test_the_cells_of_a_notebook_are_found(tmp_path, monkeypatch):
    notebook = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", notebook)
    cells = [
        "import numpy as np\nfrom sklearn.base import BaseEstimator\nprivate = 'diary'\n",
        "class Mine(BaseEstimator):\n  def fit(self, X, y):\n    self.coef_ = np.ptp(X, axis=0)\n"
        "    return self\n",
        "def mine(X, y):\n    return np.std(X, axis=0)\n",
    ]
    for number, cell in enumerate(cells):
        name = f"<cell {number}>"
        monkeypatch.setitem(linecache.cache, name, (0, None, cell.splitlines(True), name))
        exec(compile(cell, name, "exec"), vars(notebook))
    study = tiny(algorithms=[notebook.mine, notebook.Mine()])

    assert behaviour(exported(study, tmp_path)) == behaviour(study)
    assert "diary" not in str(texts_in(tmp_path / "export"))


def test_plugins_in_every_place_give_equal_results(client, tmp_path):
    trees = {"classifier": DecisionTreeClassifier(max_depth=1), "grid": {"max_depth": [None, 2]}}
    inner = {"classifier": LinearDiscriminantAnalysis()}
    study = tiny(
        datasets={"d": {"data": X, "y": Y, "preprocess": [MinMaxScaler((0, 3))]}},
        algorithms={
            "mine": {"selector": weighted, "grid": {"power": [1, 2]}},
            "blind": {"selector": Spread(), "supervised": True},
            "chain": {"params": {"steps": [{"selector": gap, "k": 4}, "sklearn.svm:LinearSVC"]}},
            "forward": {"params": inner},
        },
        classifiers={"tree": trees},
        k=[2],
    )
    run(study, tmp_path / "archive", client)
    studies = fsdask.export(tmp_path / "archive", to=tmp_path / "export")

    assert_equal_archives(tmp_path / "archive", rerun(studies, client, tmp_path))
    hashes = rerun_inputs.about(study)["plugins"]
    assert hashes.keys() == {"d", "mine", "blind", "chain", "forward", "tree"}
    assert hashes["mine"] == find_selector(weighted).code


PLUGIN = """import pathlib
import yaml
import tools.maths
from tools import maths as same
pathlib.Path("imported").touch()
def mine(X, y):
    return tools.maths.spread(X) + same.spread(X)
"""
TOOLS = {
    "tools____init__": "",
    "tools__maths": "from .inner import power\ndef spread(X):\n    return X.std(axis=0) ** power\n",
    "tools__inner": "power = 1\n",
}


def test_files_are_copied_whole_and_never_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = 'mine.selector = "plugin:mine"\nchain.grid.steps = [["plugin:mine"], ["variance"]]'
    study = study_in(tmp_path / "author", table, plugin=PLUGIN, unused="", **TOOLS)
    sources = texts_in(tmp_path / "author")
    (tmp_path / "author" / "plugin.py").write_text("edited before the run")
    begun(study, tmp_path / "archive")
    forget_study_modules()
    (tmp_path / "imported").unlink()

    [path] = fsdask.export(tmp_path / "archive", to=tmp_path / "export")
    assert not (tmp_path / "imported").exists()
    del sources["unused.py"]
    assert texts_in(tmp_path / "export") == sources
    assert f"PyYAML=={version('pyyaml')}" in (tmp_path / "export/requirements.txt").read_text()
    again = fsdask.Study.from_file(path)
    assert (tmp_path / "imported").exists()
    assert behaviour(again) == behaviour(study)
    assert meanings(begun(again, tmp_path / "rerun")) == meanings(tmp_path / "archive")


def test_two_texts_of_one_module_are_both_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = {}
    for power, extra in ((1, ""), (2, ", version = 7"), (3, "")):
        table = f'p{power} = {{ selector = "plugin:mine"{extra} }}'
        tools = TOOLS | {"tools__inner": f"power = {power}\n"}
        study = study_in(tmp_path / "author", table, plugin=PLUGIN, **tools)
        begun(study, tmp_path / "archive")
        expected |= behaviour(study)
    [path] = fsdask.export(tmp_path / "archive", to=tmp_path / "export")
    assert behaviour(fsdask.Study.from_file(path)) == expected
    assert len({str(weights) for _, _, weights in expected.values()}) == 3


@pytest.mark.parametrize("has_data", [False, True])
def test_an_entry_point_is_copied_or_pinned(has_data, tmp_path, monkeypatch):
    from fsdask.user_code import code_hash, module_files

    site = tmp_path / "site"
    files = {
        "shared_methods/__init__.py": "def spread(X, y):\n    return X.std(axis=0)\n",
        "shared_methods-1.2.dist-info/METADATA": "Name: shared-methods\nVersion: 1.2\n",
        "shared_methods-1.2.dist-info/top_level.txt": "shared_methods\n",
        "shared_methods-1.2.dist-info/entry_points.txt": (
            "[fsdask.selectors]\nshort = shared_methods:spread\n"
        ),
    }
    for name, text in (files | ({"shared_methods/table.csv": ""} if has_data else {})).items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    with monkeypatch.context() as installed:
        installed.syspath_prepend(site)
        installed.setattr(code_hash, "_LIBRARY_FOLDERS", [*code_hash._LIBRARY_FOLDERS, site])
        installed.setattr(module_files, "_distributions", module_files._distributions.__wrapped__)
        study = tiny(algorithms=["short"])
        del sys.modules["shared_methods"]
    [path] = fsdask.export(begun(study, tmp_path / "archive"), to=tmp_path / "export")

    assert ("shared-methods==1.2" in (path.parent / "requirements.txt").read_text()) == has_data
    if not has_data:
        assert behaviour(fsdask.Study.from_file(path)) == behaviour(study)


def test_code_with_no_true_source_is_named(tmp_path, monkeypatch, recwarn):
    typed = {}
    exec("def typed(X, y):\n    return X[0]\n", typed)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "edited.py").write_text("def edited(X, y):\n    return X[0]\n")
    find_selector("edited:edited")
    (tmp_path / "edited.py").write_text("def edited(X, y):\n    return X[-1]\n")
    monkeypatch.setenv("SERVICE_TOKEN", "not-for-readers")
    header = "Bearer not-for-readers"
    algorithms = {"a": typed["typed"], "b": "edited:edited", "c": lambda X, y: X[len(header)]}
    archive = begun(tiny(algorithms=algorithms), tmp_path / "archive")
    del sys.modules["edited"]

    fsdask.export(archive, to=tmp_path / "export")
    reasons = ["not defined in a file", "edited after it was loaded", "from the environment"]
    for reason, warning in zip(reasons, recwarn.list[:3], strict=True):
        assert reason in str(warning.message)
    assert texts_in(tmp_path / "export") == {}


def test_a_module_that_reads_the_environment_is_noted(tmp_path):
    text = "import os\nSIGN = int(os.getenv('SIGN', 1))\ndef f(X, y):\n    return SIGN * X.std(0)\n"
    study = study_in(tmp_path, 'mine.selector = "signed:f"', signed=text)
    with pytest.warns(fsdask.FsdaskWarning) as notes:
        exported(study, tmp_path)
    assert "line 2 of signed.py seems to read an environment" in str(notes[0].message)


def test_a_path_in_a_plugin_is_noted(tmp_path, recwarn):
    path = "/home/author/weights.npy"
    study = tiny(algorithms={"mine": lambda X, y: np.load(path)})
    fsdask.export(begun(study, tmp_path / "archive"), to=tmp_path / "export")
    assert "a path on the author's machine" in str(recwarn[0].message)


@pytest.mark.parametrize("name", ["../outside.py", "README.md"])
def test_a_stored_name_that_is_no_module_is_refused(name, tmp_path):
    study = tiny(algorithms=[gap])
    study.algorithms["gap"].algorithm.selector.portable.source.files[name] = ""
    archive = begun(study, tmp_path / "archive")
    with pytest.raises(fsdask.ArchiveError, match="no name of a Python module"):
        fsdask.export(archive, to=tmp_path / "export")
    assert list(tmp_path.iterdir()) == [archive]
