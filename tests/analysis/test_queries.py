import itertools

import numpy as np
import pytest
import xarray as xr
from support import signal_data, small_study, stored

import fsdask

KMEANS = {"selector": "kmeans_groups", "params": {"clusters": 8, "restarts": 2}}


@pytest.fixture(scope="module")
def archive(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    keys = {
        "datasets": {"d": signal_data(), "narrow": signal_data(p=5)},
        "algorithms": {"relieff": {}, "kmeans": KMEANS},
    }
    with pytest.warns(fsdask.FsdaskWarning, match="k = 8 is left out"):
        fsdask.run(small_study(k=[4, 8], **keys), folder, client)
    fsdask.run(small_study(k=[2], **keys), folder, client)
    return folder


def test_accuracy_is_the_mean_over_splits_with_its_spread(archive):
    accuracy = fsdask.open_results(archive).accuracy()
    assert accuracy.dims == ("dataset", "algorithm", "k", "classifier")
    assert accuracy["k"].values.tolist() == [2, 4, 8]
    where = {"dataset": "d", "algorithm": "kmeans", "k": 2, "classifier": "1nn"}
    values, summary = stored(archive)["accuracy"].sel(where).values, accuracy.sel(where)
    assert summary.item() == pytest.approx(values.mean())
    spread = fsdask.open_results(archive).summary("accuracy")["sd"].sel(where)
    assert spread.item() == pytest.approx(values.std(ddof=1))
    assert summary["n_splits"] == 6


def selections(archive, algorithm, k):
    """Each split's selection and the reference, read with xarray alone."""
    where = {"algorithm": algorithm, "k": k}
    if algorithm == "relieff":
        cells = stored(archive).sel(dataset="d", **where).isel(position=slice(k))
        return cells["selected"].values.reshape(6, k), cells["reference"].values

    def groups(members, sizes):
        return np.split(members.values, np.cumsum(sizes.values[:k]))[:k]

    own = stored(archive, "d").sel(where)
    splits = [own.sel(repeat=r, fold=f) for r in range(2) for f in range(3)]
    runs = [groups(split["group_members"], split["group_sizes"]) for split in splits]
    return runs, groups(own["reference_group_members"], own["reference_group_sizes"])


@pytest.mark.parametrize("against", [None, "pairs"])
@pytest.mark.parametrize("algorithm", ["relieff", "kmeans"])
@pytest.mark.parametrize(
    ("measure", "options"),
    [
        ("sim_id", {}),
        ("sim_m_id", {}),
        ("sim_m_id", {"nearest": 2}),
        ("sim_m_v", {}),
        ("sim_m_v", {"absolute": True, "by": "centre"}),
    ],
)
def test_stability_equals_the_measure_on_the_stored_lists(
    archive, measure, options, algorithm, against
):
    runs, reference = selections(archive, algorithm, 4)
    pairs = itertools.combinations(runs, 2) if against else [(reference, run) for run in runs]
    values = [fsdask.stability(measure, pair, X=signal_data()[0], **options) for pair in pairs]
    stability = fsdask.open_results(archive).stability(measure, against=against, **options)
    assert stability.dims == ("dataset", "algorithm", "k")
    summary = stability.sel(dataset="d", algorithm=algorithm, k=4)
    assert summary.item() == pytest.approx(np.mean(values))
    spread = fsdask.open_results(archive).summary(measure, against=against, **options)["sd"]
    assert spread.sel(dataset="d", algorithm=algorithm, k=4).item() == pytest.approx(
        np.std(values, ddof=1)
    )
    assert summary["n_splits"] == 6


def test_stored_groups_start_with_the_selected_features(archive):
    runs, _ = selections(archive, "kmeans", 4)
    selected = stored(archive)["selected"].sel(dataset="d", algorithm="kmeans", k=4)
    assert [[group[0] for group in run] for run in runs] == selected.values.reshape(6, -1)[
        :, :4
    ].tolist()


def test_what_was_never_planned_is_nan_on_no_splits(archive):
    results = fsdask.open_results(archive)
    for summary in (results.accuracy(), results.stability("sim_id")):
        assert summary.sel(dataset="narrow", k=8).isnull().all()
        assert (summary["n_splits"].sel(dataset="narrow", k=8) == 0).all()


def test_a_narrowed_query_is_a_slice_of_the_whole(archive):
    results = fsdask.open_results(archive)
    where = {"dataset": ["narrow"], "algorithm": ["kmeans"], "k": [2, 4]}
    assert results.accuracy(**where).identical(results.accuracy().sel(where))
    narrowed = results.stability("sim_m_id", dataset="narrow", algorithm="kmeans", k=[4, 2])
    assert narrowed.identical(results.stability("sim_m_id").sel(where))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dataset": "narow"}, "Did you mean 'narrow'"),
        ({"k": 3}, r"no k = 3. Choose from \[2, 4, 8\]"),
        ({"against": "pair"}, "Did you mean 'pairs'"),
        ({"nearest": 5}, "unknown option 'nearest'"),
    ],
)
def test_mistakes_are_named(archive, arguments, message):
    with pytest.raises(fsdask.QueryError, match=message):
        fsdask.open_results(archive).stability("sim_id", **arguments)


def test_answers_combine_like_any_arrays(archive):
    results = fsdask.open_results(archive)
    both = xr.Dataset({"a": results.accuracy(classifier="svm"), "s": results.stability("sim_id")})
    assert both.to_dataframe().shape[0] == 2 * 2 * 3
    best = results.to_xarray()["accuracy"].mean(["repeat", "fold"]).idxmax("algorithm")
    assert set(best.sel(dataset="d").values.ravel()) <= {"relieff", "kmeans"}
