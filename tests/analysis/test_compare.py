import io
import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from support import signal_data
from typer.testing import CliRunner

import fsdask
from fsdask.cli import app


@pytest.fixture(scope="module")
def comparison(sweep):
    return sweep.compare()


def test_the_front_is_what_nothing_dominates(sweep, comparison):
    accuracy, stability = sweep.accuracy(classifier="svm"), sweep.stability("nogueira")
    for dataset, table in comparison.front.groupby("dataset"):
        points = table[["accuracy", "nogueira"]].to_numpy().round(10)
        for row, point in zip(table.itertuples(), points, strict=True):
            cell = {"dataset": dataset, "algorithm": row.algorithm, "k": row.k}
            assert_allclose(point, [accuracy.sel(cell).item(), stability.sel(cell)], atol=1e-9)
            assert row.pareto != ((points >= point).all(1) & (points > point).any(1)).any()
    assert 10 not in comparison.front.query("dataset == 'narrow'")["k"].tolist()


def test_the_smallest_k_is_within_one_standard_error(sweep, comparison):
    summary = sweep.summary("accuracy", classifier="svm", dataset="d1").squeeze()
    mean, se = summary["accuracy"].to_pandas(), summary["sd"].to_pandas() / np.sqrt(3)
    overall = mean.stack().max() - se.stack()[mean.stack().idxmax()]
    for row in comparison.sizes.query("dataset == 'd1'").itertuples():
        own = mean.loc[row.algorithm]
        assert (row.best_k, row.se) == (
            own.idxmax(),
            pytest.approx(se.loc[row.algorithm, row.best_k]),
        )
        assert row.k == own.index[own >= own.max() - row.se].min()
        reaching = own.index[own >= overall]
        assert row.k_overall == reaching.min() if len(reaching) else pd.isna(row.k_overall)


@pytest.mark.parametrize(("dataset", "share"), [("d2", 10 / 20), ("again[fraction=0.6]", 12 / 18)])
def test_t_tests_are_paired_over_splits_and_averaged_over_k(sweep, comparison, dataset, share):
    values = sweep.to_xarray()["accuracy"].sel(dataset=dataset, classifier="svm").mean("k")
    tests = comparison.tests[comparison.tests["dataset"] == dataset]
    assert len(tests) == 3
    for row in tests.itertuples():
        first, second = (values.sel(algorithm=a).values.ravel() for a in (row.first, row.second))
        plain = stats.ttest_rel(first, second, nan_policy="omit")
        t = plain.statistic / np.sqrt(1 + row.n_splits * share)
        assert row.n_splits == plain.df + 1
        assert_allclose([row.t, row.p_value], [t, 2 * stats.t.sf(abs(t), plain.df)])
    assert tests["p_adjusted"].min() == pytest.approx(min(1, 3 * tests["p_value"].min()))


def test_friedman_counts_each_source_once(sweep, comparison):
    for name, values in (
        ("accuracy", sweep.accuracy().sel(classifier="svm")),
        ("nogueira", sweep.stability("nogueira")),
    ):
        table = values.mean("k").to_pandas()
        table = table.groupby(lambda label: "d0" if "again" in label else label).mean().round(12)
        [row] = comparison.friedman.query(f"criterion == '{name}'").itertuples()
        assert row.n_sources == 5
        assert_allclose([row.statistic, row.p_value], stats.friedmanchisquare(*table.values.T))
        ranks = comparison.ranks.query(f"criterion == '{name}'").set_index("algorithm")
        expected = table.rank(axis="columns", ascending=False).mean()
        assert_allclose(ranks["mean_rank"][expected.index], expected)
    for row in comparison.post_hoc.itertuples():
        [overall] = comparison.friedman.query(f"criterion == '{row.criterion}'").itertuples()
        differs = abs(row.rank_difference) > overall.critical_difference
        assert (row.p_adjusted < 0.05) == differs
        assert bool(row.better) == (differs and overall.p_value < 0.05)
    assert set(comparison.post_hoc["better"]) == {"", "f_statistic"}


def test_lower_is_better_for_error_and_for_a_distance(sweep, comparison):
    turned = sweep.compare(metric="error", measure="krizek")
    assert turned.tests["better"].tolist() == comparison.tests["better"].tolist()
    assert comparison.tests["better"].any()
    columns = ["best_k", "k", "k_overall"]
    pd.testing.assert_frame_equal(turned.sizes[columns], comparison.sizes[columns])
    assert turned.ranks.groupby("criterion")["algorithm"].last().tolist() == ["random"] * 2
    best = turned.front.loc[turned.front.sort_values("krizek").groupby("dataset")["error"].idxmin()]
    assert best["pareto"].all()


def test_a_measure_that_grows_with_k_by_chance_gets_a_warning(sweep, comparison):
    assert "not corrected for chance" in " ".join(sweep.compare(measure="dice", dataset="d0").notes)
    assert "not corrected for chance" not in " ".join(comparison.notes)


def test_a_baseline_limits_the_family_of_tests(sweep, comparison):
    against = sweep.compare(baseline="random", algorithm=["f_statistic", "relieff"], k=5)
    assert set(against.tests["second"]) == set(against.post_hoc["second"]) == {"random"}
    tests = against.tests.query("dataset == 'd0'")
    assert tests["p_adjusted"].min() == pytest.approx(min(1, 2 * tests["p_value"].min()))
    post_hoc = against.post_hoc.query("criterion == 'nogueira'")
    z = post_hoc["rank_difference"].abs().max() / np.sqrt(3 * 4 / (6 * 5))
    assert post_hoc["p_adjusted"].min() == pytest.approx(2 * 2 * stats.norm.sf(z))
    assert "Tests and ranks are at k = 5." in against.notes
    assert "Significantly ahead of random: f_statistic" in against.findings[1]


def test_agreement_compares_selections_on_the_same_split(sweep, comparison):
    selected = sweep.to_xarray()["selected"].sel(dataset="d3", k=5)[:, :2, :, :5]
    sets = {a.algorithm.item(): [set(row) for row in a.values.reshape(6, 5)] for a in selected}
    table = comparison.agreement.query("dataset == 'd3' and k == 5").set_index(["first", "second"])
    for pair in combinations(sets, 2):
        both = list(zip(*(sets[name] for name in pair), strict=True))
        jaccard = np.mean([len(a & b) / len(a | b) for a, b in both])
        shared = np.mean([len(a & b) for a, b in both])
        row = table.loc[pair, ["jaccard", "shared", "by_chance", "n_splits"]]
        assert row.tolist() == pytest.approx([jaccard, shared, 25 / 40, 6])


def test_failed_splits_are_left_out_of_pairs_and_said_to_be(awkward):
    comparison = awkward.compare(algorithm=["flaky", "=1+1", "$x$"], dataset="$d$")
    assert comparison.tests["n_splits"].tolist() == [4, 4, 6]
    assert comparison.tests["p_value"].iloc[-1] == 1  # the same selector under two labels
    assert "lack splits on $d$" in repr(comparison)
    assert "Only 4 of the 6 splits" in awkward.features("$d$", "flaky", 2).attrs["verdict"]
    assert "optimistic" in comparison.notes[-1]


def test_other_schemes_get_no_t_test(run):
    results = run(algorithms=["random", "f_statistic"], resampling={"scheme": "bootstrap"})
    comparison = results.compare()
    assert comparison.tests.empty
    assert len(comparison.sizes) == 2
    assert any("only for kfold and subsample" in note for note in comparison.notes)


def test_without_classifiers_stability_alone_decides(run):
    datasets = {str(seed): signal_data(seed) for seed in range(2)}
    comparison = run(
        datasets=datasets, algorithms=["random", "f_statistic"], classifiers=[]
    ).compare()
    assert comparison.sizes.empty
    assert comparison.friedman[["criterion", "p_value"]].values.tolist() == [["nogueira", 0.5]]
    assert set(comparison.front.query("pareto")["algorithm"]) == {"f_statistic"}


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"baseline": "randm"}, "Did you mean 'random'"),
        ({"alpha": 5}, "between 0 and 1"),
        ({"measure": "accuracy"}, "unknown measure"),
        ({"classifier": "svn"}, "Did you mean 'svm'"),
        ({"classifier": ["svm", "1nn"]}, "one classifier"),
        ({"algorithm": []}, "leaves nothing"),
        ({"positive": "sick"}, "Name exactly one"),
    ],
)
def test_mistakes_are_explained(sweep, keywords, message):
    with pytest.raises(fsdask.QueryError, match=message):
        sweep.compare(**keywords)


def test_the_command_prints_findings_or_one_table(sweep, comparison):
    def command(*arguments):
        arguments = ["compare", str(sweep._storage.location), *arguments]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    text = " ".join(command().stdout.split())
    assert all(each in text for each in (*comparison.findings, *comparison.notes))
    done = command("--table", "tests", "--format", "csv")
    assert_allclose(pd.read_csv(io.StringIO(done.stdout))["t"], comparison.tests["t"])
    assert "optimistic" in done.stderr
    assert len(json.loads(command("--format", "json").stdout)) == len(comparison.front)
