"""Every measure on an archive, with its interval."""

import check_intervals
import numpy as np
import pytest
from scipy import stats
from support import fsdask_command, signal_data, small_study, stored

import fsdask
from fsdask.measures import MEASURES

REPEATS = 4
X, y = signal_data()
X[:, 20:] = X[:, :20] + 0.2 * X[:, 20:]


@pytest.fixture(scope="module")
def archive(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("uncertainty")
    keys = {"datasets": {"d": (X, y)}, "resampling": {"repeats": REPEATS}}
    fsdask.run(small_study(algorithms=["f_statistic", "relieff", "mrmr"], **keys), folder, client)
    keys["resampling"] = {"repeats": REPEATS - 1}
    fsdask.run(small_study(algorithms=["svm_rfe"], **keys), folder, client)
    return folder


def jackknife(statistic, repeats):
    """The value, and its standard error from Tukey's pseudo-values."""
    whole, n = statistic(repeats), len(repeats)
    pseudo = [n * whole - (n - 1) * statistic([r for r in repeats if r != out]) for out in repeats]
    return whole, stats.sem(pseudo)


def on_lists(archive, name, algorithm, k=5):
    """The measure on some repeats, from lists that xarray alone reads."""
    measure, options = MEASURES[name], {"X": X}
    cells = stored(archive).sel(dataset="d", algorithm=algorithm, k=k)
    runs = cells["selected"].values[..., :k]
    if measure.input in ("ranks", "weights"):
        own = stored(archive, "d").sel(algorithm=algorithm)
        runs = own["weights"].values if name == "pearson" else own["ranking"].values.argsort() + 1
        options = {"k": k} if measure.uses_k else {}
    if measure.against == "reference":
        options["reference"] = cells["reference"].values[:k]
    return lambda repeats: fsdask.stability(name, np.concatenate(runs[repeats]), **options)


@pytest.mark.parametrize("name", list(MEASURES))
def test_every_measure_equals_that_on_lists_and_has_a_jackknife_interval(archive, name):
    value, error = jackknife(on_lists(archive, name, "relieff"), list(range(REPEATS)))
    results = fsdask.open_results(archive)
    summary = results.summary(name, algorithm="relieff", confidence=0.9).sel(k=5).squeeze()
    margin = stats.t.ppf(0.95, REPEATS - 1) * error
    ours = [summary[each].item() for each in (name, "se", "lower", "upper", "n_splits")]
    ends = np.clip([value - margin, value + margin], *MEASURES[name].bounds)
    assert ours == pytest.approx([value, error, *ends, 12], abs=1e-9)
    assert results.stability(name, algorithm="relieff", k=5).item() == pytest.approx(value)


@pytest.mark.parametrize("name", ["sim_id", "nogueira", "spearman"])
def test_a_difference_is_paired_on_the_repeats_that_both_have(archive, name):
    a, b = (on_lists(archive, name, algorithm) for algorithm in ("relieff", "svm_rfe"))
    value, error = jackknife(lambda repeats: a(repeats) - b(repeats), [0, 1, 2])
    ours = fsdask.open_results(archive).difference(name, "relieff", "svm_rfe").sel(k=5).squeeze()
    assert [ours[each].item() for each in ("difference", "se", "n_splits")] == pytest.approx(
        [value, error, 9]
    )


def test_a_difference_in_accuracy_is_a_paired_t_test_on_repeats(archive):
    by_repeat = (
        stored(archive)["accuracy"]
        .sel(dataset="d", k=2, classifier="1nn", repeat=[0, 1, 2])
        .mean("fold")
    )
    theirs = stats.ttest_rel(
        by_repeat.sel(algorithm="f_statistic"), by_repeat.sel(algorithm="svm_rfe")
    )
    ours = fsdask.open_results(archive).difference(
        "accuracy", "f_statistic", "svm_rfe", k=2, classifier="1nn"
    )
    expected = [theirs.pvalue, *theirs.confidence_interval()]
    assert [ours[each].item() for each in ("p_value", "lower", "upper")] == pytest.approx(expected)


def test_rank_and_weight_measures_say_who_has_none(archive):
    results = fsdask.open_results(archive)
    with pytest.warns(
        fsdask.FsdaskWarning, match="undefined for 'mrmr', 'svm_rfe', with no weights"
    ):
        pearson = results.stability("pearson")
    assert pearson.notnull().all("k").values.tolist() == [[True, True, False, False]]
    done = fsdask_command("stability", archive, "--measure", "kendall", "--algorithm", "mrmr")
    assert (done.returncode, "no full ranking" in done.stderr) == (2, True)


def test_the_table_shows_intervals_on_request(archive):
    shown = fsdask_command("stability", archive, "--measure", "nogueira", "--interval").stdout
    first = fsdask.open_results(archive).summary("nogueira").isel(dataset=0, algorithm=0, k=0)
    assert (
        "{:.3f} [{:.3f}, {:.3f}]".format(*(first[n].item() for n in ("nogueira", "lower", "upper")))
        in shown
    )
    assert "resamplings of this dataset" in shown


@pytest.mark.usefixtures("own_measures")
def test_a_users_measure_works_on_an_archive(archive):
    fsdask.register_measure(lambda a, b, k: len(a & b) / k, name="mine", bounds=(0, 1))
    results = fsdask.open_results(archive)
    np.testing.assert_allclose(results.summary("mine")["lower"], results.summary("dice")["lower"])


def test_one_repeat_has_no_interval_and_later_ones_are_seen(client, tmp_path):
    results = fsdask.run(small_study(resampling={"repeats": 1}), tmp_path, client)
    for repeats, has_interval in ((1, False), (3, True)):
        fsdask.run(small_study(resampling={"repeats": repeats}), tmp_path, client)
        for name in ("sim_id", "nogueira", "accuracy"):
            summary = results.summary(name)
            assert (summary["n_splits"] == 3 * repeats).all()
            assert (summary["lower"].notnull() == has_interval).all()


def test_intervals_cover(client, tmp_path):
    results = check_intervals.resampled_again_and_again(
        tmp_path, 40, ["random", "f_statistic"], client=client
    )
    for name in ("sim_id", "nogueira"):
        summary = results.summary(name)
        # Of 40 true 95% intervals, fewer than 34 cover in 3 cases of 1,000.
        assert (check_intervals.coverage(summary, name) >= 34 / 40).all()
        real = summary.sel(algorithm="f_statistic")
        assert 0.7 < real["se"].mean() / real[name].std(ddof=1) < 1.6
    by_chance = results.summary("nogueira", algorithm="random")
    assert ((by_chance["lower"] <= 0) & (by_chance["upper"] >= 0)).mean() >= 34 / 40
    assert 0.91 < check_intervals.nogueira_coverage(runs=100, times=500) < 0.98


def patchy(X, y, row_ids):
    """Fails where row 0 is tested, and otherwise selects nothing where row 1 is."""
    if 0 not in row_ids:
        raise ValueError("no row 0")
    return [3, 1] if 1 in row_ids else []


def test_every_query_copes_with_failed_empty_and_grouped_selections(client, tmp_path):
    kmeans = {"params": {"clusters": 5, "restarts": 1}}
    algorithms = {"patchy": patchy, "nothing": lambda X, y: [], "kmeans_groups": kmeans}
    study = small_study(algorithms=algorithms, classifiers=[], resampling={"repeats": 3})
    with pytest.warns(fsdask.FsdaskWarning, match="3 trials failed"):
        results = fsdask.run(study, tmp_path, client)
    for measure in MEASURES.values():
        if measure.input in ("sets", "groups"):
            summary = results.summary(measure.name).sel(dataset="d", k=2)
            assert summary["n_splits"].values.tolist() == [6, 9, 9]
            assert summary["lower"].sel(algorithm="kmeans_groups").notnull()
    assert results.stability("ochiai", k=2).isnull().values.ravel().tolist() == [True, True, False]
    assert results.stability("ochiai", undefined=0).notnull().all()
    assert results.difference("dice", "patchy", "kmeans_groups")["n_splits"].max() == 6
    assert results.score("mcc").size == len(results.roc(positive=1)) == 0
