"""A fault of the machine stops a run. It is never a trial's failure, or a mistake in the study."""

import errno
import mmap
import os
import sys

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.preprocessing import FunctionTransformer
from support import fsdask_command, small_study, stored

import fsdask
from fsdask import trial
from fsdask.errors import raise_if_machine_fault
from fsdask.selectors import Algorithm

FULL = "No space left on device"
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's own faults")


def fill_disk(X=None):
    with open("/dev/full", "w") as file:
        file.write("more")


def troubled(X, y, how, folder):
    if os.path.exists(f"{folder}/mended"):
        return X.std(axis=0)
    if how == "full":
        fill_disk()
    if how == "wrapped":
        try:
            fill_disk()
        except OSError:
            raise ValueError("the model could not be saved") from None
    if how == "numpy":
        np.ones(100_000).tofile("/dev/full")
    if how == "files":
        while True:
            os.open(os.devnull, os.O_RDONLY)
    if how == "mapped":  # as when the disk cannot supply a page of the file
        with open(f"{folder}/{os.getpid()}", "w+b") as file:
            file.truncate(10)
            pages = mmap.mmap(file.fileno(), 10)
            file.truncate(0)
            pages[0]
    if how == "absent":
        os.stat(f"{folder}/absent")
    if how == "absurd":
        np.ones(2**58)
    if how == "short once":
        open(f"{folder}/mended", "w").close()
        raise MemoryError


def study_with(how, folder):
    algorithm = {"selector": troubled, "params": {"how": how, "folder": str(folder)}}
    return small_study(algorithms={"own": algorithm}, resampling={"repeats": 1})


def assert_stops(study, archive, client, reason):
    with pytest.raises(fsdask.RunError, match=f"had a fault.*{reason}.*continues"):
        fsdask.run(study, archive, client)
    assert fsdask.open_results(archive).status()[1].empty


@needs_linux
@pytest.mark.parametrize(
    ("how", "reason"),
    [
        ("full", FULL),
        ("wrapped", FULL),
        ("numpy", "requested and"),
        ("files", "Too many open files"),
        ("mapped", "SIGBUS"),
    ],
)
def test_a_fault_under_a_plugin_stops_the_run_until_it_is_mended(client, tmp_path, how, reason):
    study, archive = study_with(how, tmp_path), tmp_path / "archive"
    assert_stops(study, archive, client, reason)
    (tmp_path / "mended").touch()
    fsdask.run(study, archive, client)
    assert (stored(archive)["status"] == 2).all()


@needs_linux
def test_a_fault_under_a_classifier_stops_the_run(client, tmp_path):
    class Saving(DummyClassifier):
        def fit(self, X, y):
            fill_disk()

    assert_stops(small_study(classifiers={"own": Saving()}), tmp_path, client, FULL)


@pytest.fixture
def make_workers_raise(client):
    """Has every selection raise in the workers themselves, though not in their children."""

    def change(error):
        def fail(*_):
            raise error

        trial.unchanged = Algorithm.prepare, trial.select_in_place
        Algorithm.prepare = trial.select_in_place = fail

    def restore():
        Algorithm.prepare, trial.select_in_place = trial.unchanged

    yield lambda error: client.run(change, error)
    client.run(restore)


def test_a_fault_in_a_worker_itself_stops_the_run(client, tmp_path, make_workers_raise):
    make_workers_raise(OSError(errno.EDQUOT, "over quota"))
    assert_stops(small_study(), tmp_path, client, "over quota")


def test_a_worker_that_is_short_of_memory_fails_no_trial(client, tmp_path, make_workers_raise):
    make_workers_raise(MemoryError())
    fsdask.run(small_study(), tmp_path, client)
    assert (stored(tmp_path)["status"] == 2).all()


def test_memory_that_is_refused_only_once_fails_no_trial(client, tmp_path):
    fsdask.run(study_with("short once", tmp_path), tmp_path / "archive", client)
    assert (stored(tmp_path / "archive")["status"] == 2).all()


@pytest.mark.parametrize(
    ("how", "reason"), [("absent", "FileNotFoundError"), ("absurd", "ran out of memory")]
)
def test_a_plugins_own_mistake_is_still_its_failure(client, tmp_path, how, reason):
    with pytest.warns(fsdask.FsdaskWarning, match=f"× own: .*{reason}"):
        fsdask.run(study_with(how, tmp_path), tmp_path / "archive", client)


@needs_linux
def test_a_fault_while_a_study_is_checked_is_no_mistake_in_it(tmp_path):
    steps = [FunctionTransformer(fill_disk, feature_names_out="one-to-one")]
    with pytest.raises(fsdask.RunError, match=FULL):
        small_study(datasets={"breast_cancer": {"preprocess": steps}})

    (tmp_path / "saving.py").write_text('open("/dev/full", "wb", buffering=0).write(b"more")')
    study = 'k = [2]\n[datasets.breast_cancer]\n[algorithms.own]\nselector = "saving:rank"'
    (tmp_path / "study.toml").write_text(study)
    done = fsdask_command("plan", tmp_path / "study.toml")
    assert done.returncode == 1
    assert FULL in done.stderr


def test_a_failing_disk_is_no_mistake_in_the_data(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    np.savez(tmp_path / "data.npz", X=np.eye(4), y=[0, 1, 0, 1])
    monkeypatch.setattr("fsdask.datasets.loading.file_access.check_bytes", fail)
    with pytest.raises(fsdask.RunError, match="Input/output error"):
        fsdask.load_dataset(tmp_path / "data.npz")


@pytest.mark.parametrize(
    "error",
    [
        ImportError("libm.so: cannot open shared object file: Too many open files"),
        RuntimeError("can't start new thread"),
        FileNotFoundError(errno.ENOENT, "No usable temporary directory found in ['/tmp']"),
        ExceptionGroup("jobs failed", [KeyError(), OSError(errno.ESTALE, "stale")]),
    ],
)
def test_a_fault_is_known_in_whatever_error_it_comes(error):
    with pytest.raises(fsdask.RunError, match="had a fault"):
        raise_if_machine_fault(error)
