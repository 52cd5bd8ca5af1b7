"""The report in a real browser. `opened` fails on any console message or network request."""

import numpy as np
import pytest
from report.browser import opened
from report.studies import AWKWARD
from support import signal_data, small_study
from typer.testing import CliRunner

import fsdask
from fsdask.archive.storage.locations import open_storage
from fsdask.archive.writer import Writer
from fsdask.cli import app

CHARTS = ["stability", "accuracy", "tradeoff", "roc", "selection", "agreement", "times"]
EVERY_SETTING = """() => {
  for (const dataset of document.querySelector("[name=dataset]").options) {
    dataset.selected = true;
    for (const option of document.querySelectorAll("select:not([name=dataset]) option")) {
      option.selected = true;
      document.getElementById("at-k").click();
      const slip = /.{0,99}(NaN|undefined|Infinity|\\bnan\\b|\\bNone\\b(?!\\.))/;
      const found = document.querySelector("main").innerHTML.match(slip);
      if (found) throw Error(found[0]);
    }
  }
}"""


def part(page, name):
    return page.locator(f"[data-part={name}]")


def text(locator):
    return " ".join(locator.text_content().split())


def column(page, name, index=1):
    return part(page, name).locator(f"td:nth-child({index})").all_text_contents()


def choose(page, **labels):
    for name, label in labels.items():
        page.select_option(f"[name={name}]", label=str(label))


@pytest.fixture(scope="module")
def report(sweep, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    arguments = ["report", str(sweep._storage.location), "--out", str(path)]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).stdout == ""
    return path


def test_the_controls_change_what_is_shown(browser, report, sweep):
    with opened(browser, report) as page:
        for name in [*CHARTS, "stability_ranks", "accuracy_ranks"]:
            assert part(page, name).locator("svg[role=img]").is_visible()
        assert sweep.compare().findings[0] in text(page.locator("#findings"))

        choose(page, dataset="d2", measure="jaccard", k=10, classifier="1nn")
        cell = {"dataset": "d2", "algorithm": "relieff", "k": 10}
        jaccard, accuracy = sweep.stability("jaccard", **cell), sweep.accuracy(**cell)[..., 1]
        assert f"relieff, k = 10: stability, jaccard {jaccard.item():.3f}" in text(
            part(page, "stability")
        )
        assert f"relieff, k = 10: accuracy {accuracy.item():.3f}" in text(part(page, "accuracy"))

        page.check("#at-k")
        tests = sweep.compare(dataset="d2", k=10, classifier="1nn").tests
        assert "at k = 10" in text(part(page, "tests"))
        assert {*column(page, "tests", 3)} <= {f"{p:.3f}" for p in tests["p_conservative"]}

        choose(page, dataset="narrow")  # which has too few features for k = 10
        assert "Selections on narrow at k = 5" in text(part(page, "selection"))


def test_the_feature_table_follows_the_legend_and_can_be_searched_and_sorted(
    browser, report, sweep
):
    with opened(browser, report) as page:
        part(page, "stability").get_by_role("button", name="random").click()
        features = sweep.features("d0", "random", k=5).query("reference or frequency > 0")
        assert column(page, "features") == features.index.tolist()
        part(page, "features").get_by_role("button", name="effect").click()
        headings = part(page, "features").locator("th").all_text_contents()
        effects = column(page, "features", headings.index("effect") + 1)
        assert list(map(float, effects)) == sorted(features["effect"].round(3), reverse=True)
        page.fill("#search", features.index[-1].upper())
        assert features.index[-1] in column(page, "features")
        assert len(column(page, "features")) < len(features)
        page.fill("#search", "absent")
        assert "No feature" in text(part(page, "features"))


def test_it_fits_a_phone(browser, report):
    with opened(browser, report) as page:
        page.set_viewport_size({"width": 360, "height": 700})
        page.wait_for_function("() => document.documentElement.scrollWidth <= 360")
        assert part(page, "stability").locator("svg[role=img]").bounding_box()["width"] < 360


def test_the_methods_name_the_design_sources_and_versions(browser, report):
    with opened(browser, report) as page:
        methods = text(page.locator("#methods"))
    for expected in (
        "narrow (30 samples, 8 features)",
        "2 repeats of stratified 3-fold cross-validation (seed = 0) for d0, d1",
        "4 repeats of stratified subsampling (fraction = 0.6",
        "neighbors = 10",
        "Kononenko 1994",
        "Nadeau and Bengio",
        f"numpy {np.__version__}",
    ):
        assert expected in methods
    assert "permutations" not in methods


def test_names_stay_text_and_failures_are_reported(browser, awkward, tmp_path):
    fsdask.write_report(awkward, tmp_path / "r.html", measure="jaccard", title=AWKWARD[0])
    with opened(browser, tmp_path / "r.html") as page:
        page.evaluate(EVERY_SETTING)
        choose(page, dataset=AWKWARD[0], algorithm=AWKWARD[0])
        assert page.title() == text(page.locator("h1")) == AWKWARD[0]
        for name in [*CHARTS, "sizes", "stability_ranks"]:
            assert all(label in text(part(page, name)) for label in AWKWARD), name
        assert {*AWKWARD[:4]} <= {*column(page, "features")}
        assert {*page.locator("b").all_text_contents()}.isdisjoint({"x", "row 0"})
        assert "<b>row 0</b> is missing" in text(page.locator("#failures"))
        assert "8 of 168 cells failed: flaky" in text(page.locator("#missing"))


def test_shuffled_labels_are_drawn_and_tested(browser, run, tmp_path):
    X, y = signal_data()
    noise = np.random.default_rng(1).normal(size=X.shape)
    results = run(
        datasets={"signal": (X, y), "noise": (noise, y)},
        classifiers=["1nn"],
        k=[5],
        permutations=19,
    )
    fsdask.write_report(results, tmp_path / "r.html", measure="nogueira")
    null = results.null("nogueira", dataset="noise").squeeze()
    with opened(browser, tmp_path / "r.html") as page:
        assert "1 of 2 pairs of dataset and algorithm are more stable" in text(
            page.locator("#findings")
        )
        assert "beats shuffled labels for f_statistic (p = 0.05)" in text(part(page, "real"))
        assert part(page, "stability").locator("polygon").is_visible()
        choose(page, dataset="noise")
        assert "Stability (nogueira) does not beat" in text(part(page, "real"))
        shown = [float(column(page, "stability_null", index)[0]) for index in (2, 3, 4, 5)]
        expected = [null[name].item() for name in ("nogueira", "excess", "p_value", "null_mean")]
        assert shown == pytest.approx(expected, abs=5e-4)
        assert results.features("noise", "f_statistic", k=5).attrs["verdict"] in text(
            part(page, "list")
        )
        assert "N = 19 permutations" in text(page.locator("#methods"))
        assert "(V + 1)/(NR)" in text(page.locator("#methods"))
    assert "shuffled labels" in [
        each.get_text()
        for each in fsdask.plot(results, "accuracy", dataset="noise").axes[0].get_legend().texts
    ]


UNLABELLED = {"data": signal_data()[0], "preprocess": ["standardise"]}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"classifiers": []}, "The study has no classifiers"),
        ({"k": [3], "resampling": {"repeats": 1}}, "1 repeat of stratified 3-fold"),
        ({"k": [40]}, "There is no nogueira on d"),
        ({"resampling": {"scheme": "leave_one_out"}, "k": [2]}, "each with its folds pooled"),
        ({"resampling": {"scheme": "noise", "repeats": 3}}, "There is no accuracy on d"),
        ({"datasets": {"u": UNLABELLED}, "algorithms": ["random"]}, "Clustering on u, by kmeans"),
        (
            {"datasets": {"u": UNLABELLED, "d": signal_data()}, "algorithms": ["random"]},
            "Clustering on u",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:'u' has no labels")
def test_every_shape_of_study_gives_a_page(browser, run, tmp_path, changes, expected):
    results = run(**changes)
    fsdask.write_report(results, tmp_path / "r.html")
    assert results.compare().findings
    with opened(browser, tmp_path / "r.html") as page:
        assert expected in text(page.locator("main"))
        page.evaluate(EVERY_SETTING)


@pytest.mark.parametrize("started", [False, True])
@pytest.mark.filterwarnings("ignore:.*not shown yet")
def test_a_partial_archive_says_what_is_missing(browser, client, tmp_path, started):
    archive = tmp_path / "archive"
    if started:
        fsdask.run(small_study(), archive, client, progress=False)
    more = small_study(
        algorithms=["f_statistic", "relieff"], datasets={"d": signal_data(), "e": signal_data(1)}
    )
    Writer(open_storage(archive), more).begin()  # as a run does, just before it is killed
    if started:
        fsdask.verify(archive, repair=True)
    fsdask.write_report(fsdask.open_results(archive), tmp_path / "r.html")
    with opened(browser, tmp_path / "r.html") as page:
        assert f"{36 if started else 48} of 48 cells not computed yet" in text(
            page.locator("#missing")
        )
        assert part(page, "stability").locator("svg[role=img]").count() == started
        page.evaluate(EVERY_SETTING)


def test_a_slip_overwrites_nothing(sweep, tmp_path):
    (tmp_path / "data.csv").write_text("precious")
    with pytest.raises(fsdask.QueryError, match=r"ending in \.html"):
        fsdask.write_report(sweep, tmp_path / "data.csv")
    assert (tmp_path / "data.csv").read_text() == "precious"
