"""The keys, splits and selections of a release hold in every later one."""

import shutil
import tarfile
from pathlib import Path

import numpy as np
import pinned_studies
import pytest
import xarray as xr

import fsdask

# The studies leave some rows without a label on purpose.
pytestmark = pytest.mark.filterwarnings("ignore:.*have no label:fsdask.FsdaskWarning")
for_each_study = pytest.mark.parametrize(
    "study", pinned_studies.STUDIES, ids=lambda study: study.__name__
)


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """A folder with an archive for each study."""
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name("pinned_9586deb.tar.xz")) as packed:
        packed.extractall(folder, filter="data")
    return folder


def groups_of(archive):
    return xr.open_groups(archive / "results.zarr", engine="zarr", consolidated=False, chunks=None)


def in_released_order(selected, before):
    """Undo swaps of two selected features whose released weights differ only by rounding.

    Which of those comes first depends on the processor, in the release too. Exact ties must stay.
    """
    selected, released = selected.copy(), before["/"].selected.values
    for dataset, algorithm, repeat, fold, k, position in np.argwhere(selected != released):
        cell = dataset, algorithm, repeat, fold, k
        weights = before[f"/datasets/{dataset}"].weights.values[algorithm, repeat, fold]
        found, wanted = selected[cell][position], released[cell][position]
        if 0 < abs(weights[found] - weights[wanted]) < 1e-15 and wanted in selected[cell]:
            selected[cell][selected[cell] == wanted] = found
            selected[cell][position] = wanted
    return selected


@for_each_study
@pytest.mark.filterwarnings("ignore:the archive has results from other versions")
def test_the_released_archive_needs_nothing_recomputed(study, released, client, executed, tmp_path):
    archive = shutil.copytree(released / study.__name__, tmp_path / "archive")
    fsdask.run(study(), archive, client, progress=False)
    assert not {"select", "cell", "trial"} & executed.take().keys()
    assert fsdask.verify(archive) == []


@for_each_study
def test_a_new_run_gives_the_released_splits_and_results(study, released, client, tmp_path):
    fsdask.run(study(), tmp_path, client, fuse=True, progress=False)
    now, pinned = groups_of(tmp_path), groups_of(released / study.__name__)
    now["/"].selected.values = in_released_order(now["/"].selected.values, pinned)
    for path, group in pinned.items():
        for name, before in group.drop_vars("seconds", errors="ignore").variables.items():
            after, place = now[path][name].values, f"{path}/{name}"
            if before.dtype.kind == "f":
                np.testing.assert_allclose(after, before, rtol=1e-6, atol=1e-6, err_msg=place)
            else:
                np.testing.assert_array_equal(after, before, err_msg=place)
