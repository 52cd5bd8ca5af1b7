"""Kernels work whatever state their cache, or Numba's internals, are in."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

import fsdask
from fsdask.kernels.scaling import extremes

KERNEL = """
from fsdask.kernels.compiler import compiled
@compiled
def double(x):
    return 2 * x
"""


def test_a_kernel_is_cached_where_its_own_folder_cannot_be_written_to(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)
    (tmp_path / "__pycache__").touch()  # a file in the folder's place stops even root
    code = "from kernel import double; print(double(2), len(double.dispatcher.stats.cache_hits))"

    def outcome(cache):
        environment = os.environ | {"XDG_CACHE_HOME": str(cache), "NUMBA_CACHE_DIR": ""}
        command = [sys.executable, "-c", code]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert [outcome(tmp_path / "cache"), outcome(tmp_path / "cache")] == [["4", "0"], ["4", "1"]]
    assert outcome(tmp_path / "kernel.py") == ["4", "0"]  # nowhere to write


def test_a_cached_kernel_follows_an_edit_to_one_that_it_calls(tmp_path):
    shutil.copy(Path(fsdask.__file__).parent / "kernels/compiler.py", tmp_path)
    callee = KERNEL.replace("fsdask.kernels.", "")
    caller = callee.replace("double", "outer").replace("2 * x", "double(x)")
    (tmp_path / "caller.py").write_text(f"from callee import double{caller}")

    def outcome(factor):
        (tmp_path / "callee.py").write_text(callee.replace("2", factor))
        command = [sys.executable, "-c", "import caller; print(caller.outer(1))"]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    assert [outcome("2"), outcome("30")] == ["2", "30"]


def doubled(folder, argument="2", before="", **variables):
    """The kernel's result in a new process, and whether it came from the cache."""
    if not (folder / "kernel.py").exists():
        (folder / "kernel.py").write_text(KERNEL)
    code = f"{before}\nfrom kernel import double\n"
    code += f"print(double({argument}), len(double.dispatcher.stats.cache_hits))"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")} | variables
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).split()


def cached(folder):
    return {path: path.read_bytes() for path in (folder / "cache").rglob("*") if path.is_file()}


def test_a_full_cache_stops_no_kernel_and_is_left_clean(tmp_path):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    assert doubled(tmp_path, before=no_room, PYTHONDONTWRITEBYTECODE="1") == ["4", "0"]
    assert not cached(tmp_path)


def test_a_damaged_cache_is_made_again(tmp_path):
    doubled(tmp_path)
    for damage in (lambda old: old[:20], lambda old: old[:1500] + bytes(64) + old[1564:]):
        for path, content in cached(tmp_path).items():
            path.write_bytes(damage(content))
        assert doubled(tmp_path) == ["4", "0"]
    assert doubled(tmp_path) == ["4", "1"]


@pytest.mark.parametrize("other", [{"NUMBA_CPU_NAME": "generic"}, {"argument": "2.5"}])
def test_other_processors_and_arguments_never_write_the_same_file(tmp_path, other):
    """Processes that compile at the same moment each find the cache empty."""
    doubled(tmp_path)
    first = cached(tmp_path)
    shutil.rmtree(tmp_path / "cache")
    doubled(tmp_path, **other)
    assert first
    assert cached(tmp_path)
    assert not first.keys() & cached(tmp_path).keys()


def test_a_kernel_works_if_numbas_caching_changes(tmp_path):
    changed = "import numba; numba.core.caching.FunctionCache.cache_path = None"
    assert doubled(tmp_path, before=changed) == ["4", "0"]


CLUSTERING = """
import numpy as np, types
{change}
from fsdask.kernels.kmeans import lloyd, tile
points = np.load("points.npy")
np.save("labels.npy", lloyd.lloyd(points, points.astype(np.float32), np.arange(40))[0])
print(len(tile._measure_plainly.dispatcher.signatures))
"""
AT_IMPORT = "import sys; sys.modules['fsdask.kernels.kmeans.tile_registers'] = None"
AT_COMPILING = (
    "from fsdask.kernels.kmeans import tile_registers as t; t.cgutils = types.ModuleType('c')"
)


@pytest.mark.parametrize(("change", "plain"), [("", "0"), (AT_IMPORT, "1"), (AT_COMPILING, "1")])
def test_kmeans_is_plain_only_if_numbas_internals_change_and_finds_the_same(
    tmp_path, change, plain
):
    points = normalize(np.random.default_rng(0).normal(size=(701, 9)))
    np.save(tmp_path / "points.npy", points)
    command = [sys.executable, "-W", "error", "-c", CLUSTERING.format(change=change)]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert printed.strip() == plain
    theirs = KMeans(40, init=points[:40], n_init=1, tol=0).fit(points)
    assert_array_equal(np.load(tmp_path / "labels.npy"), theirs.labels_)


def test_a_kernel_is_pickled_by_name():
    assert pickle.loads(pickle.dumps(extremes)) is extremes
