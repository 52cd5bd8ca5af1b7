"""The keys, splits and selections of a release hold in every later one."""

import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pinned_studies
import pytest
import xarray as xr

import fsdask
from fsdask.plan import blocks_of
from fsdask.trial import select_on_split

# The studies leave some rows without a label on purpose.
pytestmark = pytest.mark.filterwarnings("ignore:.*have no label:fsdask.FsdaskWarning")
for_each_study = pytest.mark.parametrize(
    "study", pinned_studies.STUDIES, ids=lambda study: study.__name__
)
# In this split, an SVM needs only one feature and gives the others no weight. Rounding orders
# those, so even the release's result depends on the processor. The two trials have their own test.
TIED_SPLIT = {"repeat": 0, "fold": 1}
TIED_ALGORITHMS = ["consensus_groups", "ensemble of subsamples"]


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


def copy_tied_trials(now, pinned):
    """Put the released results in the place of the two trials that rounding decides."""
    trials = TIED_SPLIT | {"algorithm": TIED_ALGORITHMS}
    sparse = pinned["/"].path.sel(dataset="sparse").item()
    for path, place in {"/": trials | {"dataset": "sparse"}, f"/{sparse}": trials}.items():
        for name, before in pinned[path].data_vars.items():
            if place.keys() <= set(before.dims):
                now[path][name].load().loc[place] = before.loc[place].values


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
    if study is pinned_studies.selectors:
        copy_tied_trials(now, pinned)
    now["/"].selected.values = in_released_order(now["/"].selected.values, pinned)
    for path, group in pinned.items():
        for name, before in group.drop_vars("seconds", errors="ignore").variables.items():
            after, place = now[path][name].values, f"{path}/{name}"
            if before.dtype.kind == "f":
                np.testing.assert_allclose(after, before, rtol=1e-6, atol=1e-6, err_msg=place)
            else:
                np.testing.assert_array_equal(after, before, err_msg=place)


@pytest.mark.parametrize("algorithm", TIED_ALGORITHMS)
def test_the_last_bits_of_the_data_lead_to_a_tied_trials_released_result(algorithm, released):
    [(block, split)] = [
        (block, position.split)
        for block in blocks_of(pinned_studies.selectors())
        for position in block.positions
        if (block.label, position.dataset) == (algorithm, "sparse")
        and {"repeat": position.repeat, "fold": position.fold} == TIED_SPLIT
    ]
    rng = np.random.default_rng(0)
    outcomes = set()
    for _ in range(200):
        X = block.data.dataset.X.copy()
        X.data += np.spacing(X.data) * rng.integers(-2, 3, X.nnz)
        data = replace(block.data, dataset=replace(block.data.dataset, X=X))
        made = select_on_split(data, split, block.algorithm, depth=3, keep_rankings=True)
        outcomes.add(in_order(made.features, made.ranking, made.group_members))

    pinned = groups_of(released / "selectors")
    trial = TIED_SPLIT | {"algorithm": algorithm}
    root = pinned["/"].sel(trial | {"dataset": "sparse", "k": 3})
    own = pinned[f"/{root.path.item()}"].sel(trial | {"k": 3})
    assert in_order(root.selected.values, own.ranking.values, own.group_members.values) in outcomes
    assert len(outcomes) > 1, "rounding does not decide this trial, so pin it like the others"


def in_order(*columns):
    """Lists of column indices without their padding, in a form that a set can hold."""
    return tuple(() if each is None else tuple(each[each >= 0].tolist()) for each in columns)
